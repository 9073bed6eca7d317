"""A fixed suite of operators. Its shapes never change, so that any two releases compare."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ocrzoo._mxnet import autograd, nd
from ocrzoo.bench.job import Case
from ocrzoo.bench.targets import Target
from ocrzoo.bench.workloads import Slice, Workload

_LEAST_SECONDS = 0.004  # for each operator in a slice
_IMAGES, _TABLE = (32, 32, 16, 40), (70_000, 64)


class Entry(NamedTuple):
    call: Callable[..., Any]  # from the learned arrays, then the fixed ones
    learned: list[tuple[int, ...]]
    fixed: tuple[np.ndarray, ...] = ()
    sparse: bool = False


def _embedding(sparse: bool) -> Entry:
    def look_up(table: Any, rows: Any) -> Any:
        return nd.Embedding(rows, table, *_TABLE, sparse_grad=sparse)

    return Entry(look_up, [_TABLE], (np.arange(1024) * 61 % _TABLE[0],), sparse)


SUITE = {
    "Convolution": Entry(
        lambda x, w: nd.Convolution(x, w, kernel=(3, 3), pad=(1, 1), num_filter=32, no_bias=True),
        [_IMAGES, (32, 32, 3, 3)],
    ),
    "BatchNorm": Entry(
        lambda *arrays: nd.BatchNorm(*arrays, fix_gamma=False),
        [_IMAGES, (32,), (32,)],
        (np.zeros(32), np.ones(32)),
    ),
    "Pooling": Entry(lambda x: nd.Pooling(x, (2, 2), "max", stride=(2, 2)), [_IMAGES]),
    "FullyConnected": Entry(
        lambda x, w, b: nd.FullyConnected(x, w, b, num_hidden=512), [(256, 512), (512, 512), (512,)]
    ),
    "Dropout": Entry(lambda x: nd.Dropout(x, p=0.5), [(256, 1024)]),
    "RNN": Entry(
        lambda *arrays: nd.RNN(*arrays, mode="lstm", state_size=64, num_layers=1),
        [(40, 32, 64), (4 * 64 * (64 + 64 + 2),)],
        (np.zeros((1, 32, 64)), np.zeros((1, 32, 64))),
    ),
    "dot": Entry(nd.dot, [(512, 512), (512, 512)]),
    "batch_dot": Entry(nd.batch_dot, [(32, 64, 64), (32, 64, 64)]),
    "broadcast_add": Entry(nd.broadcast_add, [_IMAGES, (1, 32, 1, 1)]),
    "broadcast_mul": Entry(nd.broadcast_mul, [(256, 1024), (256, 1)]),
    "log_softmax": Entry(nd.log_softmax, [(1280, 100)]),
    "CTCLoss": Entry(
        lambda x, labels: nd.CTCLoss(x, labels, blank_label="last"),
        [(40, 32, 37)],
        (np.arange(32 * 8).reshape(32, 8) % 36,),
    ),
    "Embedding sparse": _embedding(True),
    "Embedding dense": _embedding(False),
}


def suite_workload(target: Target, case: Case) -> Workload:
    context = target.contexts(1)[0]
    passes = {name: _prepare(entry, context) for name, entry in SUITE.items()}
    for both in passes.values():
        both(), both()
    while True:
        found: Slice = {}
        for name, both in passes.items():
            timings = [both()]
            while np.sum(timings) < _LEAST_SECONDS:
                timings.append(both())
            facts = {"part": "suite", "shapes": [[list(shape) for shape in SUITE[name].learned]]}
            for way, seconds in zip(("forward", "backward"), np.median(timings, 0), strict=True):
                found[f"suite/{name} {way}"] = {"seconds": float(seconds), **facts}
        yield found


def _prepare(entry: Entry, context: Any) -> Callable[[], tuple[float, float]]:
    rng = np.random.default_rng(0)
    learned = [nd.array(0.1 * rng.standard_normal(shape), context) for shape in entry.learned]
    for array in learned:
        array.attach_grad(stype="row_sparse" if entry.sparse else None)
    arrays = [*learned, *(nd.array(array, context) for array in entry.fixed)]
    head = nd.ones_like(entry.call(*arrays))

    def both() -> tuple[float, float]:
        nd.waitall()
        started = time.perf_counter()
        with autograd.record():
            out = entry.call(*arrays)
        nd.waitall()
        middle = time.perf_counter()
        out.backward(head)
        nd.waitall()
        return middle - started, time.perf_counter() - middle

    return both
