"""The machine's NVIDIA cards, and what to install so that PyTorch can use them.

This needs nothing but Python, so that it can also run before anything is installed.
"""

import os
import re
import subprocess
import sys
from typing import NamedTuple

from ocrzoo.system.installation import package_version, pip_install


class TorchBuild(NamedTuple):
    """The releases of PyTorch on PyPI that were built with one version of CUDA."""

    requirement: str
    oldest_card: float  # compute capabilities
    newest_card: float
    oldest_driver: int
    newest_python: tuple[int, int] = (3, 99)


# The newest first. They use CUDA 13, 12.8 and 12.6.
TORCH_BUILDS = (
    TorchBuild("torch>=2.11", 7.5, 99.0, 580),
    TorchBuild("torch>=2.8,<2.11", 10.0, 12.1, 570),
    TorchBuild("torch>=2.8,<2.11", 7.0, 9.0, 525),
    TorchBuild("torch==2.7.1", 5.0, 9.0, 525, (3, 13)),
)


class Card(NamedTuple):
    name: str
    capability: float  # the compute capability, such as 8.6


class Nvidia(NamedTuple):
    """What nvidia-smi says."""

    cards: list[Card]  # a capability is 0 if the driver is too old to tell it
    driver: int = 0  # the first part of its version
    error: str | None = None


class Obstacle(NamedTuple):
    problem: str
    remedy: str


def ask_nvidia() -> Nvidia:
    said = None
    for fields in ("name,driver_version,compute_cap", "name,driver_version"):
        command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            break
        if done.returncode == 0:
            rows = re.findall(r"^(.+?), *(\d+)[\d.]*(?:, *([\d.]+))?", done.stdout, re.MULTILINE)
            cards = [Card(name, float(capability or 0)) for name, _, capability in rows]
            return Nvidia(cards, int(rows[0][1]) if rows else 0)
        said = " ".join((done.stdout + done.stderr).split())
    return Nvidia([], error=said)


def torch_requirement(card: Card, driver: int) -> str | None:
    """What to ask pip for, or None if no release of PyTorch suits this card, driver and Python."""
    for build in TORCH_BUILDS:
        has_code = build.oldest_card <= card.capability <= build.newest_card
        has_wheel = sys.version_info[:2] <= build.newest_python
        if has_code and has_wheel and driver >= build.oldest_driver:
            return build.requirement
    return None


def obstacle(nvidia: Nvidia, failure: str | None = None, number: int = 0) -> Obstacle:
    """Why PyTorch cannot use a GPU, and what mends that. `failure` is its own error, if any."""
    if nvidia.error:
        return Obstacle(
            f"nvidia-smi fails ({nvidia.error})", "reboot, or reinstall NVIDIA's driver"
        )
    if not nvidia.cards:
        remedy = "a GPU needs NVIDIA's driver, and in Docker also docker run --gpus all"
        return Obstacle("nvidia-smi lists no GPU", remedy)
    card = nvidia.cards[min(number, len(nvidia.cards) - 1)]
    wanted, installed = torch_requirement(card, nvidia.driver), package_version("torch")
    if not wanted:
        oldest = TORCH_BUILDS[-1]
        if 0 < card.capability < oldest.oldest_card:
            return Obstacle(f"the {card.name} is too old for PyTorch", "use a newer card")
        if card.capability <= oldest.newest_card and nvidia.driver >= oldest.oldest_driver:
            problem = f"no release of PyTorch serves both the {card.name} and this Python"
            return Obstacle(problem, "install ocrzoo with Python 3.13")
        remedy = f"update NVIDIA's driver to version {TORCH_BUILDS[0].oldest_driver}"
        return Obstacle(f"driver {nvidia.driver} is too old for PyTorch on the {card.name}", remedy)
    if not installed:
        problem = f"the {card.name} needs PyTorch, which is not installed"
        return Obstacle(problem, f"run {pip_install(wanted)}")
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible is not None and not failure and _hides_all(visible, len(nvidia.cards)):
        problem = f"CUDA_VISIBLE_DEVICES={visible} hides the {card.name}"
        return Obstacle(problem, "run unset CUDA_VISIBLE_DEVICES")
    if failure and re.search("out of memory|busy", failure):
        problem = f"the {card.name} is taken by other programs ({failure})"
        return Obstacle(problem, "run nvidia-smi to see them")
    cause = f" ({failure})" if failure else ""
    problem = f"PyTorch {installed} cannot use the {card.name} with driver {nvidia.driver}{cause}"
    return Obstacle(problem, f"run {pip_install('--force-reinstall', wanted)}")


def _hides_all(visible: str, cards: int) -> bool:
    """CUDA stops at the first entry of the list that is neither a card's number nor its UUID."""
    first = visible.partition(",")[0].strip()
    return int(first) >= cards if first.isdecimal() else not first.startswith(("GPU-", "MIG-"))
