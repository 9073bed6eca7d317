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
from ocrzoo.store.atomic import write_files
from ocrzoo.store.folder import DESCRIPTION, Weights

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint.npz"
_HEADER = "header.json"


def save_checkpoint(folder: Path, header: Mapping[str, Any], **groups: Weights) -> None:
    def write(draft: Path) -> None:
        arrays = {
            f"{group}/{name}": array
            for group, members in groups.items()
            for name, array in members.items()
        }
        with draft.open("wb") as file:
            np.savez(file, **arrays)
        with zipfile.ZipFile(draft, "a") as archive:
            archive.writestr(_HEADER, json.dumps({"format_version": FORMAT_VERSION, **header}))

    write_files(folder, {CHECKPOINT: write})


def read_header(folder: Path) -> dict[str, Any]:
    if not (folder / CHECKPOINT).is_file():
        if (folder / DESCRIPTION).is_file():
            raise SettingsError(f"the run in {folder} is finished; train it further with --init")
        raise SettingsError(f"there is nothing to resume in {folder}: it has no {CHECKPOINT}")
    with _damage(folder), zipfile.ZipFile(folder / CHECKPOINT) as archive:
        header: dict[str, Any] = json.loads(archive.read(_HEADER))
        if header["format_version"] > FORMAT_VERSION:
            raise StoreError(f"{folder / CHECKPOINT} is from a newer ocrzoo: upgrade it")
    return header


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
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError) as error:
        raise StoreError(f"{folder / CHECKPOINT} is damaged: {first_line(error)}") from error
