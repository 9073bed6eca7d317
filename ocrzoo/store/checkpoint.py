"""The whole state of an unfinished run, in one file of plain arrays and JSON."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError, StoreError
from ocrzoo.io.atomic import current_path, write_files
from ocrzoo.registry import architecture
from ocrzoo.settings import RETIRED
from ocrzoo.store.folder import DESCRIPTION, Weights, as_damage, write_arrays
from ocrzoo.store.ownership import CHECKPOINT, CHECKPOINT_HEADER, TUNING

FORMAT_VERSION = 3


def save_checkpoint(folder: Path, header: Mapping[str, Any], **groups: Weights) -> None:
    def write(draft: Path) -> None:
        write_arrays(draft, {f"{g}/{name}": groups[g][name] for g in groups for name in groups[g]})
        with zipfile.ZipFile(draft, "a") as archive:
            content = {"format_version": FORMAT_VERSION, **header}
            archive.writestr(CHECKPOINT_HEADER, json.dumps(content))

    write_files(folder, {CHECKPOINT: write})


def read_header(folder: Path) -> dict[str, Any]:
    path = current_path(folder, CHECKPOINT)
    if not path.is_file():
        if (folder / DESCRIPTION).is_file():
            raise SettingsError(f"the run in {folder} is finished; train it further with `init`")
        raise SettingsError(f"there is nothing to resume in {folder}: it has no {CHECKPOINT}")
    with as_damage(folder / CHECKPOINT), zipfile.ZipFile(path) as archive:
        header: dict[str, Any] = json.loads(archive.read(CHECKPOINT_HEADER))
        if header["format_version"] > FORMAT_VERSION:
            raise StoreError(f"{folder / CHECKPOINT} is from a newer ocrzoo: upgrade it")
        settings = {key: one for key, one in header["settings"].items() if key not in RETIRED}
        if header["format_version"] < 2:  # the result of --tune was kept beside the checkpoint
            tuning = json.loads((folder / TUNING).read_bytes()) if settings.get("tune") else None
            header |= {"keeps_model": False, "tuning": tuning}
        if header["format_version"] < 3:
            for key in ("taken_core_seconds", "crowded_seconds", "adapted"):
                header["record"].pop(key, None)
        kind = architecture(settings["model"]).family.settings.get()
        header["settings"] = kind.upgraded(settings, header["format_version"])
    return header


def read_group(folder: Path, group: str) -> Weights:
    with as_damage(folder / CHECKPOINT), np.load(folder / CHECKPOINT, allow_pickle=False) as arrays:
        names = [name for name in arrays.files if name.startswith(f"{group}/")]
        return {name.removeprefix(f"{group}/"): arrays[name] for name in names}
