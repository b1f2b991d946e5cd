"""TensorFlow as an `Engine`, which says what each function is for."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import keras
import tensorflow as tf

from mcigui.runtime.devices import BFLOAT16_CAPABILITY, BFLOAT16_FLAGS, cpu_flags

NAME = "TensorFlow"

# It would round the factors of float32 products on newer GPUs, and results would depend on the GPU.
tf.config.experimental.enable_tensor_float_32_execution(False)


def gpu_names() -> list[str]:
    return [details.get("device_name", "?") for details in _gpu_details()]


def _gpu_details() -> list[dict[str, Any]]:
    gpus = tf.config.list_physical_devices("GPU")
    return [tf.config.experimental.get_device_details(gpu) for gpu in gpus]


def is_out_of_memory(error: Exception) -> bool:
    if isinstance(error, tf.errors.InternalError):
        return bool(gpu_names())
    return isinstance(error, tf.errors.ResourceExhaustedError)


def on_cpu() -> AbstractContextManager[Any]:
    return tf.device("/CPU:0")


def has_bfloat16() -> bool:
    return has_quick_cpu_kernels() and bool(BFLOAT16_FLAGS & cpu_flags())


def has_quick_cpu_kernels() -> bool:
    return os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1" and "avx512f" in cpu_flags()


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    return tf.function(function, autograph=False)


def gradients(function: Callable[..., Any], inputs: list[Any]) -> tuple[Any, list[Any]]:
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(inputs)
        value = function(inputs)
    return value, tape.gradient(value, inputs)


def without_gradients() -> AbstractContextManager[Any]:
    return nullcontext()


def training_precision() -> str:
    if not (gpus := _gpu_details()):
        return "mixed_bfloat16" if has_bfloat16() else "float32"
    oldest = min(gpu.get("compute_capability", (0, 0)) for gpu in gpus)
    return "mixed_bfloat16" if oldest >= BFLOAT16_CAPABILITY else "mixed_float16"


@contextmanager
def on_training_devices() -> Iterator[int]:
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    several = len(devices) > 1
    strategy = tf.distribute.MirroredStrategy(devices) if several else tf.distribute.get_strategy()
    with strategy.scope():
        yield len(devices)


def with_loss_scaling(optimiser: Any) -> Any:
    return LossScaleOptimizer(optimiser)


class LossScaleOptimizer(keras.optimizers.LossScaleOptimizer):
    """Skips a step that overflows on any device. Keras 3.16's asks only the first."""

    def check_finite(self, grads: list[Any]) -> Any:
        overflowed = tf.cast(tf.logical_not(super().check_finite(grads)), tf.float32)
        return tf.equal(tf.distribute.get_replica_context().all_reduce("SUM", overflowed), 0)
