"""A trained block as an inference graph: a symbol and its arrays."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from ocrzoo._mxnet import mx
from ocrzoo.models.weights import parameters


class Graph(NamedTuple):
    symbol: Any
    arrays: dict[str, np.ndarray]


def trace(net: Any, inputs: Iterable[str], last_step: Callable[..., Any] | None = None) -> Graph:
    """The block's graph, with its arrays under the names that they have in model.params.

    `last_step(F, output)` is applied to the block's output.
    """
    out = net(*map(mx.sym.var, inputs))
    out = last_step(mx.sym, out) if last_step else mx.sym.identity(out)
    named = parameters(net)
    names = {parameter.name: name for name, parameter in named.items()}
    graph = json.loads(out.tojson())
    for node in graph["nodes"]:
        if node["op"] == "null":
            node["name"] = names.get(node["name"], node["name"])
    arrays = {name: parameter.data().asnumpy() for name, parameter in named.items()}
    return Graph(mx.sym.load_json(json.dumps(graph)), arrays)


def fold_batch_norm(graph: Graph) -> Graph:
    """Merge every BatchNorm into the convolution before it, if both have arrays of their own."""
    content, arrays = json.loads(graph.symbol.tojson()), dict(graph.arrays)
    nodes = content["nodes"]
    readers = Counter(edge[0] for node in nodes for edge in node["inputs"])
    for node in nodes:
        if node["op"] != "BatchNorm":
            continue
        edge, *statistics = node["inputs"]
        conv = nodes[edge[0]]
        if conv["op"] != "Convolution" or node["attrs"].get("axis", "1") != "1":
            continue
        if any(readers[one[0]] > 1 for one in (edge, conv["inputs"][1], *statistics)):
            continue
        if any(nodes[one[0]]["name"] not in arrays for one in (*conv["inputs"][1:], *statistics)):
            continue  # the graph computes them
        gamma, beta, mean, variance = (
            arrays[nodes[i[0]]["name"]].astype(np.float64) for i in statistics
        )
        if node["attrs"].get("fix_gamma", "True") == "True":
            gamma = np.ones_like(gamma)
        scale = gamma / np.sqrt(variance + float(node["attrs"].get("eps", 1e-3)))
        data, weight, *bias = conv["inputs"]
        old_bias = arrays[nodes[bias[0][0]]["name"]] if bias else 0.0
        weight_name, beta_name = nodes[weight[0]]["name"], nodes[statistics[1][0]]["name"]
        arrays[weight_name] = np.ascontiguousarray((arrays[weight_name].T * scale).T, np.float32)
        arrays[beta_name] = (beta + (old_bias - mean) * scale).astype(np.float32)
        # The BatchNorm's node becomes the convolution, with beta as its bias. Loading the graph
        # drops the nodes that nothing reads any more.
        node.update(
            op="Convolution",
            name=conv["name"],
            attrs={**conv["attrs"], "no_bias": "False"},
            inputs=[data, weight, statistics[1]],
        )
    del content["node_row_ptr"]
    symbol = mx.sym.load_json(json.dumps(content))
    return Graph(symbol, {name: arrays[name] for name in symbol.list_inputs() if name in arrays})
