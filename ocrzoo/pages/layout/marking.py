"""Running page_layout_print, which marks the blocks of a page and their kinds."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse, special
from scipy.sparse import csgraph

from ocrzoo.backend.onnx import Runner, onnx_runner
from ocrzoo.pages.layout.graph import ABOVE, BELOW, RIGHT, Nodes, as_graph
from ocrzoo.pages.page import KINDS, MARGINS, Kind

_WEIGHTS = Path(__file__).with_name("page_layout_print.onnx")
_SURE_LINK = 2.0  # the logit that a link needs if only one of its nodes has the other as neighbour
_SPACE = 0.9  # line heights: a reading that is closer to a PDF's own words is a part of their line
_LINES_OF_CODE, _PROPORTIONAL = 3, 0.3  # fewer lines are code only in a monospaced font
_SURE_MARGIN = 0.7  # a block that Markdown leaves out must be so likely a header or a footer
_TOUCHING, _PHRASE = 0.6, 12  # line heights from the text; characters, as no page's number has
_IS_MARGIN = np.isin(KINDS, MARGINS)


class Marked(NamedTuple):
    kind: Kind
    members: list[int]  # the numbers of its nodes


@functools.cache
def _network() -> Runner:
    return onnx_runner(_WEIGHTS)


def mark_blocks(nodes: Nodes, right_to_left: bool = False) -> list[Marked]:
    """Each node is in one block. A page that runs from the right is seen in a mirror."""
    if right_to_left:
        boxes = nodes.boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + np.tile((nodes.ink.shape[1], 0), 2)
        nodes = nodes._replace(boxes=boxes, ink=nodes.ink[:, ::-1])
    features, neighbours = as_graph(nodes)
    logits = _network()({"features": features, "neighbours": neighbours})
    kinds, links = special.softmax(logits[:, : len(KINDS)], axis=1), logits[:, len(KINDS) :]
    own, back = np.arange(len(links))[:, None], (neighbours, np.arange(4) ^ 1)
    is_linked = np.where(neighbours[back] == own, links + links[back] > 0, links > _SURE_LINK)
    gaps = nodes.boxes[neighbours[:, RIGHT], 0] - nodes.boxes[:, 2]
    heights, _, fonts, spreads, _ = nodes.styles.T
    is_mixed = (fonts > 0) != (fonts[neighbours[:, RIGHT]] > 0)
    is_linked[:, RIGHT] |= is_mixed & (np.abs(gaps) < _SPACE * heights)
    pairs = is_linked.nonzero()[0], neighbours[is_linked]
    graph = sparse.coo_array((np.ones(len(pairs[0])), pairs), (len(links),) * 2)
    count, blocks = csgraph.connected_components(graph, directed=False)
    is_short = np.bincount(blocks)[blocks] < _LINES_OF_CODE
    kinds[is_short & (spreads > _PROPORTIONAL), KINDS.index("code")] = 0
    votes = np.zeros((count, len(KINDS)))
    np.add.at(votes, blocks, kinds * np.sqrt([[len(text)] for text in nodes.texts]))
    is_margin = votes[:, _IS_MARGIN].sum(axis=1) > _SURE_MARGIN * votes.sum(axis=1)
    is_margin &= not is_margin.all()  # a page's only text is no running head
    is_margin[blocks[_touches_the_text(nodes, neighbours, is_margin[blocks])]] = False
    is_head = votes[:, KINDS.index("header")] > votes[:, KINDS.index("footer")]
    is_head[blocks[~is_margin[blocks[neighbours[:, RIGHT]]]]] = False  # as the numbers of lines
    first_end = nodes.boxes[~is_margin[blocks], 3].min()
    is_margin[blocks[is_head[blocks] & (nodes.boxes[:, 1] > first_end)]] = False  # it is too low
    chosen = (votes * (is_margin[:, None] == _IS_MARGIN)).argmax(axis=1)
    marked = [Marked(KINDS[kind], []) for kind in chosen.tolist()]
    for node, block in enumerate(blocks.tolist()):
        marked[block].members.append(node)
    return marked


def _touches_the_text(nodes: Nodes, neighbours: np.ndarray, is_margin: np.ndarray) -> np.ndarray:
    """Whether each node is a phrase that stands as close to the running text as its next line."""
    others, (_, tops, _, bottoms) = neighbours[:, [ABOVE, BELOW]].T, nodes.boxes.T
    gaps = np.maximum(tops[others] - bottoms, tops - bottoms[others])
    is_close = (~is_margin[others] & (gaps < _TOUCHING * nodes.styles[:, 0])).any(axis=0)
    return np.asarray(is_close & [len(text) > _PHRASE for text in nodes.texts])
