"""`Preprocess.resize` and `OutlierCheck.score` in ONNX's operators."""

import numpy as np

from ocrzoo.export.builder import Builder, Value
from ocrzoo.text.confidence.outliers import DECAY, OutlierCheck
from ocrzoo.text.preprocess.prepare import ROW_SHARE, ROWS, TWO_ROWS, Preprocess

_GREY = (
    np.reshape([19595, 38470, 7471], (3, 1, 1)) / 65536
)  # Pillow's shares of red, green and blue


def resized(graph: Builder, image: Value, rule: Preprocess) -> tuple[Value, dict[str, Value]]:
    """float32 (channels, height, W) from uint8 (H, W, 3), and `Preprocess.before_resizing`."""
    planes = graph.Transpose(image.as_type(np.float32), perm=[2, 0, 1])
    if ROWS in rule.prepare:
        planes = _with_rows(graph, planes)
    if rule.channels == 1:
        planes = graph.Floor(graph.ReduceSum(planes * _GREY, [0]) + 0.5)
    rows, columns = _size(graph, planes)
    natural = columns * float(rule.stretch * rule.height) / rows
    steps = graph.Max(graph.Floor(natural / float(rule.step) + 0.5), 1.0)
    width = graph.value(float(rule.width)) if rule.width else steps * float(rule.step)
    measures = {"height": graph.Log(rows)}
    if not rule.width:
        measures["stretch"] = graph.Log(width / natural)
    return _resized(graph, planes, graph.value(float(rule.height)), width), measures


def _size(graph: Builder, planes: Value) -> tuple[Value, Value]:
    shape = graph.Shape(planes).as_type(np.float32)
    return shape[1], shape[2]


def _with_rows(graph: Builder, planes: Value) -> Value:
    """As the step `rows` of `prepare_crop`."""
    rows, columns = _size(graph, planes)

    def side_by_side(inner: Builder) -> Value:
        height, width = (inner.Round(inner.value(side) * ROW_SHARE) for side in (rows, columns))
        count = inner.Reshape(height.as_type(np.int64), [1])
        upper = inner.Slice(planes, [0], count, [1])
        lower = inner.Slice(planes, inner.Neg(count), [2**62], [1])
        return inner.Concat(
            _resized(inner, inner.value(planes), height, width), upper, lower, axis=2
        )

    return graph.If(
        columns < rows * TWO_ROWS,
        then_branch=graph.subgraph(side_by_side, [], np.float32),
        else_branch=graph.subgraph(lambda inner: inner.Identity(planes), [], np.float32),
    )


def _resized(graph: Builder, planes: Value, height: Value, width: Value) -> Value:
    rows, columns = _size(graph, planes)

    def across(inner: Builder, x: Value) -> Value:
        return _bilinear(inner, *map(inner.value, (x, columns, width)))

    def down(inner: Builder, x: Value) -> Value:
        x = _bilinear(inner, inner.Transpose(x, perm=[0, 2, 1]), *map(inner.value, (rows, height)))
        return inner.Transpose(x, perm=[0, 2, 1])

    # Each pass rounds, so their order shows in the last bit. This is the order of Pillow 13.
    return graph.If(
        rows - height > graph.Max(0.0, (columns - width) * 2.0),
        then_branch=graph.subgraph(lambda g: across(g, down(g, planes)), [], np.float32),
        else_branch=graph.subgraph(lambda g: down(g, across(g, planes)), [], np.float32),
    )


def _bilinear(graph: Builder, planes: Value, old: Value, new: Value) -> Value:
    """Pillow's filter along the last axis, to the last bit: its weights have 22 binary places."""
    constants = map(graph.value, (0.0, 0.5, 1.0, 2.0**22))
    zero, half, one, unit, old, new = (x.as_type(np.float64) for x in (*constants, old, new))
    sources = graph.Unsqueeze(graph.Range(zero, old, one) + half, [1])
    centres = (graph.Range(zero, new, one) + half) * (old / new)
    shares = graph.Max(zero, one - graph.Abs(sources - centres) / graph.Max(old / new, one))
    weights = graph.Floor(shares / graph.ReduceSum(shares, [0]) * unit + half) / unit
    return graph.Floor(planes.as_type(np.float64) @ weights + half).as_type(np.float32)


def usualness(graph: Builder, check: OutlierCheck, pixels: Value, known: dict[str, Value]) -> Value:
    """The `confidence_factor` of `OutlierCheck.score`."""
    values, outside = known | _measures(graph, pixels), graph.value(0.0)
    for name, (low, high) in check.all_ranges.items():
        if name in values:
            outside += graph.Max(0.0, float(low) - values[name], values[name] - float(high))
    return graph.Exp(outside / -DECAY)


def _measures(graph: Builder, pixels: Value) -> dict[str, Value]:
    """As `outliers.measure`."""
    planes = pixels - graph.ReduceMean(pixels, [1, 2])
    deviation = graph.Sqrt(graph.ReduceMean(planes * planes, keepdims=0)) + 1e-3
    standard = planes / deviation
    row_edges, height = _edges(graph, planes)
    column_edges, width = _edges(graph, graph.Transpose(planes, perm=[0, 2, 1]))
    skew = graph.ReduceMean(standard * standard * standard, keepdims=0)
    return {
        "contrast": graph.Log(deviation + 1.0),
        "lightness of ink": graph.Asinh(skew),
        "height of ink": height,
        "width of ink": width,
        "direction of strokes": graph.Log(row_edges / column_edges) / 2.0,
    }


def _edges(graph: Builder, planes: Value) -> tuple[Value, Value]:
    """The sum of the edges within the rows, and the logarithm of their spread over the rows."""
    steps = graph.Slice(planes, [1], [2**62], [2]) - graph.Slice(planes, [0], [-1], [2])
    weights = graph.ReduceSum(graph.ReduceSum(steps * steps, [2]) + 1e-3, [0, 2], keepdims=0)
    count, total = graph.Size(weights).as_type(np.float32), graph.ReduceSum(weights, keepdims=0)
    places, shares = graph.Range(0.0, count, 1.0) / (count - 1.0), weights / total
    gaps = places - graph.ReduceSum(shares * places)
    variance = graph.ReduceSum(shares * gaps * gaps, keepdims=0)
    return total, graph.Log(graph.Max(variance, 1e-6)) / 2.0
