"""A block's graph, shortened for training on a CPU. The arithmetic stays the same."""

import os
from collections import Counter
from typing import Any, NamedTuple

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.symbols import nodes_of, symbol_from

Node = dict[str, Any]  # as in a symbol's JSON


class CpuGraph(NamedTuple):
    symbol: Any
    joined: dict[str, list[str]]  # inputs of the graph that hold these parameters, end to end


def shorten(symbol: Any) -> CpuGraph:
    """Fuse BatchNorm with its ReLU, and give each recurrent layer its parameters as one array.

    Gluon would join those parameters, and split their gradient, in every step.
    """
    graph, joined = nodes_of(symbol), {}
    nodes = graph["nodes"]
    uses = Counter(
        edge[0] for node in (*nodes, {"inputs": graph["heads"]}) for edge in node["inputs"]
    )

    def only_source(edge: list[int], operator: str) -> Node | None:
        source: Node = nodes[edge[0]]
        return source if source["op"] == operator and uses[edge[0]] == 1 else None

    has_fusion = mx.runtime.Features().is_enabled("MKLDNN")
    has_fusion &= os.environ.get("MXNET_MKLDNN_ENABLED") != "0"
    for node in nodes:
        if node["op"] == "Activation" and node["attrs"]["act_type"] == "relu" and has_fusion:
            norm = only_source(node["inputs"][0], "BatchNorm")
            if norm and _is_plain(norm, nodes[norm["inputs"][0][0]]):
                node.update(norm, op="_contrib_BatchNormWithReLU")
        elif node["op"] == "_rnn_param_concat":
            flat = (only_source(edge, "Reshape") for edge in node["inputs"])
            parts = [one and only_source(one["inputs"][0], "null") for one in flat]
            if all(parts):
                joined[node["name"]] = [part["name"] for part in parts if part]
                node.update(op="null", inputs=[], attrs={})
    return CpuGraph(symbol_from(graph), joined)


def _is_plain(norm: Node, source: Node) -> bool:
    """Whether a BatchNorm has its usual options, and follows a convolution over two axes."""
    usual = {"axis": "1", "use_global_stats": "False", "fix_gamma": "False"}
    planar = source["op"] == "Convolution" and source["attrs"].get("layout") == "NCHW"
    return planar and norm.get("attrs", {}).items() >= usual.items()
