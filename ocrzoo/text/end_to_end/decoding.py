"""Greedy decoding and calibration in ONNX's operators."""

from typing import NamedTuple

import numpy as np

from ocrzoo.export.builder import Builder, Value
from ocrzoo.text.confidence.calibration import EPSILON, UPRIGHT, Calibration


class Decoded(NamedTuple):
    label: Value  # the classes
    text: Value  # of shape (1,)
    likelihood: Value


def decoded(graph: Builder, frames: Value, chars: str, ctc: bool) -> Decoded:
    """As `best_path.greedy`, for probabilities of shape (frames, classes + 1)."""
    blank, path = len(chars), graph.ArgMax(frames, axis=1, keepdims=0)
    is_kept = path < blank
    if ctc:
        is_kept &= graph.Not(graph.Equal(path, graph.Concat([blank], path[:-1], axis=0)))
    label = graph.Compress(path, is_kept, axis=0)
    # The blank, which is no text, gives Scan something to go through if the label is empty.
    strings = graph.value(np.array([[char] for char in [*chars, ""]], object))
    pieces = strings[graph.Concat([blank], label, axis=0)]
    # ONNX Runtime's StringConcat appends to what Scan left in its output, so a copy comes between.
    join = graph.subgraph(
        lambda inner, a, b: inner.StringConcat(a, b)[[0]], [object, object], object
    )
    text = graph.Scan(np.array([""], object), pieces, body=join, num_scan_inputs=1)
    return Decoded(label, text, _likelihood(graph, frames, label, blank, ctc))


def _likelihood(graph: Builder, frames: Value, label: Value, blank: int, ctc: bool) -> Value:
    """The states are: start, blank, first character, blank, ..., last character, blank."""
    column = graph.Unsqueeze(label, [1])
    pairs = graph.Reshape(graph.Concat(column, column * 0 + blank, axis=1), [-1])
    states = graph.Concat([blank, blank], pairs, axis=0)
    may_skip = states < blank
    if ctc:
        before = graph.Concat([blank, blank], states[:-2], axis=0)
        may_skip &= graph.Not(graph.Equal(states, before))
    skips, one = may_skip.as_type(np.float64), graph.value(1).as_type(np.float64)
    start = (graph.Range(0, graph.Size(states), 1) < 1).as_type(np.float64)
    emitted = graph.Gather(frames, states, axis=1).as_type(np.float64) * (one - start)
    stays = one if ctc else one - skips

    def step(inner: Builder, mass: Value, frame: Value) -> Value:
        padded = inner.Pad(mass, [2, 0])
        return (padded[:-2] * skips + padded[1:-1] + mass * stays) * frame

    body = graph.subgraph(step, [np.float64] * 2, np.float64)
    last = graph.Scan(start, emitted, body=body, num_scan_inputs=1)
    return graph.ReduceSum(last[-2:]).as_type(np.float32)


def calibrated(graph: Builder, line: Calibration, likelihood: Value) -> Value:
    return graph.Sigmoid(_log_odds(graph, likelihood) * line.slope + line.intercept)


def chance_upright(graph: Builder, line: Calibration, as_given: Value, turned: Value) -> Value:
    odds = _log_odds(graph, as_given) - _log_odds(graph, turned)
    return graph.Sigmoid(odds * line.slope + UPRIGHT)


def _log_odds(graph: Builder, likelihood: Value) -> Value:
    return graph.Log(graph.Max(likelihood, EPSILON) / graph.Max(1.0 - likelihood, EPSILON))
