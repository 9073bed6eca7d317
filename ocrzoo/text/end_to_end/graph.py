"""Putting a reader's network between its resizing and its decoding, and verifying the whole."""

import copy
from typing import Any

import numpy as np

from ocrzoo.backend.onnx import import_onnx_extra, no_telemetry
from ocrzoo.errors import SettingsError
from ocrzoo.export.builder import Builder, Value
from ocrzoo.export.formats import as_unsupported
from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.charset import UNKNOWN
from ocrzoo.text.end_to_end.agreement import agreement
from ocrzoo.text.end_to_end.decoding import calibrated, chance_upright, decoded
from ocrzoo.text.end_to_end.pixels import resized, usualness
from ocrzoo.text.preprocess.prepare import ROWS
from ocrzoo.text.spec import TextSpec

_OPSET, _IR_VERSION = 20, 9  # the first that can join strings


class EndToEnd:
    """Raises SettingsError for a model that does more to an image than a graph can."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder, self._spec = folder, folder.spec
        if steps := ", ".join(step for step in self._spec.preprocess.prepare if step != ROWS):
            raise SettingsError(
                f"this model prepares its crops ({steps}), which cannot go into a graph. Train one "
                'with `prepare="none"`, or fine-tune lstm_ctc_photo, which prepares nothing'
            )
        if self._spec.right_to_left:
            raise SettingsError(
                "this model reorders text that runs from right to left, which cannot go into a "
                'graph. Train one with `label_order="visual"`, on labels in the order of the image'
            )

    def graph(self, network: bytes) -> bytes:
        """`network` is the ONNX graph from pixels to probabilities."""
        onnx, graph = import_onnx_extra("onnx"), Builder("reading")
        with as_unsupported():
            model = onnx.version_converter.convert_version(onnx.load_from_string(network), _OPSET)
        overflow = self._folder.architecture.overflow
        text, confidence = _reading(graph, model.graph, self._spec, overflow)
        graph.Identity(text, name="text")
        graph.Reshape(confidence, [1], name="confidence")
        declare, types, whole = onnx.helper.make_tensor_value_info, onnx.TensorProto, model.graph
        del whole.node[:], whole.input[:], whole.output[:], whole.value_info[:]
        whole.node.extend(graph.nodes)
        whole.input.append(declare("image", types.UINT8, ("height", "width", 3)))
        whole.output.append(declare("text", types.STRING, [1]))
        whole.output.append(declare("confidence", types.FLOAT, [1]))
        model.ir_version = _IR_VERSION
        return bytes(model.SerializeToString())

    def verify(self, graph: bytes, exported: ModelFolder) -> dict[str, int]:
        """Compare with `predict`. Rounding may tip a doubtful reading."""
        with no_telemetry():
            session = import_onnx_extra("onnxruntime").InferenceSession(graph)

        def read(images: list[np.ndarray]) -> list[tuple[str, float]]:
            results = (session.run(None, {"image": image}) for image in images)
            return [(text, float(confidence)) for (text,), (confidence,) in results]

        return agreement(exported, read)


def _reading(graph: Builder, network: Any, spec: TextSpec, overflow: float) -> tuple[Value, Value]:
    """The text and the confidence, as `PixelReader` gives them."""
    chars, line = spec.charset.chars, spec.calibration
    pixels, measures = resized(graph, Value(graph, "image"), spec.preprocess)
    frames = _network(graph, network, pixels)
    label, text, likelihood = decoded(graph, frames, chars, spec.ctc)
    confidence = calibrated(graph, line, likelihood)

    def compare_with_turned(inner: Builder) -> Value:
        turned = inner.Slice(pixels, [-1, -1], [-(2**62)] * 2, [1, 2], [-1, -1])
        other = decoded(inner, _network(inner, network, turned), chars, spec.ctc)
        says_nothing = inner.Or(inner.Equal(other.text, text), inner.Size(other.label) < 1)
        chance = chance_upright(inner, line, inner.value(likelihood), other.likelihood)
        return inner.Where(says_nothing, [1.0], chance)

    chance = graph.If(
        (confidence > 0.5) & (likelihood < spec.usual.least_usual_likelihood),
        then_branch=graph.subgraph(compare_with_turned, [], np.float32),
        else_branch=graph.subgraph(lambda inner: inner.value([1.0]), [], np.float32),
    )
    overflows = (frames[-1][-1] < overflow).as_type(np.float32)
    measures["length"] = graph.Size(label).as_type(np.float32) + overflows
    confidence *= chance * usualness(graph, spec.usual, pixels, measures)
    if UNKNOWN in chars:
        unknown = graph.Equal(label, chars.index(UNKNOWN)).as_type(np.float32)
        confidence *= 1.0 - graph.ReduceMax(graph.Concat([0.0], unknown, axis=0))
    return text, confidence


def _network(graph: Builder, network: Any, pixels: Value) -> Value:
    """A copy of the network's nodes, for one image. All copies share its weights."""
    prefix, names = graph.new_name(), {"data": graph.Unsqueeze(pixels, [0]).name}
    for node in map(copy.deepcopy, network.node):
        names |= {name: f"{prefix}_{name}" for name in node.output if name}
        for edges in (node.input, node.output):
            edges[:] = [names.get(name, name) for name in edges]
        node.name = ""
        graph.nodes.append(node)
    return Value(graph, names[network.output[0].name])[0]
