"""From `--gpus`, `--devices` and `--backend` to the contexts that a network runs on.

A context is MXNet's own, or a `TorchContext`. All contexts of a run are of one kind.
"""

import importlib.util
import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.contexts import single_threaded_contexts
from ocrzoo.backend.mxnet.gpu import gpu_count as mxnet_gpu_count
from ocrzoo.backend.mxnet.gpu import prepare_gpu, why_unusable
from ocrzoo.backend.nvidia import ask_nvidia, obstacle
from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.errors import InstallError, OcrzooError, SettingsError, TrainingError, first_line
from ocrzoo.system.installation import pip_install

log = logging.getLogger(__name__)

_NAMES = {"mxnet": "MXNet", "torch": "PyTorch"}


def choose_contexts(
    gpus: Sequence[int] = (),
    devices: Sequence[str] = (),
    backend: str | None = None,
    mxnet_only: str | None = None,
) -> list[Any]:
    """`devices` are exact. `gpus` fall back to the CPU, with a warning, if no GPU can serve.

    Without a `backend`, a GPU is PyTorch's if that can use it, and everything else is MXNet's.
    `mxnet_only` names a setting that rules PyTorch out.
    """
    if gpus and devices:
        raise SettingsError("give `gpus` or `devices`, not both")
    if mxnet_only and backend == "torch":
        raise SettingsError(f'{mxnet_only} runs on MXNet only: leave out `backend="torch"`')
    wanted = [_parse(name) for name in devices] or [("gpu", number) for number in gpus]
    if len(set(wanted)) < len(wanted):
        raise SettingsError("a device is listed twice")
    numbers = [number for kind, number in wanted if kind == "gpu"]
    if numbers:
        candidates = [backend] if backend else ["mxnet"] if mxnet_only else ["torch", "mxnet"]
        serving = next((one for one in candidates if _serves(one, numbers)), None)
        if serving:
            backend = serving
        else:
            reason = _why_not(candidates[0], numbers[0], mxnet_only)
            if devices:
                raise SettingsError(f"gpu:{numbers[0]} cannot be used, as {reason}")
            log.warning("Running on the CPU, as %s", reason)
            wanted = []
    return [_context(backend or "mxnet", *one) for one in wanted or [("cpu", 0)]]


def usable_context(context: Any) -> Any:
    """The context for one that a Python caller gave: a name such as "gpu:0", or MXNet's.

    MXNet's own `mx.gpu(0)` goes to PyTorch if this build of MXNet cannot use the card.
    """
    if isinstance(context, str):
        return choose_contexts(devices=[context])[0]
    is_gpu = isinstance(context, mx.Context) and context.device_type == "gpu"
    if is_gpu and not _serves("mxnet", [context.device_id]):
        return choose_contexts(devices=[context_name(context)])[0]
    return context


def backend_of(contexts: Sequence[Any]) -> str:
    return "torch" if isinstance(contexts[0], TorchContext) else "mxnet"


def context_name(context: Any) -> str:
    return f"{context.device_type}:{context.device_id}"


def gpu_count(backend: str) -> int:
    """The number of GPUs that a back end sees."""
    if backend == "mxnet":
        return mxnet_gpu_count()
    try:
        return int(_torch_device().gpu_count())
    except InstallError:
        return 0


def free_gpu_memory(context: Any) -> int:
    if isinstance(context, TorchContext):
        return int(_torch_device().free_memory(context.device_id))
    return int(mx.context.gpu_memory_info(context.device_id)[0])


@contextmanager
def gpu_memory_errors(remedy: str) -> Iterator[None]:
    """Turn the traceback for a full GPU into one line."""
    try:
        yield
    except Exception as error:  # PyTorch's DeferredCudaCallError is no RuntimeError
        is_full = re.search("out of memory|ALLOC(ATION)?_FAILED", str(error))
        if is_full and not isinstance(error, OcrzooError):
            raise TrainingError(f"the GPU is out of memory: {remedy}") from error
        raise


def single_cores(backend: str, count: int) -> list[Any]:
    """CPU contexts that compute side by side. PyTorch's also need `torch_threads`."""
    if backend == "torch":
        return [TorchContext("cpu", number) for number in range(count)]
    return single_threaded_contexts(count)


def torch_threads(contexts: Sequence[Any], count: int) -> AbstractContextManager[Any]:
    """Within this block, each of PyTorch's contexts computes with so many CPU threads."""
    return _torch_device().cpu_threads(count) if backend_of(contexts) == "torch" else nullcontext()


def _parse(name: str) -> tuple[str, int]:
    match = re.fullmatch(r"(cpu|gpu)(?::(\d{1,2}))?", name.lower(), re.ASCII)
    if not match:
        raise SettingsError(f"`devices` takes names like cpu:0 and gpu:1, not {name!r}")
    return match[1], int(match[2] or 0)


def _serves(backend: str, numbers: Sequence[int]) -> bool:
    """Whether it can use one of these GPUs. A number past its last is a mistake, and no reason."""
    count = gpu_count(backend)
    return count > 0 and any(one >= count or not _failure(backend, one) for one in numbers)


def _failure(backend: str, number: int) -> str | None:
    """Why a GPU that the back end sees does not work."""
    if backend == "torch":
        return _torch_device().why_unusable(number)
    return why_unusable(number)


def _why_not(backend: str, number: int, mxnet_only: str | None = None) -> str:
    """The end of a sentence: why the back end cannot use this GPU, and what mends that."""
    failure = _failure(backend, number) if number < gpu_count(backend) else None
    if backend == "torch":
        return ": ".join(obstacle(ask_nvidia(), failure, number))
    if not failure:
        has_cuda = mx.runtime.Features().is_enabled("CUDA")
        failure = "MXNet sees no GPU" if has_cuda else "this MXNet is built without CUDA"
    if mxnet_only:
        return f"{mxnet_only} needs MXNet, and {failure}: see docs/gpu.md for its CUDA builds"
    return f'{failure}: leave out `backend="mxnet"`, so that PyTorch can take the GPU'


def _context(backend: str, kind: str, number: int) -> Any:
    if kind == "gpu" and number >= gpu_count(backend):
        seen = f"{_NAMES[backend]} sees {gpu_count(backend)}, numbered from 0"
        raise SettingsError(f"there is no gpu:{number}: {seen}")
    if kind == "gpu" and _failure(backend, number):
        raise SettingsError(f"gpu:{number} cannot be used, as {_why_not(backend, number)}")
    if backend == "torch":
        _torch_device()
        return TorchContext(kind, number)
    context = mx.Context(kind, number)
    if kind == "gpu":
        prepare_gpu(context)
    return context


def _torch_device() -> Any:
    """The module `backend.pytorch.device`. Raises InstallError if PyTorch does not load."""
    if not importlib.util.find_spec("torch"):
        raise InstallError(f"PyTorch is not installed: run {pip_install('torch')}")
    try:
        return importlib.import_module("ocrzoo.backend.pytorch.device")
    except (ImportError, OSError) as error:
        remedy = pip_install("--force-reinstall", "torch")
        raise InstallError(f"PyTorch cannot load ({first_line(error)}): run {remedy}") from error
