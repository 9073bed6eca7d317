"""A model as something to pickle, so that it also opens where its folder is not."""

from __future__ import annotations

import functools
import json
import shutil
import tempfile
import weakref
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Any

from ocrzoo.errors import StoreError
from ocrzoo.store.folder import DESCRIPTION, ModelFolder
from ocrzoo.store.zoo import HOME, ONNX_HOME


@dataclass(frozen=True)
class Parcel:
    """A model's description and its files. A pretrained model travels as its name alone.

    The description holds the hashes of the files, so it tells two parcels apart.
    """

    name: str
    description: str = ""
    files: dict[str, bytes] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, folder: ModelFolder | None) -> Parcel:
        if folder is None:
            raise StoreError("only a model that was loaded from a folder can be pickled")
        if folder.path.parent in (HOME, ONNX_HOME):
            return cls(folder.path.name)
        hashes = folder.description["files"]
        paths = {name: folder.file(name) for name in hashes}
        files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
        if {name: sha256(content).hexdigest() for name, content in files.items()} != hashes:
            raise StoreError(f"{folder.path} has changed since it was loaded: load it again")
        return cls(folder.path.resolve().name, json.dumps(folder.description), files)

    def open(self) -> ModelFolder:
        """Its files are written to a temporary folder, which lasts as long as the result."""
        if not self.description:
            return ModelFolder.open_to_run(self.name, on_cpu=True)
        scratch = tempfile.mkdtemp(prefix="ocrzoo-")
        path = Path(scratch, self.name)
        path.mkdir()
        for name, content in {**self.files, DESCRIPTION: self.description.encode()}.items():
            (path / name).write_bytes(content)
        folder = ModelFolder.open(path)
        weakref.finalize(folder, shutil.rmtree, scratch, ignore_errors=True)
        return folder


@functools.lru_cache(2)
def open_parcel(parcel: Parcel) -> Any:
    """The predictor, on the CPU. A worker gets a model with each task, and loads it only once."""
    folder = parcel.open()
    return folder.family.load(folder, None)
