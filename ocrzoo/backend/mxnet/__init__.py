"""The one place that imports MXNet.

MXNet's last release is older than the NumPy and the Python that people have, so it needs some help
to load. A broken install gets a useful message.
"""

import math
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import NoReturn

import numpy as np

from ocrzoo.errors import InstallError
from ocrzoo.system.installation import (
    FULL,
    MXNET_ALONE,
    is_runtime,
    need_full,
    package_version,
    pip_install,
)

_TOOLKIT = (
    "the CUDA toolkit that this build was made for (11.7 for mxnet-cu117), on the library path"
)
# The first name that the loader's message holds counts.
_SYSTEM_PACKAGES = {
    "libgomp": "apt install libgomp1 (Debian, Ubuntu) or dnf install libgomp (Fedora)",
    "libquadmath": "apt install libquadmath0 (Debian, Ubuntu) or dnf install libquadmath (Fedora)",
    "libcuda.": "NVIDIA's driver (in Docker, run with --gpus all), or MXNet's build for the CPU",
    "libcudnn": "cuDNN 8 for this build's CUDA (NVIDIA's package libcudnn8); 9 will not do",
    "libnvrtc": "NVRTC from the CUDA toolkit that this build was made for (cuda-nvrtc-11-7)",
    "libnccl": "NCCL (libnccl2, from NVIDIA's repository)",
    "libcu": _TOOLKIT,
    "libnv": _TOOLKIT,
}


def _removed(*arguments: object, **options: object) -> NoReturn:
    """Stands for a function that NumPy has removed, and that only `mxnet.numpy` offers."""
    raise NotImplementedError(f"NumPy {np.__version__} no longer has this function")


# The names that MXNet reads while it loads, and that some release of NumPy has removed.
_OLD_NUMPY_NAMES = {
    "bool": bool,
    "alltrue": np.all,
    "sometrue": np.any,
    "product": np.prod,
    "round_": np.round,
    **dict.fromkeys(("Inf", "PINF"), math.inf),
    **dict.fromkeys(("NAN", "NaN"), math.nan),
    **{"NINF": -math.inf, "PZERO": 0.0, "NZERO": -0.0},
    **dict.fromkeys(("in1d", "msort", "trapz"), _removed),
    **dict.fromkeys(("mirr", "npv", "pmt", "ppmt", "pv", "rate"), _removed),
}


@contextmanager
def patched(module: ModuleType, names: Mapping[str, object]) -> Iterator[None]:
    """Give a module those of these names that it lacks, and take them away again afterwards."""
    added = {name: value for name, value in names.items() if name not in vars(module)}
    vars(module).update(added)
    try:
        yield
    finally:
        for name in added:
            del vars(module)[name]


if is_runtime() and package_version(FULL):
    raise InstallError(f"MXNet is not installed; you need: {pip_install(*MXNET_ALONE)}")
need_full("this")
# In the role of a server, MXNet would serve in the midst of its import, and unpickle what it gets.
_role = os.environ.pop("DMLC_ROLE", None)
try:
    with patched(np, _OLD_NUMPY_NAMES), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about its old ways, which a user can do nothing about
        import mxnet as mx
except OSError as error:
    for _library, _remedy in _SYSTEM_PACKAGES.items():
        if _library in str(error):
            raise InstallError(f"MXNet cannot load ({error}); you need: {_remedy}") from error
    raise InstallError(f"MXNet cannot load: {error}") from error
except ModuleNotFoundError as error:
    _package = "setuptools" if error.name == "distutils" else str(error.name)
    raise InstallError(f"MXNet cannot load ({error}); you need: {pip_install(_package)}") from error
finally:
    os.environ.update({"DMLC_ROLE": _role} if _role else {})

# Each call of `nd.array` reads `scipy.sparse.csr`, which SciPy 2 removes. MXNet alone gets it back.
for _module in (mx.nd.utils, mx.nd.sparse):
    if _sparse := _module.spsp:
        _module.spsp = SimpleNamespace(**vars(_sparse) | {"csr": _sparse})

from mxnet import autograd, gluon, nd  # noqa: E402
from mxnet.gluon import nn  # noqa: E402

__all__ = ["autograd", "gluon", "mx", "nd", "nn", "patched"]
