"""Running an ONNX graph with ONNX Runtime. Importing this loads neither it nor NumPy."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ocrzoo.errors import InstallError
from ocrzoo.io.names import utf8_name

if TYPE_CHECKING:
    import numpy as np

_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"

Runner = Callable[[Mapping[str, "np.ndarray"]], "np.ndarray"]  # from a graph's inputs by name
# The numbers of the fields of onnx.proto that lead to a graph's arrays.
_GRAPH, _INITIALIZER, _DIMS, _FLOAT_DATA, _NAME, _RAW_DATA = 7, 5, 1, 4, 8, 9


def onnx_runner(path: Path, threads: int = 1) -> Runner:
    """A function that runs an ONNX file on the CPU. Several threads may call it at once.

    That uses the cores better than `threads` within a call, above all on a busy machine.
    """
    with no_telemetry() as is_off, utf8_name(path) as name:
        runtime = import_onnx_extra("onnxruntime")
        if is_off:  # for a program that imported it earlier, and for older builds on Windows
            runtime.disable_telemetry_events()
        options = runtime.SessionOptions()
        options.intra_op_num_threads = threads
        session = runtime.InferenceSession(name, options, ["CPUExecutionProvider"])
    kinds = {one.name: "f4" if "float" in one.type else "i8" for one in session.get_inputs()}
    return lambda inputs: session.run(None, {n: inputs[n].astype(kinds[n]) for n in kinds})[0]


@contextmanager
def no_telemetry() -> Iterator[bool]:
    """Ask ONNX Runtime to send nothing, unless the user has decided. Gives whether it is off.

    It reads the variable once, as it starts, and without it writes a device id at that moment.
    """
    chosen = os.environ.get(_NO_TELEMETRY)
    os.environ[_NO_TELEMETRY] = chosen or "1"
    try:
        yield chosen in (None, "", "1")
    finally:
        if chosen is None:
            os.environ.pop(_NO_TELEMETRY, None)


def import_onnx_extra(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InstallError(f"{error}: install ocrzoo with its 'onnx' extra") from error


def read_initializers(path: Path, names: Collection[str]) -> dict[str, np.ndarray]:
    """Read arrays out of an ONNX file. The `onnx` package would do it too, but takes 90 MB."""
    import numpy as np
    from google.protobuf import empty_pb2, unknown_fields

    def fields(message: bytes) -> list[tuple[int, Any]]:
        unknown = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
        return [(field.field_number, field.data) for field in unknown]

    graph, arrays = fields(dict(fields(path.read_bytes()))[_GRAPH]), {}
    for tensor in (fields(content) for number, content in graph if number == _INITIALIZER):
        by_number = dict(tensor)
        name = by_number[_NAME].decode()
        if name in names:
            values = np.frombuffer(by_number.get(_RAW_DATA) or by_number[_FLOAT_DATA], "<f4")
            arrays[name] = values.reshape([size for key, size in tensor if key == _DIMS]).copy()
    return arrays
