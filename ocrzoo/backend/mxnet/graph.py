"""A trained block as an inference graph: a symbol and its arrays."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.symbols import count_readers, nodes_of, symbol_from
from ocrzoo.backend.mxnet.weights import get_weights, parameters
from ocrzoo.backend.types import Network, Symbol


class Graph(NamedTuple):
    symbol: Symbol
    arrays: dict[str, np.ndarray]


def trace(
    net: Network,
    inputs: Iterable[str],
    last_step: Callable[..., Symbol] | None = None,
    weights: Mapping[str, np.ndarray] | None = None,
) -> Graph:
    """The block's graph, whose parameters have the names that they have in model.params.

    `last_step(F, output)` is applied to the block's output. `weights` replace the block's own.
    """
    out = net(*map(mx.sym.var, inputs))
    if isinstance(out, list | tuple):
        out = mx.sym.Group(out)
    else:
        out = last_step(mx.sym, out) if last_step else mx.sym.identity(out)
    names = {parameter.name: name for name, parameter in parameters(net).items()}
    graph = nodes_of(out)
    for node in graph["nodes"]:
        if node["op"] == "null":
            node["name"] = names.get(node["name"], node["name"])
    return Graph(symbol_from(graph), get_weights(net) if weights is None else dict(weights))


def fold_batch_norm(graph: Graph) -> Graph:
    """Merge every BatchNorm into the convolution before it, if both have arrays of their own."""
    content, arrays = nodes_of(graph.symbol), dict(graph.arrays)
    nodes, readers = content["nodes"], count_readers(content)
    for node in nodes:
        if node["op"] != "BatchNorm":
            continue
        edge, *statistics = node["inputs"]
        conv, options = nodes[edge[0]], node.get("attrs", {})
        if conv["op"] != "Convolution" or options.get("axis", "1") != "1":
            continue
        data, kernel, *bias = conv["inputs"]
        names = [nodes[one[0]]["name"] for one in (*statistics, kernel, *bias)]
        shared = any(readers[one[0]] > 1 for one in (edge, kernel, *statistics))
        if shared or not arrays.keys() >= set(names):  # or the graph computes one
            continue
        gamma, beta, mean, variance, weight, *offset = (arrays[n].astype("f8") for n in names)
        if options.get("fix_gamma", "true").lower() in ("true", "1"):
            gamma = np.ones_like(gamma)
        scale = gamma / np.sqrt(variance + float(options.get("eps", 1e-3)))
        arrays[names[4]] = np.ascontiguousarray((weight.T * scale).T, np.float32)
        arrays[names[1]] = (beta + (sum(offset) - mean) * scale).astype(np.float32)
        # The BatchNorm's node becomes the convolution, with beta as its bias.
        attrs, inputs = {**conv["attrs"], "no_bias": "False"}, [data, kernel, statistics[1]]
        node.update(op="Convolution", name=conv["name"], attrs=attrs, inputs=inputs)
    symbol = symbol_from(content)
    return Graph(symbol, {name: arrays[name] for name in symbol.list_inputs() if name in arrays})
