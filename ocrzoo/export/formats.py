"""Writing a graph as MXNet's symbol and params, or as ONNX."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ocrzoo._mxnet import mx, nd
from ocrzoo.export.graph import Graph
from ocrzoo.store.atomic import Writer
from ocrzoo.store.exported import ONNX, SYMBOL, SYMBOL_PARAMS, import_onnx_extra
from ocrzoo.store.folder import write_params

OPSET, IR_VERSION = 13, 8  # what mx.onnx's converters really write, whatever it stamps

Shape = tuple[int | str, ...]  # a name stands for a free size


class Signature(NamedTuple):
    inputs: dict[str, Shape]
    dtype: type
    output: Shape


def mxnet_files(graph: Graph, signature: Signature) -> Mapping[str, Writer]:
    auxiliary = set(graph.symbol.list_auxiliary_states())
    arrays = {
        f"{'aux' if name in auxiliary else 'arg'}:{name}": a for name, a in graph.arrays.items()
    }
    return {
        SYMBOL: lambda path: path.write_text(graph.symbol.tojson()),
        SYMBOL_PARAMS: lambda path: write_params(path, arrays),
    }


def onnx_files(graph: Graph, signature: Signature) -> Mapping[str, Writer]:
    onnx = import_onnx_extra("onnx")
    shapes = [
        signature.inputs[name] for name in graph.symbol.list_inputs() if name in signature.inputs
    ]
    with tempfile.TemporaryDirectory() as scratch, _root_logger_untouched():
        model = onnx.load(
            mx.onnx.export_model(
                graph.symbol,
                {name: nd.array(array) for name, array in graph.arrays.items()},
                [
                    tuple(64 if isinstance(size, str) else size for size in shape)
                    for shape in shapes
                ],
                [np.dtype(signature.dtype)] * len(shapes),
                str(Path(scratch, ONNX)),
            )
        )
    model.ir_version, model.opset_import[0].version, model.producer_name = (
        IR_VERSION,
        OPSET,
        "ocrzoo",
    )
    _fix_lstm_sizes(model.graph, graph)
    # Weights that stay listed as inputs count as variables, which stops constant folding.
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(signature.dtype))
    declare, name = onnx.helper.make_tensor_value_info, model.graph.output[0].name
    del model.graph.input[:], model.graph.output[:]
    model.graph.input.extend(declare(key, kind, shape) for key, shape in signature.inputs.items())
    model.graph.output.append(declare(name, onnx.TensorProto.FLOAT, signature.output))
    used = {source for node in model.graph.node for source in node.input}
    kept = [array for array in model.graph.initializer if array.name in used]
    del model.graph.initializer[:]
    model.graph.initializer.extend(kept)
    onnx.checker.check_model(model)
    return {ONNX: lambda path: path.write_bytes(model.SerializeToString())}


@contextmanager
def _root_logger_untouched() -> Iterator[None]:
    """mx.onnx calls `logging.info`, which sets up the root logger if that has no handler."""
    logging.root.addHandler(handler := logging.NullHandler())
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
