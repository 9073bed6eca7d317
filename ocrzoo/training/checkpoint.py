"""The whole state of an unfinished run, in one file of plain arrays and JSON."""

from __future__ import annotations

import dataclasses
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError, StoreError, first_line
from ocrzoo.store.atomic import current_path, write_files
from ocrzoo.store.folder import DESCRIPTION, Weights, write_arrays
from ocrzoo.store.ownership import CHECKPOINT, CHECKPOINT_HEADER, TUNING

FORMAT_VERSION = 2


def save_checkpoint(folder: Path, header: Mapping[str, Any], **groups: Weights) -> None:
    def write(draft: Path) -> None:
        arrays = {
            f"{group}/{name}": array
            for group, members in groups.items()
            for name, array in members.items()
        }
        write_arrays(draft, arrays)
        with zipfile.ZipFile(draft, "a") as archive:
            content = json.dumps({"format_version": FORMAT_VERSION, **header})
            archive.writestr(CHECKPOINT_HEADER, content)

    write_files(folder, {CHECKPOINT: write})


def read_header(folder: Path) -> dict[str, Any]:
    if not (path := current_path(folder, CHECKPOINT)).is_file():
        if (folder / DESCRIPTION).is_file():
            raise SettingsError(f"the run in {folder} is finished; train it further with --init")
        raise SettingsError(f"there is nothing to resume in {folder}: it has no {CHECKPOINT}")
    with _damage(folder), zipfile.ZipFile(path) as archive:
        header: dict[str, Any] = json.loads(archive.read(CHECKPOINT_HEADER))
        if header["format_version"] > FORMAT_VERSION:
            raise StoreError(f"{folder / CHECKPOINT} is from a newer ocrzoo: upgrade it")
        if header["format_version"] == 1:
            _upgrade(header, folder)
    return header


def _upgrade(header: dict[str, Any], folder: Path) -> None:
    """Bring the header of a version 1 checkpoint up to date."""
    settings = header["settings"]
    # The result of --tune was kept beside the checkpoint.
    tuning = json.loads((folder / TUNING).read_bytes()) if settings.get("tune") else None
    header |= {"keeps_model": False, "tuning": tuning}
    if "charset" in settings:  # labels were learnt in the order in which they were typed
        settings["label_order"] = "visual"


def read_group(folder: Path, group: str) -> Weights:
    with _damage(folder), np.load(folder / CHECKPOINT, allow_pickle=False) as arrays:
        names = [name for name in arrays.files if name.startswith(f"{group}/")]
        return {name.removeprefix(f"{group}/"): arrays[name] for name in names}


def fixed_values(settings: Any) -> dict[str, Any]:
    """The settings that shape the weights."""
    fields = [field for field in dataclasses.fields(settings) if not field.metadata.get("free")]
    return {field.name: getattr(settings, field.name) for field in fields}


def refuse_changes(before: Any, after: Any) -> None:
    old, new = fixed_values(before), fixed_values(after)
    changed = [f"{name} was {old[name]}, not {new[name]}" for name in old if old[name] != new[name]]
    if changed:
        raise SettingsError(f"a resumed run keeps its settings: {'; '.join(changed)}")


@contextmanager
def _damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError) as error:
        raise StoreError(f"{folder / CHECKPOINT} is damaged: {first_line(error)}") from error
