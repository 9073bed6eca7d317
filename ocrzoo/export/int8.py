"""An ONNX export whose convolutions and dense layers compute with 8-bit integers.

The ranges of their inputs are fixed beforehand, so an image's result still does not depend on its
batch. That is why the LSTMs stay in float32: ONNX Runtime would scale them for each batch.
"""

import dataclasses
import tempfile
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Protocol, cast

import numpy as np

from ocrzoo.backend.onnx import import_onnx_extra, no_telemetry
from ocrzoo.errors import ExportError, SettingsError
from ocrzoo.export.formats import as_unsupported, root_logger_untouched
from ocrzoo.store.folder import ONNX, ModelFolder


class Comparison(Protocol):
    """A family's way to try one of its models on images. It is made from the model and the data."""

    images: list[Any]
    title: str  # of the images, in words
    unit: str  # what `changed` counts
    most_changed: float

    def run(self, predictor: Any, images: list[Any]) -> list[Any]: ...

    def changed(self, before: list[Any], after: list[Any]) -> float:
        """The share of the results that differs between two runs."""


class Quantizing:
    """Every second image sets the ranges, and the others verify the result."""

    def __init__(self, exact: ModelFolder, data: Any, origin: ModelFolder) -> None:
        """`exact` is the float32 export of the model `origin`."""
        assert exact.family.comparison
        self._path = exact.file(ONNX)
        self._exact: Any = exact.family.load.get()(exact, None)  # a dataclass with a `forward`
        comparison: Comparison = exact.family.comparison.get()(
            dataclasses.replace(cast(Any, self._exact), folder=origin), data
        )
        if len(comparison.images) < 2:
            raise SettingsError("`quantize` needs two or more images in `data`")
        self._comparison = comparison
        self._for_ranges, self._unseen = comparison.images[::2], comparison.images[1::2]

    def graph(self) -> bytes:
        batches: list[np.ndarray] = []

        def recording(pixels: np.ndarray) -> np.ndarray:
            batches.append(pixels)
            return np.asarray(self._exact.forward(pixels))

        self._comparison.run(dataclasses.replace(self._exact, forward=recording), self._for_ranges)
        with no_telemetry(), root_logger_untouched():
            return _quantized(self._path, batches)

    def verify(self, exported: ModelFolder) -> dict[str, Any]:
        """Raises ExportError if too much of what the model reads has changed."""
        comparison, quantized = self._comparison, exported.family.load.get()(exported, None)
        before, after = (comparison.run(one, self._unseen) for one in (self._exact, quantized))
        changed = comparison.changed(before, after)
        if changed > comparison.most_changed:
            raise ExportError(
                f"int8 changes {changed:.2%} of the {comparison.unit} on {comparison.title}, "
                f"and the limit is {comparison.most_changed:.1%}, so nothing was written: "
                "leave out `quantize`"
            )
        facts = {"data": comparison.title, "images": len(self._unseen), "unit": comparison.unit}
        return {**facts, "changed": changed}


def _quantized(path: Path, batches: list[np.ndarray]) -> bytes:
    onnx, tools = import_onnx_extra("onnx"), import_onnx_extra("onnxruntime.quantization")
    model = onnx.load_from_string(path.read_bytes())
    for node in model.graph.node:  # the tools tell nodes apart by their names, and many have none
        node.name = node.output[0]
    # The first convolution has too few channels to gain, and would round the pixels.
    first = [node.name for node in model.graph.node if node.op_type == "Conv"][:1]
    inputs = ({"data": batch.astype(np.float32)} for batch in batches)
    with tempfile.TemporaryDirectory() as scratch, as_unsupported():
        tools.quantize_static(
            model,
            Path(scratch, ONNX),
            SimpleNamespace(get_next=lambda: next(inputs, None)),
            op_types_to_quantize=["Conv", "Relu", "Gemm", "Add", "Resize"],
            nodes_to_exclude=first,
            activation_type=tools.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # without VNNI, sums of full 8-bit products overflow silently
            extra_options={"OpTypesToExcludeOutputQuantization": ["Gemm"]},
        )
        content = Path(scratch, ONNX).read_bytes()
    if all(node.op_type != "QuantizeLinear" for node in onnx.load_from_string(content).graph.node):
        raise SettingsError("this network has no layer that `quantize` applies to")
    return content
