"""Keras, imported quietly and set up once, on TensorFlow or on PyTorch.

`on_tensorflow` and `on_torch` hold every call that is particular to one of them.
"""

import gc
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcigui.core.errors import InputError
from mcigui.runtime.backend.choice import chosen_backend
from mcigui.runtime.backend.engine import Engine
from mcigui.runtime.devices import cpu_flags

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("PYTORCH_ENABLE_MPS_FALLBACK", "1")  # Apple's GPUs lack a few operations
# TensorFlow leaves oneDNN off on most CPUs without AVX-512 (tensorflow/core/util/port.cc), though
# it convolves several times as fast there too. See `has_slow_3d_kernels` for the one exception.
if "avx2" in cpu_flags():
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


@contextmanager
def _quietly() -> Iterator[None]:
    """TensorFlow's libraries print notices as they load, before they read any log setting.

    The garbage collector waits too, which takes a third off the import.
    """
    saved, collecting = os.dup(2), gc.isenabled()
    gc.disable()
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        gc.freeze()
        if collecting:
            gc.enable()


with _quietly():
    os.environ["KERAS_BACKEND"] = chosen_backend()
    import keras

    # Keras is asked, since the user's program may have imported it first.
    if keras.backend.backend() not in ("tensorflow", "torch"):
        raise InputError(f"mcigui cannot run on Keras's {keras.backend.backend()} back end.")
    engine: Engine = import_module(f"{__name__}.on_{keras.backend.backend()}")

compiled = engine.compiled
gradients = engine.gradients
has_bfloat16 = engine.has_bfloat16

__all__ = [
    "AFTER_FALLBACK",
    "as_array",
    "compiled",
    "device_name",
    "engine",
    "gradients",
    "has_bfloat16",
    "has_slow_3d_kernels",
    "keras",
    "naming_memory",
    "on_gpu_or_cpu",
    "training_scope",
]


AFTER_FALLBACK = "CPU (the GPU ran out of memory)"
_fallen_back = threading.Event()


def on_gpu_or_cpu[Output](job: Callable[[], Output]) -> Output:
    """Once the GPU has run out of memory, this job and all later ones are done on the CPU.

    Whatever a job keeps must be kept by `device_name`, so that it is then built again.
    """
    if not _fallen_back.is_set():
        try:
            return job()
        except Exception as error:
            if not (engine.gpu_names() and engine.is_out_of_memory(error)):
                raise
            logging.getLogger(__name__).info("The GPU ran out of memory, so the CPU takes over.")
            _fallen_back.set()
    with engine.on_cpu():
        return job()


def device_name() -> str:
    """What Keras will compute on."""
    if _fallen_back.is_set():
        return AFTER_FALLBACK
    gpus = engine.gpu_names()
    return f"GPU ({gpus[0]}, with {engine.NAME})" if gpus else "CPU"


def as_array(tensor: Any) -> NDArray[Any]:
    """A tensor from any device."""
    return np.asarray(keras.ops.convert_to_numpy(tensor))


@contextmanager
def naming_memory() -> Iterator[None]:
    """Training cannot usefully fall back to the CPU, so it says what to change."""
    try:
        yield
    except Exception as error:
        if not engine.is_out_of_memory(error):
            raise
        raise InputError(
            f"The {device_name()} ran out of memory; lower the batch size or the width."
        ) from None


def has_slow_3d_kernels() -> bool:
    """Whether this is a CPU on which 2D kernels train far more quickly.

    Without AVX-512, oneDNN takes up to 60 times as long over a 3D kernel's gradient.
    """
    return not engine.has_quick_cpu_kernels() and device_name().startswith("CPU")


@contextmanager
def training_scope() -> Iterator[int]:
    """Build and compile in here to train in mixed precision. Yields the number of devices."""
    _fallen_back.clear()  # training always tries the GPU
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(engine.training_precision())
    try:
        with engine.on_training_devices() as devices:
            yield devices
    finally:
        keras.config.set_dtype_policy(before)
