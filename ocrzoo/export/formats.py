"""Writing a graph as MXNet's symbol and params, or as ONNX."""

import io
import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import mx, nd, patched
from ocrzoo.backend.mxnet.graph import Graph
from ocrzoo.backend.mxnet.symbols import json_of, nodes_of
from ocrzoo.backend.onnx import import_onnx_extra
from ocrzoo.errors import SettingsError, first_line
from ocrzoo.export.converters import OWN, Ranks, converting
from ocrzoo.io.atomic import Writer
from ocrzoo.store.folder import ONNX, SYMBOL, SYMBOL_PARAMS, write_params
from ocrzoo.store.spec import Signature

OPSET, IR_VERSION = 13, 8  # what mx.onnx's converters really write, whatever it stamps


def mxnet_files(graph: Graph, signature: Signature) -> Mapping[str, Writer]:
    auxiliary = set(graph.symbol.list_auxiliary_states())
    arrays = {
        f"{'aux' if name in auxiliary else 'arg'}:{name}": a for name, a in graph.arrays.items()
    }
    return {
        SYMBOL: lambda path: path.write_text(json_of(graph.symbol)),
        SYMBOL_PARAMS: lambda path: write_params(path, arrays),
    }


def onnx_files(graph: Graph, signature: Signature) -> Mapping[str, Writer]:
    """The writer of `model.onnx`. Raises SettingsError if ONNX cannot express the graph."""
    onnx = import_onnx_extra("onnx")
    model = _convert(graph, signature, onnx)
    model.ir_version, model.producer_name = IR_VERSION, "ocrzoo"
    model.opset_import[0].version = OPSET
    _fix_lstm_sizes(model.graph, graph)
    # Weights that stay listed as inputs count as variables, which stops constant folding.
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(signature.dtype))
    declare, name = onnx.helper.make_tensor_value_info, model.graph.output[0].name
    del model.graph.input[:], model.graph.output[:]
    model.graph.input.extend(declare(key, kind, shape) for key, shape in signature.inputs.items())
    model.graph.output.append(declare(name, onnx.TensorProto.FLOAT, signature.output))
    used = {edge for node in model.graph.node for edge in node.input}
    kept = [array for array in model.graph.initializer if array.name in used]
    del model.graph.initializer[:]
    model.graph.initializer.extend(kept)
    with as_unsupported():
        onnx.checker.check_model(model)
    return {ONNX: lambda path: path.write_bytes(model.SerializeToString())}


def _convert(graph: Graph, signature: Signature, onnx: Any) -> Any:
    from unittest.mock import patch  # it loads asyncio, and every training imports this module

    from mxnet.onnx.mx2onnx._export_onnx import MXNetGraph

    names = [name for name in graph.symbol.list_inputs() if name in signature.inputs]
    shapes = [tuple(64 if isinstance(n, str) else n for n in signature.inputs[i]) for i in names]
    arrays = {name: nd.array(array) for name, array in graph.arrays.items()}
    types: list[Any] = [np.dtype(signature.dtype)] * len(shapes)
    ranks = _input_ranks(graph, dict(zip(names, shapes, strict=True)))
    convert = converting(MXNetGraph.convert_layer, ranks, OPSET)
    with (
        tempfile.TemporaryDirectory() as scratch,
        patched(onnx, {"mapping": _type_mapping(onnx)}),
        patch.object(onnx.checker, "check_graph"),  # it would assume the newest opset
        patch.object(MXNetGraph, "convert_layer", staticmethod(convert)),
        root_logger_untouched(),
        redirect_stdout(io.StringIO()),  # some converters print the names of their nodes
        as_unsupported(),
    ):
        path = str(Path(scratch, ONNX))
        return onnx.load(mx.onnx.export_model(graph.symbol, arrays, shapes, types, path))


def _input_ranks(graph: Graph, shapes: Mapping[str, tuple[int, ...]]) -> Ranks:
    ranks, known = {}, {**shapes, **{name: array.shape for name, array in graph.arrays.items()}}
    own = {node["name"] for node in nodes_of(graph.symbol)["nodes"] if node["op"] in OWN}
    for output in graph.symbol.get_internals():
        if output.name in own:
            first = output.get_children()[0]
            given = {name: known[name] for name in first.list_arguments()}
            ranks[output.name] = len(first.infer_shape(**given)[1][0])
    return ranks


def _type_mapping(onnx: Any) -> SimpleNamespace:
    """The two tables of `onnx.mapping` that mx.onnx reads. Newer releases of onnx lack them."""
    types = map(np.dtype, ("f2", "f4", "f8", "i1", "u1", "i4", "i8", "bool"))
    to_onnx = {kind: onnx.helper.np_dtype_to_tensor_dtype(kind) for kind in types}
    to_numpy = {number: kind for kind, number in to_onnx.items()}
    return SimpleNamespace(NP_TYPE_TO_TENSOR_TYPE=to_onnx, TENSOR_TYPE_TO_NP_TYPE=to_numpy)


@contextmanager
def as_unsupported() -> Iterator[None]:
    try:
        yield
    except (OSError, MemoryError, SettingsError):
        raise
    except Exception as error:  # the converters fail with errors of any type
        raise SettingsError(
            f"this network cannot be converted to ONNX ({first_line(error)}): "
            'change that layer, or use `format="mxnet"`'
        ) from error


@contextmanager
def root_logger_untouched() -> Iterator[None]:
    """Converters call `logging.info`, which sets up the root logger if that has no handler."""
    handler = logging.NullHandler()
    logging.root.addHandler(handler)
    try:
        yield
    finally:
        logging.root.removeHandler(handler)


def _fix_lstm_sizes(converted: Any, graph: Graph) -> None:
    """mx.onnx reads an LSTM's input size from the data, so its weights are cut up on every call."""
    from onnx import numpy_helper

    sizes = {array.shape[1] for name, array in graph.arrays.items() if name.endswith("i2h_weight")}
    if len(sizes) != 1:
        return
    converted.initializer.append(
        numpy_helper.from_array(np.array([*sizes], np.int64), "lstm_inputs")
    )
    for node in converted.node:
        node.input[:] = [
            "lstm_inputs" if name.endswith("_input_size") else name for name in node.input
        ]


WRITERS = {"mxnet": mxnet_files, "onnx": onnx_files}
