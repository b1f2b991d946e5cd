"""What mcigui needs of a Keras back end, beyond what Keras gives."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Protocol


class Engine(Protocol):
    """The modules `on_tensorflow` and `on_torch`."""

    NAME: str

    def gpu_names(self) -> list[str]:
        """The GPUs that it will use."""

    def is_out_of_memory(self, error: Exception) -> bool:
        """A GPU that another program has filled gives other errors, as its libraries start."""

    def on_cpu(self) -> AbstractContextManager[Any]:
        """For this thread."""

    def has_bfloat16(self) -> bool:
        """Whether the CPU multiplies bfloat16 natively. Emulated, it is slower than float32."""

    def has_quick_cpu_kernels(self) -> bool:
        """Whether the CPU's 3D convolution and pooling are quick, and their gradients too."""

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """`function` of tensors, made to take arrays and to free each tensor early."""

    def gradients(self, function: Callable[..., Any], inputs: list[Any]) -> tuple[Any, list[Any]]:
        """The value of `function(inputs)`, and its gradient with respect to each input."""

    def without_gradients(self) -> AbstractContextManager[Any]:
        """Layers called in here keep nothing for a backward pass."""

    def training_precision(self) -> str:
        """The name of a Keras dtype policy."""

    def on_training_devices(self) -> AbstractContextManager[int]:
        """Models built in here train on this many devices."""

    def with_loss_scaling(self, optimiser: Any) -> Any:
        """For float16, in which small gradients would vanish."""
