"""The conversion of MXNet's operators to ONNX, where `mx.onnx` lacks it or gets it wrong."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

from ocrzoo.errors import SettingsError, first_line
from ocrzoo.export.builder import Builder, Value

Ranks = Mapping[str, int]  # the number of axes of each node's first input, by the node's name


def _layer_norm(
    graph: Builder,
    rank: int,
    x: Value,
    gamma: Value,
    beta: Value,
    *,
    axis: int = -1,
    eps: float = 1e-5,
    **_: Any,
) -> Value:
    along = [-1] + [1] * (rank - 1 - axis % rank)
    scale, shift = graph.Reshape(gamma, along), graph.Reshape(beta, along)
    return _standardised(graph, x, axis, eps) * scale + shift


def _group_norm(
    graph: Builder,
    rank: int,
    x: Value,
    gamma: Value,
    beta: Value,
    *,
    num_groups: int = 1,
    eps: float = 1e-5,
    **_: Any,
) -> Value:
    """MXNet has one scale and one shift for each group."""
    groups = _standardised(graph, graph.Reshape(x, [0, num_groups, -1]), 2, eps)
    scaled = groups * graph.Reshape(gamma, [-1, 1]) + graph.Reshape(beta, [-1, 1])
    return graph.Reshape(scaled, graph.Shape(x))


def _standardised(graph: Builder, x: Value, axis: int, eps: float) -> Value:
    centred = x - graph.ReduceMean(x, axes=[axis])
    return centred / graph.Sqrt(graph.ReduceMean(centred * centred, axes=[axis]) + float(eps))


def _reshape(graph: Builder, rank: int, x: Value, *, shape: Any, reverse: bool = False) -> Value:
    """0 keeps an axis, -1 is inferred, -2 keeps the rest, -3 joins two, and -4 splits one."""
    way, codes = -1 if reverse else 1, [shape] if isinstance(shape, int) else list(shape)
    if not reverse and min(codes) >= -1:
        return graph.Reshape(x, codes)
    whole, wanted = graph.Shape(x), codes[::way]
    sizes, new = [whole[[axis]] for axis in range(rank)][::way], list[Any]()
    while wanted:
        code = wanted.pop(0)
        if code == -2:
            new, sizes = new + sizes, []
        elif code == -3:
            new.append(sizes.pop(0) * sizes.pop(0))
        elif code == -4:
            size, first, second = sizes.pop(0), wanted.pop(0), wanted.pop(0)
            new += [
                size / second if first < 0 else [first],
                size / first if second < 0 else [second],
            ]
        else:
            new.append([code] if code else sizes[0])
            del sizes[:1]
    return graph.Reshape(x, graph.Concat(*new[::way], axis=0))


OWN: dict[str, Callable[..., Value]] = {
    "LayerNorm": _layer_norm,
    "GroupNorm": _group_norm,
    "Reshape": _reshape,
    "rsqrt": lambda graph, rank, x: 1.0 / graph.Sqrt(x),
    "erf": lambda graph, rank, x: graph.Erf(x),
}


def converting(usual: Callable[..., Any], ranks: Ranks, opset: int) -> Callable[..., Any]:
    """What stands in for `MXNetGraph.convert_layer`. Its errors name the layer."""

    def convert(node: dict[str, Any], **context: Any) -> tuple[list[Any], Any]:
        name, operator, graph = node["name"], node["op"], Builder(node["name"] + "_step")
        if operator == "null":
            return tuple(usual(node, **context))
        options = node.setdefault("attrs", {})
        try:
            if operator in OWN:
                lookup = context["outputs_lookup"]
                inputs = (Value(graph, lookup[at][out].name) for at, out, *_ in node["inputs"])
                given = {key: _parsed(text) for key, text in options.items() if key[0] != "_"}
                graph.Identity(OWN[operator](graph, ranks[name], *inputs, **given), name=name)
                return graph.nodes, None
            if operator == "Convolution" and options.get("layout") == "NCW":
                del options["layout"]  # it converts, but is refused by this name
            nodes, types = usual(node, **context | {"opset_version": opset})
            _check(graph.onnx, nodes, opset)
        except (OSError, MemoryError):
            raise
        except Exception as error:  # the converters fail with errors of any type
            raise SettingsError(
                f"the layer {name}, with the operator {operator}, cannot be converted to ONNX "
                f'({first_line(error)}): change that layer, or use `format="mxnet"`'
            ) from error
        return nodes, types

    return convert


def _parsed(text: str) -> Any:
    return ast.literal_eval(text.title() if text in ("true", "false") else text)


def _check(onnx: Any, nodes: list[Any], opset: int) -> None:
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": opset}
    for node in nodes:
        if isinstance(node, onnx.NodeProto):  # some converters give their constants too
            onnx.checker.check_node(node, context)
