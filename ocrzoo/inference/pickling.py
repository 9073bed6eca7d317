"""A model as something to pickle, so that it also opens where its folder is not."""

from __future__ import annotations

import functools
import json
import tempfile
from dataclasses import dataclass, field, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

from ocrzoo.errors import StoreError
from ocrzoo.store.folder import DESCRIPTION, ModelFolder
from ocrzoo.store.zoo import HOME, ONNX_HOME


@dataclass(frozen=True)
class PickledModel:
    """A model's description and its files. A pretrained model travels as its name alone.

    The description holds the hashes of the files, so it tells two models apart.
    """

    name: str
    description: str = ""
    files: dict[str, bytes] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, folder: ModelFolder | None) -> PickledModel:
        if folder is None:
            raise StoreError("only a model that was loaded from a folder can be pickled")
        if folder.pickled:
            return cast(PickledModel, folder.pickled)
        if folder.path.parent in (HOME, ONNX_HOME):
            return cls(str(folder.path.relative_to(HOME)))
        hashes = folder.description["files"]
        paths = {name: folder.file(name) for name in hashes}
        files = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
        if {name: sha256(content).hexdigest() for name, content in files.items()} != hashes:
            raise StoreError(f"{folder.path} has changed since it was loaded: load it again")
        return cls(folder.name, json.dumps(folder.description), files)

    def load(self, ctx: Any) -> Any:
        """The predictor. Its files lie in a temporary folder only while it is loaded."""
        if not self.description:
            folder = ModelFolder.open(HOME / self.name)
            return folder.family.load.get()(folder, ctx)
        with tempfile.TemporaryDirectory(prefix="ocrzoo-") as scratch:
            path = Path(scratch, self.name)
            path.mkdir()
            for name, content in {**self.files, DESCRIPTION: self.description.encode()}.items():
                (path / name).write_bytes(content)
            folder = replace(ModelFolder.open(path), pickled=self)
            return folder.family.load.get()(folder, ctx)


@functools.lru_cache(2)
def unpickle_model(pickled: PickledModel) -> Any:
    """The predictor, on the CPU. A worker gets a model with each task, and loads it only once."""
    return pickled.load(None)
