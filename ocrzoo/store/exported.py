"""Running an export. An ONNX export does not need MXNet."""

import importlib
import os
import threading
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import InstallError, SettingsError
from ocrzoo.store.folder import ModelFolder, Weights, ascii_name, read_params

ONNX, SYMBOL, SYMBOL_PARAMS = "model.onnx", "model-symbol.json", "model-0000.params"

Runner = Callable[[Mapping[str, np.ndarray]], np.ndarray]


def runner(folder: ModelFolder, context: Any) -> Runner:
    """The exported graph as a function of its named inputs. Several threads may call it."""
    if folder.export == "onnx":
        if context is not None and context.device_type != "cpu":
            raise SettingsError("ocrzoo runs an ONNX export on the CPU only")
        return onnx_runner(folder.file(ONNX))
    return _symbol_runner(folder, context)


def exported_arrays(folder: ModelFolder) -> Weights:
    if folder.export == "onnx":
        onnx = import_onnx_extra("onnx")
        model = onnx.load(folder.file(ONNX))
        return {
            array.name: onnx.numpy_helper.to_array(array).copy()
            for array in model.graph.initializer
        }
    arrays = read_params(folder.file(SYMBOL_PARAMS))
    return {name.partition(":")[2]: array for name, array in arrays.items()}


def onnx_runner(path: Path) -> Runner:
    runtime = import_onnx_extra("onnxruntime")
    options = runtime.SessionOptions()
    if (threads := os.environ.get("OMP_NUM_THREADS", "")).isdigit():  # as --threads sets it
        options.intra_op_num_threads = int(threads)
    with ascii_name(path) as name:
        session = runtime.InferenceSession(name, options, ["CPUExecutionProvider"])
    kinds = {
        one.name: np.float32 if "float" in one.type else np.int64 for one in session.get_inputs()
    }
    return lambda inputs: session.run(
        None, {name: inputs[name].astype(kinds[name]) for name in kinds}
    )[0]


def _symbol_runner(folder: ModelFolder, context: Any) -> Runner:
    from ocrzoo._mxnet import gluon, mx
    from ocrzoo.models.contexts import prepare_context
    from ocrzoo.models.gpu import without_autotuning
    from ocrzoo.models.transfer import to_device

    context, turn = prepare_context(context or mx.cpu()), threading.Lock()
    names = list(folder.spec.signature().inputs)
    with (
        warnings.catch_warnings(),
        ascii_name(folder.file(SYMBOL)) as symbol,
        ascii_name(folder.file(SYMBOL_PARAMS)) as params,
    ):
        warnings.filterwarnings("ignore", "Cannot decide type")
        graph = without_autotuning(mx.sym.load(symbol))
        block = gluon.SymbolBlock(graph, [mx.sym.var(name) for name in names])
        block.collect_params().load(params, context, cast_dtype=True, dtype_source="saved")
    block.hybridize()

    def run(inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        with turn:
            return block(*(to_device(inputs[name], context) for name in names)).asnumpy()

    return run


def import_onnx_extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InstallError(f"{error}: install ocrzoo with its 'onnx' extra") from error
