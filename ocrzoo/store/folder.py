"""The model folder: `model.json`, which describes the model, and the files that it lists."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import StoreError, first_line, suggest
from ocrzoo.models.registry import Architecture, architecture
from ocrzoo.store.atomic import Writer, write_files
from ocrzoo.store.zoo import HOME, pretrained_names

FORMAT_VERSION = 1
DESCRIPTION, PARAMS, REPORT = "model.json", "model.params", "report.json"

Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    description: dict[str, Any]

    @classmethod
    def open(cls, model: str | os.PathLike[str], verify: bool = True) -> ModelFolder:
        """A folder or a pretrained name. Checks every file that it lists against its hash."""
        path = Path(model).expanduser()
        if not (path / DESCRIPTION).is_file() and os.fspath(model) in pretrained_names():
            path = HOME / model
        if path.name in (DESCRIPTION, PARAMS):
            path = path.parent
        if not (path / DESCRIPTION).is_file():
            cause = f"it has no {DESCRIPTION}" if path.is_dir() else "there is no such folder"
            if not path.exists() and len(path.parts) == 1:
                cause += f" or pretrained model; {suggest(path.name, pretrained_names())}"
            raise StoreError(f"{path} is not a model: {cause}")
        with _damage(path / DESCRIPTION):
            folder = cls(path, json.loads((path / DESCRIPTION).read_bytes()))
            version = folder.description["format_version"]
            if version > FORMAT_VERSION:
                raise StoreError(f"{path} has format {version}, from a newer ocrzoo: upgrade it")
            architecture(folder.description["architecture"])
            hashes = dict(folder.description["files"])
        for name, expected in hashes.items():
            if not (path / name).is_file():
                raise StoreError(f"{path} is damaged: {name} is missing")
            if verify and file_hash(path / name) != expected:
                raise StoreError(f"{path} is damaged: {name} does not match its hash")
        return folder

    @property
    def architecture(self) -> Architecture:
        return architecture(self.description["architecture"])

    @property
    def export(self) -> str | None:
        """The format, if this is an export."""
        return self.description.get("export")

    @contextmanager
    def reading(self) -> Iterator[dict[str, Any]]:
        """The description; a missing or senseless entry becomes an error that names the file."""
        with _damage(self.path / DESCRIPTION):
            yield self.description

    def weights(self) -> Weights:
        if self.export:
            raise StoreError(
                f"{self.path} is an export: this needs the model that it was made from"
            )
        return read_params(self.path / PARAMS)

    def net(self, contexts: list[Any], **arguments: Any) -> Any:
        """The block with its weights."""
        from ocrzoo.models.weights import set_weights

        with self.reading() as description:
            net = self.architecture.build(**description["arguments"] | arguments)
            set_weights(net, self.weights(), contexts)
        return net

    def training_settings(self) -> dict[str, Any]:
        """The settings of the run that made the model; empty if its report is gone."""
        if not (self.path / REPORT).is_file():
            return {}
        with _damage(self.path / REPORT):
            return dict(json.loads((self.path / REPORT).read_bytes())["settings"])


def save_model(path: Path, description: Mapping[str, Any], files: Mapping[str, Writer]) -> None:
    """Write `files`, and a description that holds their hashes."""
    hashes = {}

    def hashing(name: str) -> Writer:
        def write(draft: Path) -> None:
            files[name](draft)
            hashes[name] = file_hash(draft)

        return write

    def describe(draft: Path) -> None:
        write_json(draft, {"format_version": FORMAT_VERSION, **description, "files": hashes})

    write_files(path, {**{name: hashing(name) for name in files}, DESCRIPTION: describe})


def read_params(path: Path) -> Weights:
    from ocrzoo._mxnet import mx, nd

    try:
        arrays = nd.load_frombuffer(path.read_bytes())
    except mx.MXNetError as error:
        raise StoreError(f"{path} is damaged: MXNet cannot read it") from error
    return {name: array.asnumpy() for name, array in arrays.items()}


def write_params(path: Path, weights: Weights) -> None:
    """A file that Gluon's `load_parameters` reads."""
    from ocrzoo._mxnet import mx, nd

    try:
        nd.save(str(path), {name: nd.array(array) for name, array in weights.items()})
        # MXNet does not check its last, buffered write.
        nd.load(str(path))
    except mx.MXNetError as error:
        raise OSError("the write was cut short; is the disk full?") from error


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def file_hash(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


@contextmanager
def _damage(path: Path) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise StoreError(f"{path} is damaged: {error} is missing") from error
    except (ValueError, TypeError, IndexError, AssertionError) as error:
        raise StoreError(f"{path} is damaged: {first_line(error)}") from error
