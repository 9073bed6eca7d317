"""An export that is loaded again and compared with its model before anyone can use it."""

import shutil
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.backend.mxnet.graph import fold_batch_norm, trace
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.errors import ExportError, OcrzooError, SettingsError, first_line, suggest
from ocrzoo.export.formats import WRITERS
from ocrzoo.export.int8 import Quantizing
from ocrzoo.inference.networks import runner
from ocrzoo.io.atomic import Writer, current_path, write_files
from ocrzoo.io.results import claim_folder
from ocrzoo.store.folder import DESCRIPTION, NETWORK, ONNX, PARAMS, REPORT, ModelFolder, model_files
from ocrzoo.store.ownership import (
    CHECKPOINT,
    PICTURES,
    TUNING,
    files_written_by_ocrzoo,
    refuse_foreign_files,
)

TOLERANCE = 1e-4  # of a probability, or of a rating in standard deviations


def export(
    folder: ModelFolder,
    out: Path,
    kind: str,
    overwrite: bool,
    quantize: str | None = None,
    data: Any = None,
    end_to_end: bool = False,
) -> dict[str, Any]:
    """Write an export into a scratch folder, verify it there, and then move it to `out`."""
    _check_options(folder, kind, quantize, data)
    whole = _end_to_end(folder, kind) if end_to_end else None
    with claim_folder(out) as scratch:
        _check_destination(out, overwrite)
        net = folder.net([mx.cpu()], **folder.spec.export_arguments)
        description, files = {"export": kind, **folder.spec.to_json()}, _files(folder, net, kind)
        write_files(scratch, model_files(description, files))
        result: dict[str, Any] = {"max_abs_error": _verify(ModelFolder.open(scratch), net)}
        if folder.family.agreement and not quantize:
            result["readings"] = folder.family.agreement.get()(folder, ModelFolder.open(scratch))
        if quantize:
            quantizing = Quantizing(ModelFolder.open(scratch), data, folder)
            files[ONNX] = partial(Path.write_bytes, data=quantizing.graph())
            description["quantized"] = quantize
            write_files(scratch, model_files(description, files))
            result = {"quantized": quantizing.verify(ModelFolder.open(scratch))}
        if whole:
            graph = whole.graph(network := (scratch / ONNX).read_bytes())
            for name, content in ((ONNX, graph), (NETWORK, network)):
                files[name] = partial(Path.write_bytes, data=content)
            write_files(scratch, model_files(description, files))
            result["end_to_end"] = whole.verify(graph, ModelFolder.open(scratch))
        names = [*files, DESCRIPTION]
        _move(scratch, names, out, overwrite)
    return {"files": [str(out / name) for name in names], **result}


def _check_options(folder: ModelFolder, kind: str, quantize: str | None, data: Any) -> None:
    if kind not in WRITERS:
        raise SettingsError(f"`format` cannot be {kind!r}; {suggest(kind, WRITERS)}")
    if quantize not in (None, "int8"):
        raise SettingsError(f"`quantize` takes only int8, not {quantize!r}")
    if quantize and kind != "onnx":
        raise SettingsError("`quantize` needs `format` onnx")
    if quantize and not folder.family.comparison:
        raise SettingsError(f"`quantize` does not apply to a model of {folder.family.name}")
    if data is not None and not quantize:
        raise SettingsError("`data` applies only to `quantize`")


def _end_to_end(folder: ModelFolder, kind: str) -> Any:
    if kind != "onnx":
        raise SettingsError("`end_to_end=True` needs `format` onnx")
    if not folder.family.end_to_end:
        raise SettingsError(f"`end_to_end=True` does not apply to a model of {folder.family.name}")
    return folder.family.end_to_end.get()(folder)


def _files(folder: ModelFolder, net: Any, kind: str) -> dict[str, Writer]:
    signature = folder.spec.signature()
    graph = fold_batch_norm(trace(net, signature.inputs, folder.spec.graph_output))
    files = dict(WRITERS[kind](graph, signature))
    for name in folder.description["files"].keys() - {PARAMS}:
        files[name] = partial(shutil.copyfile, folder.file(name))
    return files


def _verify(exported: ModelFolder, net: Any) -> float:
    """The largest difference between an export and its block. Raises ExportError if too large."""
    spec, error, load = exported.spec, 0.0, cache(partial(runner, exported, None))
    for inputs in spec.export_checks():
        output = net(*(to_device(array, mx.cpu()) for array in inputs.values()))
        expected, shape = spec.graph_output(nd, output).asnumpy(), next(iter(inputs.values())).shape
        try:
            got = load()(inputs)
        except OcrzooError:
            raise
        except Exception as failure:  # ONNX Runtime's errors have no common base
            cause = f"for input of shape {shape}, so nothing was written: {first_line(failure)}"
            raise ExportError(f"the export does not run {cause}") from failure
        gap = float(np.abs(got - expected).max()) if got.shape == expected.shape else np.inf
        if not gap <= TOLERANCE * spec.output_scale():
            raise ExportError(
                f"the export differs from the model by {gap:.2g} for input of shape {shape}, "
                "so nothing was written"
            )
        error = max(error, gap)
    return error


def _move(scratch: Path, names: list[str], out: Path, overwrite: bool) -> None:
    _check_destination(out, overwrite)
    earlier = refuse_foreign_files(out, names) - {REPORT, TUNING, *PICTURES}
    moves = {name: (scratch / name).replace for name in names}
    write_files(out, moves, remove=earlier - moves.keys())


def _check_destination(out: Path, overwrite: bool) -> None:
    own = files_written_by_ocrzoo(out)
    if current_path(out, PARAMS).exists() or CHECKPOINT in own:
        raise SettingsError(f"{out} holds a trained model: give the export a folder of its own")
    if not overwrite and DESCRIPTION in own:
        raise SettingsError(f"{out} holds an export: choose another `out`, or `overwrite=True`")
