"""Train page_layout_print on the pages of gather_layout_data.py, and write its ONNX file.

python scripts/train_layout.py runs/layout ocrzoo/pages/layout/page_layout_print.onnx

The first two files of pages validate.
"""

import argparse
import os
import pickle
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
from layout_data.varying import varied

from ocrzoo.backend.mxnet import gluon, mx, nd
from ocrzoo.backend.mxnet.graph import trace
from ocrzoo.backend.mxnet.weights import draw_weights, set_weights
from ocrzoo.export.formats import onnx_files
from ocrzoo.models.page_layout import PageLayoutNet
from ocrzoo.pages.layout.graph import as_graph
from ocrzoo.pages.page import KINDS
from ocrzoo.store.folder import ONNX
from ocrzoo.store.spec import Signature
from ocrzoo.training.learners.choice import network_learner
from ocrzoo.training.optimizers import Optimizer

_NODES = 1024  # of a batch
_MOST_NODES = 700  # of a page
_LR, _DECAY = 0.003, 0.7
_SIDES, _KINDS = 4, len(KINDS)


def rows_of(page):
    """For each node: its features and neighbours, and its kind, links and their weights."""
    features, neighbours = as_graph(page.nodes)
    blocks, is_known = page.blocks, page.blocks > 0
    kinds = np.array([KINDS.index(page.kinds[block] or "text") for block in blocks])
    links = blocks[neighbours] == blocks[:, None]
    # The cells of a large table are many and easy, and a lone heading counts as much as a row.
    weights = is_known * np.bincount(blocks)[blocks] ** -0.4
    has_link = is_known[neighbours] & (neighbours != np.arange(len(blocks))[:, None])
    truth = np.column_stack([kinds, weights, links, has_link * weights[:, None]])
    return np.hstack([neighbours, features]).astype("f4"), truth.astype("f4")


def batches(pages, rng):
    """Whole pages, as one graph that is padded to `_NODES`."""
    waiting, count = [], 0
    for number in rng.permutation(len(pages)):
        inputs, truth = rows_of(varied(pages[number], rng))
        if count + len(inputs) > _NODES:
            parts = map(np.concatenate, zip(*waiting, strict=True))
            yield [np.pad(part, ((0, _NODES - count), (0, 0))) for part in parts]
            waiting, count = [], 0
        inputs[:, :_SIDES] += count
        waiting.append((inputs, truth))
        count += len(inputs)


class OneInput(gluon.HybridBlock):
    """A learner feeds one array, so the neighbours come before the features."""

    def __init__(self, features):
        super().__init__()
        with self.name_scope():
            self.net = PageLayoutNet(features, _KINDS)

    def hybrid_forward(self, F, rows):
        return self.net(F.slice_axis(rows, 1, _SIDES, None), F.slice_axis(rows, 1, 0, _SIDES))


def loss(F, net, rows, truth):
    output = net(rows)
    kind, weight, links, link_weights = (
        F.slice_axis(truth, 1, *ends) for ends in ((0, 1), (1, 2), (2, 6), (6, 10))
    )
    logits = F.slice_axis(output, 1, _KINDS, None)
    of_links = (F.Activation(logits, "softrelu") - logits * links) * link_weights
    of_kinds = -F.pick(F.log_softmax(F.slice_axis(output, 1, 0, _KINDS)), kind, keepdims=True)
    return F.sum(of_kinds * weight, axis=1) + F.sum(of_links, axis=1)


def scores(net, validation):
    """The F1 of each kind, and the share of wrong links."""
    output = np.concatenate([net(nd.array(rows)).asnumpy() for rows, _ in validation])
    truth = np.concatenate([truth for _, truth in validation])
    found, true = (one[truth[:, 1] > 0] for one in (output[:, :_KINDS].argmax(1), truth[:, 0]))
    each = {
        kind: 2 * np.sum((found == n) & (true == n)) / (np.sum(found == n) + np.sum(true == n))
        for n, kind in enumerate(KINDS)
    }
    wrong = ((output[:, _KINDS:] > 0) != truth[:, 2:6])[truth[:, 6:] > 0].mean()
    return ", ".join(f"{name} {value:.3f}" for name, value in (each | {"links": wrong}).items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--epochs", type=int, default=8)
    args, rng = parser.parse_args(), np.random.default_rng(0)
    files = [pickle.loads(path.read_bytes()) for path in sorted(args.pages.glob("*.pickle"))]
    held, pages = (
        [page for file in some for page in file if len(page.blocks) <= _MOST_NODES]
        for some in (files[:2], files[2:])
    )
    validation = list(batches(held, rng))
    features = validation[0][0].shape[1] - _SIDES
    net = OneInput(features)
    weights = draw_weights(net, rng)
    weights |= {name: weights[name] / 3 for name in weights if name.startswith("net.rounds")}
    optimizer = Optimizer("muon", _LR, 0.9, 0.05)
    learner = network_learner(lambda: OneInput(features), weights, loss, optimizer, [mx.cpu()])
    for epoch in range(args.epochs):
        own = list(batches(pages, rng))
        for number, batch in enumerate(own):
            done = (epoch + number / len(own)) / args.epochs
            learner.step(batch, min(1, 0.02 + 50 * done, (1 - done) / _DECAY))
        set_weights(net, learner.weights(), [mx.cpu()])
        print(f"epoch {epoch + 1}: {scores(net, validation)}", flush=True)
    inputs = {"features": ("nodes", features), "neighbours": ("nodes", _SIDES)}
    signature = Signature(inputs, np.float32, ("nodes", _KINDS + _SIDES))
    graph = trace(net.net, inputs, lambda F, output: F.identity(output, name="logits"))
    onnx_files(graph, signature)[ONNX](args.out)


if __name__ == "__main__":
    main()
