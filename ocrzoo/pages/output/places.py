"""Making sure, before any page is read, that writing the result destroys nothing."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from ocrzoo.errors import SettingsError
from ocrzoo.pages.inputs import PageSource


def claim(paths: Iterable[Path], sources: Sequence[PageSource], overwrite: bool) -> None:
    """Raise SettingsError unless all of these files may be written.

    An earlier result is kept too, since someone may have corrected it.
    """
    inputs = {_identity(path) for path in {source.path for source in sources}}
    for path in filter(os.path.lexists, paths):
        if path.exists() and _identity(path) in inputs:
            raise SettingsError(f"{path} is one of the files to read: choose another --out")
        if not path.is_file():
            raise SettingsError(f"{path} is in the way, and is not a file: choose another --out")
        if not overwrite and path.stat().st_size:
            raise SettingsError(f"{path} exists: choose another --out, or --overwrite")


def _identity(path: str | Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
