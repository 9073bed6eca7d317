"""Which of the two distributions is installed. Both are built from the same files."""

import functools
import importlib.util
import shlex
import sys

from ocrzoo.errors import InstallError

FULL, RUNTIME = "ocrzoo", "ocrzoo-runtime"
GET_FULL = "install the full ocrzoo in its place (see docs/install.md)"
# MXNet asks for NumPy 1, which it does not need with ocrzoo's help.
MXNET_ALONE = "--no-deps", "mxnet==1.9.1"


def pip_install(*arguments: str) -> str:
    """The command that installs something into this environment, whichever one is active."""
    return shlex.join([sys.executable, "-m", "pip", "install", *arguments])


def package_version(name: str) -> str | None:
    """The version of an installed distribution, or None."""
    from importlib import metadata  # it takes a while to load

    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


@functools.cache
def is_runtime() -> bool:
    """Whether ocrzoo must do without MXNet. It never uses one that came with another package."""
    if importlib.util.find_spec("mxnet") is None:
        return True
    return bool(package_version(RUNTIME)) and not package_version(FULL)


def need_full(what: str, remedy: str = GET_FULL) -> None:
    """Raise InstallError in the runtime. `what` names the thing that needs more than it has."""
    if not is_runtime():
        return
    if package_version(FULL):
        raise InstallError(f"{what} needs MXNet: run {pip_install(*MXNET_ALONE)}")
    raise InstallError(f"{what} needs the full ocrzoo with MXNet, not {RUNTIME}: {remedy}")
