"""An export that is loaded again and compared with its model before anyone can use it."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo._mxnet import mx, nd
from ocrzoo.errors import ExportError, SettingsError, suggest
from ocrzoo.export.formats import WRITERS, Signature
from ocrzoo.export.graph import fold_batch_norm, trace
from ocrzoo.models.transfer import to_device
from ocrzoo.store.atomic import current_path, locked, write_files
from ocrzoo.store.exported import runner
from ocrzoo.store.folder import DESCRIPTION, PARAMS, REPORT, ModelFolder, model_files
from ocrzoo.store.ownership import CHECKPOINT, PICTURES, TUNING, own_files, refuse_foreign_files

TOLERANCE = 1e-4  # of a probability, or of a rating in standard deviations

Inputs = dict[str, np.ndarray]


def export(folder: ModelFolder, out: Path, kind: str, overwrite: bool) -> dict[str, Any]:
    if kind not in WRITERS:
        raise SettingsError(f"--format cannot be {kind!r}; {suggest(kind, WRITERS)}")
    _check_destination(out, overwrite)
    text = folder.architecture.family == "text"
    net = folder.net([mx.cpu()], **({} if text else {"sparse": False}))
    with folder.reading() as described:
        signature = _text_signature(described) if text else _RATING_SIGNATURE
        probes = list(_images(described) if text else _pairs(described))
        unit = (
            1.0
            if text
            else max(
                1.0, described["arguments"]["scale"], abs(described["arguments"]["mean"]) / 100
            )
        )
    graph = fold_batch_norm(trace(net, list(signature.inputs), softmax=text))
    files = dict(WRITERS[kind](graph, signature))
    for name in described["files"].keys() - {PARAMS}:
        files[name] = partial(shutil.copyfile, folder.file(name))
    description = {
        key: value for key, value in described.items() if key not in ("format_version", "files")
    }
    beside = next(parent for parent in out.absolute().parents if parent.is_dir())
    with tempfile.TemporaryDirectory(
        prefix=".export-", dir=out if out.is_dir() else beside
    ) as scratch:
        write_files(Path(scratch), model_files({"export": kind, **description}, files))
        run, error = runner(ModelFolder.open(scratch), None), 0.0
        for inputs in probes:
            expected = net(*(to_device(array, mx.cpu()) for array in inputs.values()))
            expected = (nd.softmax(expected, axis=2) if text else expected).asnumpy()
            got = run(inputs)
            gap = float(np.abs(got - expected).max()) if got.shape == expected.shape else np.inf
            if not gap <= TOLERANCE * unit:
                raise ExportError(
                    f"the export differs from the model by {gap:.2g} for input of shape "
                    f"{next(iter(inputs.values())).shape}, so nothing was written"
                )
            error = max(error, gap)
        out.mkdir(parents=True, exist_ok=True)
        names = [*files, DESCRIPTION]
        with locked(out):
            _check_destination(out, overwrite)
            earlier = refuse_foreign_files(out, names) - {REPORT, TUNING, *PICTURES}
            moves = {name: Path(scratch, name).replace for name in names}
            write_files(out, moves, remove=earlier - moves.keys())
    return {"files": [str(out / name) for name in names], "max_abs_error": error}


def _check_destination(out: Path, overwrite: bool) -> None:
    if out.exists() and not out.is_dir():
        raise SettingsError(f"{out} is a file: give --out a folder")
    own = own_files(out)
    if current_path(out, PARAMS).exists() or CHECKPOINT in own:
        raise SettingsError(f"{out} holds a trained model: give the export a folder of its own")
    if not overwrite and DESCRIPTION in own:
        raise SettingsError(f"{out} holds an export: choose another --out, or --overwrite")


_RATING_SIGNATURE = Signature({"user": ("batch",), "item": ("batch",)}, np.int64, ("batch",))


def _text_signature(described: dict[str, Any]) -> Signature:
    shape = ("batch", described["channels"], described["height"], described["width"] or "width")
    positions = described["arguments"].get("positions", "positions")
    return Signature(
        {"data": shape}, np.float32, ("batch", positions, len(described["charset"]) + 1)
    )


def _images(described: dict[str, Any]) -> Iterator[Inputs]:
    """Blots of ink on paper, at several batch sizes and, where it is free, several widths."""
    rng, height = np.random.default_rng(0), described["height"]
    for batch, free_width in ((1, 80), (3, 208), (8, 16), (2, 1024)):
        width = described["width"] or free_width
        blots = rng.random((batch, 1, height // 4 + 1, width // 2)) < 0.25
        ink = blots.repeat(4, axis=2).repeat(2, axis=3)[:, :, :height]
        grain = rng.integers(0, 30, (batch, described["channels"], height, width))
        yield {"data": (255 - 170 * ink - grain).astype(np.uint8)}


def _pairs(described: dict[str, Any]) -> Iterator[Inputs]:
    """Random rows, and the last row of each table."""
    rng, rows = np.random.default_rng(0), described["arguments"]
    for batch in (0, 2, 1000):
        yield {
            side: np.append(rng.integers(rows[f"{side}s"], size=batch), rows[f"{side}s"] - 1)
            for side in ("user", "item")
        }
