"""A trained block as an inference graph: a symbol and its arrays."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from ocrzoo._mxnet import mx
from ocrzoo.models.weights import parameters
from ocrzoo.store.folder import Weights


class Graph(NamedTuple):
    symbol: Any
    arrays: Weights


def trace(net: Any, inputs: list[str], softmax: bool) -> Graph:
    """The block's graph, with its arrays under the names that they have in model.params."""
    out = net(*map(mx.sym.var, inputs))
    out = (
        mx.sym.softmax(out, axis=2, name="probabilities")
        if softmax
        else mx.sym.identity(out, name="ratings")
    )
    named = parameters(net)
    names = {parameter.name: name for name, parameter in named.items()}
    graph = json.loads(out.tojson())
    for node in graph["nodes"]:
        if node["op"] == "null":
            node["name"] = names.get(node["name"], node["name"])
    arrays = {name: parameter.data().asnumpy() for name, parameter in named.items()}
    return Graph(mx.sym.load_json(json.dumps(graph)), arrays)


def fold_batch_norm(graph: Graph) -> Graph:
    """Merge every BatchNorm into the convolution before it, if nothing else reads that."""
    layout, arrays = json.loads(graph.symbol.tojson()), dict(graph.arrays)
    nodes = layout["nodes"]
    readers = Counter(source[0] for node in nodes for source in node["inputs"])
    for node in nodes:
        if node["op"] != "BatchNorm":
            continue
        source, *statistics = node["inputs"]
        conv = nodes[source[0]]
        if conv["op"] != "Convolution" or readers[source[0]] > 1:
            continue
        gamma, beta, mean, variance = (
            arrays[nodes[i[0]]["name"]].astype(np.float64) for i in statistics
        )
        if node["attrs"].get("fix_gamma", "True") == "True":
            gamma = np.ones_like(gamma)
        scale = gamma / np.sqrt(variance + float(node["attrs"].get("eps", 1e-3)))
        data, weight, *bias = conv["inputs"]
        old_bias = arrays[nodes[bias[0][0]]["name"]] if bias else 0.0
        weight_name, beta_name = nodes[weight[0]]["name"], nodes[statistics[1][0]]["name"]
        arrays[weight_name] = (arrays[weight_name] * scale[:, None, None, None]).astype(np.float32)
        arrays[beta_name] = (beta + (old_bias - mean) * scale).astype(np.float32)
        # The BatchNorm's node becomes the convolution, with beta as its bias. Loading the graph
        # drops the nodes that nothing reads any more.
        node.update(
            op="Convolution",
            name=conv["name"],
            attrs={**conv["attrs"], "no_bias": "False"},
            inputs=[data, weight, statistics[1]],
        )
    del layout["node_row_ptr"]
    symbol = mx.sym.load_json(json.dumps(layout))
    return Graph(symbol, {name: arrays[name] for name in symbol.list_inputs() if name in arrays})
