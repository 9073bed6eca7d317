"""The versions, the hardware and the variables that a speed depends on. It loads no back end."""

import hashlib
import os
import platform
import sys
from pathlib import Path
from typing import Any

from ocrzoo._version import __version__
from ocrzoo.system.installation import package_version
from ocrzoo.system.machine import THREAD_VARIABLES, cpu_name, usable_cores

_PACKAGES = ("numpy", "numba", "pillow", "captcha", "duckdb", "onnxruntime")
_TUNING = ("MXNET_", "OMP_", "GOMP_", "KMP_", "MKL", "DNNL_", "OPENBLAS_", "NUMBA_", "CUDA_V")


def environment() -> dict[str, Any]:
    """Everything outside the settings that a speed depends on."""
    mxnet, torch = sys.modules.get("mxnet"), sys.modules.get("torch")
    cards = []
    if torch and torch.cuda.is_initialized():
        cards = [torch.cuda.get_device_name(number) for number in range(torch.cuda.device_count())]
    gpus = None
    if mxnet:
        from ocrzoo.backend.mxnet.gpu import gpu_count

        gpus = max(gpu_count(), len(cards))
    return {
        "ocrzoo": __version__,
        "source": _source_digest(),
        "python": platform.python_version(),
        "mxnet": mxnet.__version__ if mxnet else None,
        **{name: package_version(name) for name in _PACKAGES},
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": cpu_name(),
        "cores": usable_cores(),
        "gpus": gpus,
        **({"torch": torch.__version__, "cards": cards} if torch else {}),
        **{name: os.environ.get(name) for name in THREAD_VARIABLES},
        **{name: value for name, value in sorted(os.environ.items()) if name.startswith(_TUNING)},
    }


def _source_digest() -> str:
    """Tells apart two commits that have one version number."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
