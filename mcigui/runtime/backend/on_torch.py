"""PyTorch as an `Engine`, which says what each function is for. It trains on one GPU."""

import atexit
import gc
import os
import re
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import keras
import torch
from keras.src.utils import module_utils

from mcigui.runtime.devices import BFLOAT16_CAPABILITY, BFLOAT16_FLAGS, cpu_flags

NAME = "PyTorch"
OUT_OF_MEMORY = re.compile(
    "out of memory|can't allocate memory|unable to find an engine|busy or unavailable"
    "|_STATUS_(ALLOC_FAILED|NOT_INITIALIZED|INTERNAL_ERROR)"
)

# It would round the factors of float32 products on newer GPUs, and results would depend on the GPU.
torch.backends.cudnn.allow_tf32 = False
# Triton would list as leaks the objects that were frozen after the import.
atexit.register(gc.unfreeze)
if "tensorflow" not in sys.modules:  # Keras would import it only to ask whether a shape is its own
    module_utils.tensorflow._available = False


@cache
def gpu_names() -> list[str]:
    if os.environ.get("KERAS_TORCH_DEVICE") == "cpu":
        return []
    if torch.backends.mps.is_available():
        return ["Apple"]
    for kind in (torch.cuda, torch.xpu):  # in Keras's order
        if kind.is_available():
            return [kind.get_device_name()]
    return []


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, RuntimeError) and bool(OUT_OF_MEMORY.search(str(error)))


def on_cpu() -> AbstractContextManager[Any]:
    """It gives back what a failed job took of the GPU, which other workers may need."""
    torch.cuda.empty_cache()
    return keras.device("cpu")


def has_bfloat16() -> bool:
    return bool(BFLOAT16_FLAGS & cpu_flags())


def has_quick_cpu_kernels() -> bool:
    return bool(torch.backends.mkldnn.is_available())


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Not by torch.compile, which needs a C++ compiler and takes longer than it would save."""

    def on_arrays(*arrays: Any) -> Any:
        with torch.no_grad():
            return function(*keras.tree.map_structure(keras.ops.convert_to_tensor, arrays))

    return on_arrays


def gradients(function: Callable[..., Any], inputs: list[Any]) -> tuple[Any, list[Any]]:
    watched = [tensor.detach().requires_grad_() for tensor in inputs]
    with torch.enable_grad():
        value = function(watched)
        return value.detach(), list(torch.autograd.grad(value.sum(), watched))


def without_gradients() -> AbstractContextManager[Any]:
    return torch.no_grad()


def training_precision() -> str:
    if not gpu_names():
        return "mixed_bfloat16" if has_bfloat16() else "float32"
    if not torch.cuda.is_available():
        return "float32"
    is_newer = torch.cuda.get_device_capability() >= BFLOAT16_CAPABILITY
    return "mixed_bfloat16" if is_newer else "mixed_float16"


def on_training_devices() -> AbstractContextManager[int]:
    return nullcontext(1)


def with_loss_scaling(optimiser: Any) -> Any:
    return keras.optimizers.LossScaleOptimizer(optimiser)
