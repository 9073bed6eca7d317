"""Labelled image files, and what is wrong with the others."""

from __future__ import annotations

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path

from ocrzoo.errors import DataError
from ocrzoo.text.charset import normalise

log = logging.getLogger(__name__)

_FAULTS_SHOWN = 50
_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "__pycache__"}


@dataclass
class Listing:
    source: Path
    layout: str  # in words: "labels in the file names"
    labels: dict[str, str] = field(default_factory=dict)  # by the image's path
    faults: list[str] = field(default_factory=list)
    _disputed: set[str] = field(default_factory=set)

    def add(self, image: str, label: str) -> None:
        label = normalise(label.strip())
        if image in self._disputed:
            return
        if "\n" in label or "\r" in label:
            self.faults.append(f"{image}: the label has several lines; a model reads one")
        elif self.labels.setdefault(image, label) != label:
            self._disputed.add(image)
            self.drop(image, f"listed twice, as {self.labels[image]!r} and {label!r}")

    def drop(self, image: str, reason: object) -> None:
        del self.labels[image]
        self.faults.append(f"{image}: {reason}")


def settle(listings: list[Listing], skip_bad: bool) -> None:
    """List every fault at once; then stop, or with `skip_bad` go on without those samples."""
    faults = [fault for listing in listings for fault in listing.faults]
    if len(faults) == 1 and not skip_bad:
        raise DataError(f"{faults[0]} (--skip-bad goes on without it)")
    if faults:
        shown = [f"  {fault}" for fault in faults[:_FAULTS_SHOWN]]
        if len(faults) > _FAULTS_SHOWN:
            shown.append(f"  and {len(faults) - _FAULTS_SHOWN} more")
        if not skip_bad:
            head = f"{len(faults)} samples have faults; --skip-bad goes on without them:"
            raise DataError("\n".join([head, *shown]))
        log.warning("\n".join([f"Skipping {len(faults)} with faults:", *shown]))
    for listing in listings:
        if not listing.labels:
            raise DataError(f"{listing.source} holds no usable labelled image")


def walk(folder: Path) -> list[str]:
    """Every file below the folder, sorted, without hidden ones and systems' clutter."""
    found: list[str] = []
    visited = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        real = os.path.realpath(parent)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(
            name for name in folders if name[0] != "." and name.lower() not in _CLUTTER
        )
        found += [os.path.join(parent, name) for name in files if not name.startswith((".", "~$"))]
    return sorted(found)
