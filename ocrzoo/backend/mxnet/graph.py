"""A trained block as an inference graph: a symbol and its arrays."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.symbols import Nodes, nodes_of, symbol_from
from ocrzoo.backend.mxnet.weights import get_weights, parameters
from ocrzoo.backend.types import Network, Symbol


class Graph(NamedTuple):
    symbol: Symbol
    arrays: dict[str, np.ndarray]


def trace(
    net: Network, inputs: Iterable[str], last_step: Callable[..., Symbol] | None = None
) -> Graph:
    """The block's `traced_nodes` as a symbol, with its weights."""
    return Graph(symbol_from(traced_nodes(net, inputs, last_step)), get_weights(net))


def traced_nodes(
    net: Network, inputs: Iterable[str], last_step: Callable[..., Symbol] | None = None
) -> Nodes:
    """The block's graph, whose parameters have the names that they have in model.params.

    `last_step(F, output)` is applied to the block's output.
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
    return graph


def fold_batch_norm(graph: Graph) -> Graph:
    """Merge every BatchNorm into the convolution before it, if both have arrays of their own."""
    folding = Folding(nodes_of(graph.symbol), graph.arrays)
    return Graph(folding.symbol, folding.arrays(graph.arrays))


class Folding:
    """The `symbol` of `fold_batch_norm`, and its arrays for any weights of the block."""

    def __init__(self, content: Nodes, weights: Mapping[str, np.ndarray]) -> None:
        """`content` is changed."""
        nodes = content["nodes"]
        readers = Counter(edge[0] for node in nodes for edge in node["inputs"])
        self._merged: list[tuple[list[str], dict[str, str]]] = []  # arrays, and BatchNorm's options
        for node in nodes:
            if node["op"] != "BatchNorm":
                continue
            edge, *statistics = node["inputs"]
            conv, options = nodes[edge[0]], node.get("attrs", {})
            if conv["op"] != "Convolution" or options.get("axis", "1") != "1":
                continue
            data, weight, *bias = conv["inputs"]
            names = [nodes[one[0]]["name"] for one in (*statistics, weight, *bias)]
            shared = any(readers[one[0]] > 1 for one in (edge, weight, *statistics))
            if shared or not weights.keys() >= set(names):  # or the graph computes one
                continue
            self._merged.append((names, options))
            # The BatchNorm's node becomes the convolution, with beta as its bias. Loading the graph
            # drops the nodes that nothing reads any more.
            node.update(
                op="Convolution",
                name=conv["name"],
                attrs={**conv["attrs"], "no_bias": "False"},
                inputs=[data, weight, statistics[1]],
            )
        self.symbol = symbol_from(content)

    def arrays(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        arrays = dict(weights)
        for names, options in self._merged:
            gamma, beta, mean, variance, weight, *bias = (arrays[n].astype("f8") for n in names)
            if options.get("fix_gamma", "true").lower() in ("true", "1"):
                gamma = np.ones_like(gamma)
            scale = gamma / np.sqrt(variance + float(options.get("eps", 1e-3)))
            arrays[names[4]] = np.ascontiguousarray((weight.T * scale).T, np.float32)
            arrays[names[1]] = (beta + (sum(bias) - mean) * scale).astype(np.float32)
        return {name: arrays[name] for name in self.symbol.list_inputs() if name in arrays}
