"""Distinguishing the files that ocrzoo wrote from users' files of the same names."""

import json
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ocrzoo.errors import SettingsError
from ocrzoo.io.folders import file_hash, name_skipped, walk
from ocrzoo.io.results import has_mark
from ocrzoo.store.folder import DESCRIPTION, REPORT

CHECKPOINT, CHECKPOINT_HEADER, TUNING = "checkpoint.npz", "header.json", "tuning.json"
CURVES, SAMPLES, SUSPECTS = PICTURES = "curves.png", "samples.png", "suspects.html"
PICTURE_MARK = {"Software": "ocrzoo"}  # a text entry in every PNG file that a run draws

_KEYS = {
    DESCRIPTION: {"format_version", "architecture", "arguments", "files"},
    REPORT: {"format_version", "model", "settings", "verdict"},
    TUNING: {"format_version", "trials", "metrics"},
}


def files_written_by_ocrzoo(folder: Path) -> set[str]:
    """The names of the files in this folder that a run or an export wrote."""
    found = {name: _versioned_json(folder / name) for name in _KEYS}
    own = {name for name, keys in _KEYS.items() if keys <= found[name].keys()}
    if DESCRIPTION in own and isinstance(listed := found[DESCRIPTION]["files"], dict):
        present = listed.keys() & {path.name for path in folder.iterdir() if path.is_file()}
        own |= {name for name in present if file_hash(folder / name) == listed[name]}
    if _is_checkpoint(folder / CHECKPOINT):
        own.add(CHECKPOINT)
    return own | {name for name in PICTURES if is_own_picture(folder / name)}


def is_own_picture(path: Path) -> bool:
    """Whether a run drew this file."""
    if path.name not in PICTURES or not path.is_file():
        return False
    if has_mark(path, b'tEXtSoftware\0ocrzoo|name="generator" content="ocrzoo"'):
        return True
    # A report without a list of pictures is from a release that did not mark them.
    report = _versioned_json(path.with_name(REPORT))
    drawn = [CURVES, SAMPLES] if report.get("unit") == "images" else [CURVES]
    return _KEYS[REPORT] <= report.keys() and "pictures" not in report and path.name in drawn


def refuse_foreign_files(folder: Path, names: Iterable[str]) -> set[str]:
    """Refuse these names if other files have them. Gives the names of the files ocrzoo wrote."""
    own = files_written_by_ocrzoo(folder)
    for name in sorted(set(names) - own):
        if os.path.lexists(folder / name):
            raise SettingsError(
                f"{folder / name} is in the way; ocrzoo did not write it, or it has changed:  "
                "move it, or choose another `out`"
            )
    return own


def _versioned_json(path: Path) -> dict[str, Any]:
    try:
        # A user's file may be huge, and ocrzoo's begin with their version.
        own = path.is_file() and has_mark(path, b'"format_version"')
        content = json.loads(path.read_bytes()) if own else {}
    except (OSError, ValueError, RecursionError):
        return {}
    return content if isinstance(content, dict) else {}


def _is_checkpoint(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return CHECKPOINT_HEADER in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def users_files(folder: Path) -> list[str]:
    """The files below a folder, without the pictures of runs. Hidden ones are named as skipped."""
    hidden: list[str] = []
    files = walk(folder, on_hidden=hidden.append)
    hidden = [name for name in hidden if not os.path.basename(name).startswith(".ocrzoo-")]
    name_skipped(hidden, "file", "with a hidden or a system's name")
    return [n for n in files if not (n.endswith(PICTURES) and is_own_picture(Path(n)))]
