"""A symbol as a list of nodes that Python can read and edit, and the way back."""

import json
from collections import Counter
from typing import Any

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.types import Network, Symbol

Nodes = dict[str, Any]  # a symbol's JSON: its `nodes`, each after its inputs, and its `heads`

_RANDOM_OPERATORS = ("Dropout", "_random", "_sample", "_shuffle")


def json_of(symbol: Symbol) -> str:
    """Plain `symbol.tojson()` leaks a copy of the graph, which it makes to remove casts."""
    return str(symbol.tojson(remove_amp_cast=False))


def nodes_of(symbol: Symbol) -> Nodes:
    return dict(json.loads(json_of(symbol)))


def symbol_from(graph: Nodes) -> Symbol:
    """The nodes that nothing reads are dropped."""
    variables = [number for number, node in enumerate(graph["nodes"]) if node["op"] == "null"]
    content = {**graph, "arg_nodes": variables}
    content.pop("node_row_ptr", None)
    return mx.sym.load_json(json.dumps(content))


def count_readers(graph: Nodes) -> Counter[int]:
    """How many inputs each node is, by its number."""
    return Counter(edge[0] for node in graph["nodes"] for edge in node["inputs"])


def is_random(net: Network) -> bool:
    """Whether the block draws random numbers in training, as Dropout does."""
    nodes = nodes_of(net(mx.sym.var("data")))["nodes"]
    dropping = (node["op"] == "RNN" and float(node["attrs"].get("p", 0)) > 0 for node in nodes)
    return any(dropping) or any(node["op"].startswith(_RANDOM_OPERATORS) for node in nodes)
