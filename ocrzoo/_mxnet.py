"""The one place that imports MXNet, so that a broken install gets a useful message."""

import numpy as np

from ocrzoo.errors import InstallError
from ocrzoo.installation import RUNTIME, need_full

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

need_full("this")
if np.lib.NumpyVersion(np.__version__).major >= 2:
    raise InstallError(
        f"MXNet cannot load with NumPy {np.__version__}; you need: pip install 'numpy<2' to train, "
        f"or {RUNTIME} instead of ocrzoo to use trained models with this NumPy"
    )

# MXNet reads np.bool while it loads. NumPy 1.26, the oldest for Python 3.12, has no such name.
_lend_bool = "bool" not in vars(np) and np.lib.NumpyVersion(np.__version__) >= "1.24.0"
if _lend_bool:
    vars(np)["bool"] = bool
try:
    import mxnet as mx
except OSError as error:
    for _library, _remedy in _SYSTEM_PACKAGES.items():
        if _library in str(error):
            raise InstallError(f"MXNet cannot load ({error}); you need: {_remedy}") from error
    raise InstallError(f"MXNet cannot load: {error}") from error
except ModuleNotFoundError as error:
    raise InstallError(f"MXNet cannot load ({error}); run: pip install {error.name}") from error
finally:
    if _lend_bool:
        del vars(np)["bool"]

from mxnet import autograd, gluon, nd  # noqa: E402
from mxnet.gluon import nn  # noqa: E402

__all__ = ["autograd", "gluon", "mx", "nd", "nn"]
