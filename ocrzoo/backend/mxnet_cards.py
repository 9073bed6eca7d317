"""What MXNet can do on which GPU. These decisions need neither MXNet nor a GPU."""

import re
from typing import NamedTuple

# The newest compute capability that each release of NVIDIA's run-time compiler knows.
_NVRTC_KNOWS = {(11, 8): 9.0, (11, 4): 8.7, (11, 1): 8.6, (11, 0): 8.0, (0, 0): 7.5}


class Card(NamedTuple):
    name: str
    capability: float  # the compute capability, such as 8.6


class Build(NamedTuple):
    name: str  # of MXNet's distribution: "mxnet-cu117", or "mxnet" if it was built from source
    nvrtc: tuple[int, int]  # the version of the run-time compiler that it has loaded


def why_unusable(card: Card, build: Build) -> str | None:
    """None if the build has machine code that runs on the card.

    Code for one capability also runs on the later ones of the same major number. The wheels hold
    no PTX, so the driver cannot compile them for any other. A build from source is trusted.
    """
    if not (wheel := re.fullmatch(r"mxnet-cu(\d+)\d(mkl)?", build.name)):
        return None
    oldest, newest = (5, 8) if int(wheel[1]) >= 11 else (3, 7)
    if oldest <= int(card.capability) <= newest:
        return None
    return (
        f"{build.name} has no code for the {card.name} (compute capability {card.capability:.1f}); "
        f"it runs on {oldest}.0 to {newest}.9"
    )


def can_fuse(card: Card, build: Build) -> bool:
    """Whether to fuse pointwise operators. MXNet compiles those for the card, or else crashes."""
    newest = next(known for version, known in _NVRTC_KNOWS.items() if build.nvrtc >= version)
    return card.capability <= newest


def batch_pixels(on_gpu: bool) -> int:
    """The pixels in a batch for reading. A CPU's cache holds no more, and a GPU needs many."""
    return 1 << 22 if on_gpu else 64 * 32 * 80
