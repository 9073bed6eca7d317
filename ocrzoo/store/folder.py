"""The model folder: `model.json`, which describes the model, and the files that it lists."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from zipfile import BadZipFile, ZipFile

import msgspec
import numpy as np

from ocrzoo.errors import StoreError, first_line, suggest
from ocrzoo.io.atomic import Writer, current_path
from ocrzoo.io.folders import file_hash
from ocrzoo.io.names import utf8_name
from ocrzoo.registry import (
    ARCHITECTURES,
    FAMILIES,
    HOW_TO_REGISTER,
    Architecture,
    Family,
    architecture,
)
from ocrzoo.settings import RETIRED
from ocrzoo.store.zoo import HOME, ONNX_HOME, pretrained_names
from ocrzoo.system.installation import is_runtime, need_full

FORMAT_VERSION = 2
DESCRIPTION, PARAMS, REPORT = "model.json", "model.params", "report.json"
ONNX, SYMBOL, SYMBOL_PARAMS = "model.onnx", "model-symbol.json", "model-0000.params"
NETWORK = "network.onnx"  # the network alone, where model.onnx goes from an image to its text


class _Header(msgspec.Struct):
    """The entries of `model.json` that every family has."""

    architecture: str
    files: dict[Annotated[str, msgspec.Meta(pattern="^[^/]*$")], str]  # names, and their hashes
    family: str | None = None  # version 1 does not name it, and has only built-in architectures
    export: Literal["mxnet", "onnx", None] = None


Weights = dict[str, np.ndarray]


@dataclass(frozen=True)
class ModelFolder:
    """A trained model or an export on disk.

    Attributes:
        path: The folder.
        description: The content of `model.json` as it was stored. Code reads `spec` instead.
        family: The family of the model.
        spec: The validated description, as the family's subclass of `Spec`.
        pickled: For a model that was unpickled, what it came as. Its `path` is gone.
    """

    path: Path
    description: dict[str, Any]
    family: Family
    spec: Any
    pickled: Any = None

    @classmethod
    def open(cls, model: str | os.PathLike[str]) -> ModelFolder:
        """Open a folder or a pretrained name, and check each of its files against its hash.

        Raises StoreError if it is missing, damaged or from a newer release. Without MXNet, a
        pretrained name gives its ONNX export, and any folder but such an export an InstallError.
        """
        if not isinstance(model, str | os.PathLike):
            raise StoreError(f"give a model's folder or name, not a {type(model).__name__}")
        path = Path(model).expanduser()
        if _is_pretrained_name(model):
            path = (ONNX_HOME if is_runtime() else HOME) / model
        if path.name in (DESCRIPTION, PARAMS):
            path = path.parent
        if not current_path(path, DESCRIPTION).is_file():
            cause = f"it has no {DESCRIPTION}" if path.is_dir() else "there is no such folder"
            if not path.exists() and len(path.parts) == 1:
                cause += f" or pretrained model; {suggest(path.name, pretrained_names())}"
            raise StoreError(f"{path} is not a model: {cause}")
        with as_damage(path / DESCRIPTION):
            content = json.loads(current_path(path, DESCRIPTION).read_bytes())
            version = msgspec.convert(content["format_version"], int)
            if version > FORMAT_VERSION:
                raise StoreError(f"{path} has format {version}, from a newer ocrzoo: upgrade it")
            header = msgspec.convert(content, _Header)
            name = header.family or architecture(header.architecture).family.name
            if name not in FAMILIES:
                raise ValueError(f"there is no family {name!r}")
            folder = cls(
                path, content, FAMILIES[name], FAMILIES[name].spec.get().from_json(content)
            )
        if folder.export != "onnx":
            command = "ocrzoo export MODEL --format onnx --out DIR"
            need_full(
                f"{path}, which is not an ONNX export,", f"where it was trained, run {command}"
            )
        for name, expected in content["files"].items():
            if not folder.file(name).is_file():
                raise StoreError(f"{path} is damaged: {name} is missing")
            if file_hash(folder.file(name)) != expected:
                raise StoreError(f"{path} is damaged: {name} does not match its hash")
        return folder

    @classmethod
    def open_to_run(cls, model: str | os.PathLike[str], on_cpu: bool) -> ModelFolder:
        """As `open`. On a CPU, a pretrained name gives its ONNX export, which is faster."""
        return cls.open(ONNX_HOME / model if on_cpu and _is_pretrained_name(model) else model)

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def architecture(self) -> Architecture:
        """Raises StoreError for a user's model that is not registered. Exports do not need it."""
        name = self.spec.architecture
        if name not in ARCHITECTURES:
            raise StoreError(
                f"{self.path} needs the model {name!r}, which is not registered: {HOW_TO_REGISTER}"
            )
        return ARCHITECTURES[name]

    @property
    def export(self) -> str | None:
        """The format, if this is an export."""
        return self.description.get("export")

    @property
    def onnx_network(self) -> Path:
        """The file of an ONNX export that has the inputs of `spec.signature()`."""
        return self.file(NETWORK if NETWORK in self.description["files"] else ONNX)

    def file(self, name: str) -> Path:
        """The path of one of the files that the description lists."""
        if name not in self.description["files"]:
            raise StoreError(f"{self.path / DESCRIPTION} is damaged: 'files' lacks {name}")
        return current_path(self.path, name)

    def paths(self) -> list[Path]:
        """The files that make up the model, which no result may replace."""
        return [self.path / name for name in (DESCRIPTION, REPORT, *self.description["files"])]

    def weights(self) -> Weights:
        """The arrays of `model.params` by name. Raises StoreError for an export."""
        if self.export:
            raise StoreError(
                f"{self.path} is an export: this needs the model that it was made from"
            )
        return read_params(self.file(PARAMS))

    def net(self, contexts: list[Any], **arguments: Any) -> Any:
        """The block with its weights on `contexts`. `arguments` replace the stored ones."""
        from ocrzoo.backend.mxnet.weights import parameters, set_weights

        with as_damage(self.path / DESCRIPTION):
            net = self.architecture.build(**self.spec.arguments | arguments)
            weights = self.weights()
            if unmatched := weights.keys() ^ parameters(net).keys():
                raise ValueError(f"'arguments' and {PARAMS} disagree about {min(unmatched)}")
            set_weights(net, weights, contexts)
        return net

    def report(self) -> dict[str, Any]:
        """The report of the run that made the model; empty if it is gone or is another file."""
        try:
            report = json.loads(current_path(self.path, REPORT).read_bytes())
            same_kind = report["settings"]["model"] == self.spec.architecture
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return {}
        return dict(report) if same_kind else {}

    def training_settings(self) -> dict[str, Any]:
        """The settings of the run that made the model; empty if its report is gone."""
        return {
            k: value for k, value in self.report().get("settings", {}).items() if k not in RETIRED
        }


