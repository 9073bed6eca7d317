"""PyTorch's devices: which GPUs it can use, their precision, and copies that do not wait."""

import functools
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.errors import first_line
from ocrzoo.system.parallel import Threads


def _switches() -> list[tuple[Any, str, Any]]:
    """Each with its value for float32, and after those that it inherits from."""
    cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul
    if not hasattr(cudnn, "conv"):  # before PyTorch 2.9
        return [(owner, "allow_tf32", False) for owner in (cudnn, matmul)]
    owners = torch.backends, cudnn, cudnn.conv, cudnn.rnn, matmul
    return [(owner, "fp32_precision", "ieee") for owner in owners]


class _FullPrecision:
    """Keeps PyTorch from rounding the factors of products and convolutions to ten bits (TF32).

    The switches belong to the process: the first thread to enter sets them, the last resets.
    PyTorch does not tell whether a value is inherited. So only a switch that does not follow its
    parents is written, and the others still inherit afterwards.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._resets = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            for owner, name, value in _switches():
                if (before := getattr(owner, name)) != value:
                    self._resets.callback(setattr, owner, name, before)
                    setattr(owner, name, value)

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._resets.close()


full_precision = _FullPrecision()


def gpu_count() -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about an old driver; ocrzoo names the remedy itself
        return torch.cuda.device_count() if torch.cuda.is_available() else 0


@functools.cache
def why_unusable(number: int) -> str | None:
    """None if PyTorch's own kernels, cuDNN and cuBLAS all run on this GPU."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about a card that this build has no code for
            image = torch.ones((2, 2, 4, 4), device=f"cuda:{number}")
            (torch.conv2d(image, image, padding=1).flatten(1) @ image.new_ones(18, 2)).sum().item()
    except Exception as error:  # PyTorch's DeferredCudaCallError is no RuntimeError
        return first_line(error)
    return None


def free_memory(number: int) -> int:
    """The bytes that a GPU can still give, with those that PyTorch holds but does not use."""
    unused = torch.cuda.memory_reserved(number) - torch.cuda.memory_allocated(number)
    return int(torch.cuda.mem_get_info(number)[0] + unused)


def as_tensor(array: np.ndarray) -> Tensor:
    """A tensor on the host. Bytes stay bytes, so that a copy of pixels to a GPU is short."""
    if array.dtype != np.uint8:
        array = array.astype(np.int32 if array.dtype.kind in "iu" else np.float32, copy=False)
    return torch.from_numpy(np.require(array, requirements=["C", "W"]))


def _widened(tensor: Tensor) -> Tensor:
    return tensor.float() if tensor.dtype == torch.uint8 else tensor


class Device:
    """The CPU, on which everything is done when its call returns. `Gpu` has the same methods.

    In mixed precision, convolutions and products are in bfloat16. Weights and losses are not.
    """

    def __init__(self, name: str = "cpu", mixed_precision: bool = False) -> None:
        self.torch_device, self.mixed_precision = torch.device(name), mixed_precision

    def upload(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        """The host's tensors on this device, with bytes as float32. They may share memory."""
        return [_widened(tensor) for tensor in tensors]

    def read_later(self, number: Tensor) -> Callable[[], float]:
        """A function that gives the number, and waits for nothing that is queued after now."""
        return number.item

    def new_generator(self) -> torch.Generator:
        """Random numbers that leave PyTorch's global ones alone."""
        return torch.Generator(self.torch_device)

    def wait(self) -> None:
        """Return when all queued work is done."""

    def put(self, array: np.ndarray | Tensor) -> Tensor:
        """The array on this device. It may share the memory of the one that is given."""
        return torch.as_tensor(array).to(self.torch_device)

    def get(self, tensor: Tensor) -> np.ndarray:
        """A copy on the host."""
        return np.asarray(tensor.detach().to("cpu", copy=True).numpy())

    def precision(self) -> AbstractContextManager[object]:
        """Within this block, this thread computes in the device's precision."""
        if not self.mixed_precision:
            return nullcontext()
        return torch.autocast(self.torch_device.type, torch.bfloat16, cache_enabled=False)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """As `precision`. Also, float32 is not rounded to TF32, and no gradients are recorded."""
        with full_precision, self.precision(), torch.no_grad():
            yield


class Gpu(Device):
    """Input goes through pinned memory and a stream of its own, so that it overlaps with a step."""

    def __init__(self, number: int, mixed_precision: bool = False) -> None:
        super().__init__(f"cuda:{number}", mixed_precision)
        self._copying = torch.cuda.Stream(self.torch_device)

    def upload(self, tensors: Sequence[Tensor]) -> list[Tensor]:
        computing = torch.cuda.current_stream(self.torch_device)
        # Without the first, leaving the stream would open gpu:0, which may be someone else's.
        with torch.cuda.device(self.torch_device), torch.cuda.stream(self._copying):
            # PyTorch keeps pinned buffers, and uses one again only when its copy is done.
            copies = [one.pin_memory().to(self.torch_device, non_blocking=True) for one in tensors]
        computing.wait_stream(self._copying)
        for copy in copies:
            copy.record_stream(computing)  # or the next copy could take its memory too early
        return [_widened(copy) for copy in copies]

    def read_later(self, number: Tensor) -> Callable[[], float]:
        on_host = number.to("cpu", non_blocking=True)
        copied = torch.cuda.current_stream(self.torch_device).record_event()

        def read() -> float:
            copied.synchronize()
            return float(on_host.item())

        return read

    def wait(self) -> None:
        torch.cuda.synchronize(self.torch_device)


def open_device(context: TorchContext, mixed_precision: bool = False) -> Device:
    if context.device_type == "gpu":
        return Gpu(context.device_id, mixed_precision)
    return Device("cpu", mixed_precision)


def device_threads(contexts: Sequence[TorchContext]) -> Threads:
    """The caller's thread for the first device, and a lasting one for each of the others."""
    return Threads([None, *(f"{one.device_type}-{one.device_id}" for one in contexts[1:])])


@contextmanager
def cpu_threads(count: int) -> Iterator[None]:
    """Within this block, each thread that calls PyTorch computes with `count` threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