def _is_pretrained_name(model: object) -> bool:
    """A model's folder of that name comes first."""
    name = os.fspath(model) if isinstance(model, os.PathLike) else model
    return name in pretrained_names() and not current_path(Path(str(name)), DESCRIPTION).is_file()


def model_files(description: Mapping[str, Any], files: Mapping[str, Writer]) -> dict[str, Writer]:
    """The writers of `files`, followed by a writer of `model.json` that lists their hashes."""
    hashes = {}

    def hashing(name: str) -> Writer:
        def write(draft: Path) -> None:
            files[name](draft)
            hashes[name] = file_hash(draft)

        return write

    def describe(draft: Path) -> None:
        write_json(draft, {"format_version": FORMAT_VERSION, **description, "files": hashes})

    return {**{name: hashing(name) for name in files}, DESCRIPTION: describe}


def read_params(path: Path) -> Weights:
    from ocrzoo.backend.mxnet import mx, nd

    try:
        arrays = nd.load_frombuffer(path.read_bytes())
    except mx.MXNetError as error:
        raise StoreError(f"{path} is damaged: MXNet cannot read it") from error
    return {name: array.asnumpy() for name, array in arrays.items()}


def write_params(path: Path, weights: Weights) -> None:
    """A file that Gluon's `load_parameters` reads."""
    from ocrzoo.backend.mxnet import mx, nd

    path.touch()
    try:
        with utf8_name(path) as target:
            nd.save(target, {name: nd.array(array) for name, array in weights.items()})
            # MXNet does not check its last, buffered write.
            nd.load(target)
    except mx.MXNetError as error:
        raise OSError("the write was cut short; is the disk full?") from error


def write_json(path: Path, content: Any) -> None:
    # Bytes of a file name that are not UTF-8 become escapes, which JSON reads back as they were.
    text = json.dumps(content, indent=1, ensure_ascii=False) + "\n"
    path.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray | None]) -> None:
    """As `np.savez`, which would print a traceback after a failed write. None is left out."""
    with ZipFile(path, "w") as archive:
        for name in (name for name in arrays if arrays[name] is not None):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(arrays[name]), allow_pickle=False)


@contextmanager
def as_damage(path: Path) -> Iterator[None]:
    """Report the errors that a file's content causes as damage to it."""
    try:
        yield
    except KeyError as error:
        raise StoreError(f"{path} is damaged: {error} is missing") from error
    except (
        msgspec.ValidationError,
        ValueError,
        TypeError,
        IndexError,
        AssertionError,
        RecursionError,
        BadZipFile,
    ) as error:
        raise StoreError(f"{path} is damaged: {first_line(error)}") from error
