"""A fixed suite of operators. Its shapes never change, so that any two releases compare."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.backend.mxnet import autograd, mx, nd
from ocrzoo.backend.mxnet.symbols import json_of
from ocrzoo.bench.job import Case
from ocrzoo.bench.targets import Target
from ocrzoo.bench.workloads import Slice, Workload

_LEAST_SECONDS = 0.004  # for each operator in a slice
_IMAGES, _TABLE = (32, 32, 16, 40), (70_000, 64)


class OperatorCase(NamedTuple):
    call: Callable[..., Any]  # from `F`, the learned arrays, then the fixed ones
    learned: list[tuple[int, ...]]
    fixed: tuple[np.ndarray, ...] = ()
    sparse: bool = False


def _embedding(sparse: bool) -> OperatorCase:
    def look_up(F: Any, table: Any, rows: Any) -> Any:
        return F.Embedding(rows, table, *_TABLE, sparse_grad=sparse)

    return OperatorCase(look_up, [_TABLE], (np.arange(1024) * 61 % _TABLE[0],), sparse)


SUITE = {
    "Convolution": OperatorCase(
        lambda F, x, w: F.Convolution(x, w, kernel=(3, 3), pad=(1, 1), num_filter=32, no_bias=True),
        [_IMAGES, (32, 32, 3, 3)],
    ),
    "BatchNorm": OperatorCase(
        lambda F, *arrays: F.BatchNorm(*arrays, fix_gamma=False),
        [_IMAGES, (32,), (32,)],
        (np.zeros(32), np.ones(32)),
    ),
    "Pooling": OperatorCase(
        lambda F, x: F.Pooling(x, kernel=(2, 2), pool_type="max", stride=(2, 2)), [_IMAGES]
    ),
    "FullyConnected": OperatorCase(
        lambda F, x, w, b: F.FullyConnected(x, w, b, num_hidden=512),
        [(256, 512), (512, 512), (512,)],
    ),
    "Dropout": OperatorCase(lambda F, x: F.Dropout(x, p=0.5), [(256, 1024)]),
    "RNN": OperatorCase(
        lambda F, *arrays: F.RNN(*arrays, mode="lstm", state_size=64, num_layers=1),
        [(40, 32, 64), (4 * 64 * (64 + 64 + 2),)],
        (np.zeros((1, 32, 64)), np.zeros((1, 32, 64))),
    ),
    "dot": OperatorCase(lambda F, a, b: F.dot(a, b), [(512, 512), (512, 512)]),
    "batch_dot": OperatorCase(lambda F, a, b: F.batch_dot(a, b), [(32, 64, 64), (32, 64, 64)]),
    "broadcast_add": OperatorCase(lambda F, a, b: F.broadcast_add(a, b), [_IMAGES, (1, 32, 1, 1)]),
    "broadcast_mul": OperatorCase(lambda F, a, b: F.broadcast_mul(a, b), [(256, 1024), (256, 1)]),
    "log_softmax": OperatorCase(lambda F, x: F.log_softmax(x), [(1280, 100)]),
    "CTCLoss": OperatorCase(
        lambda F, x, labels: F.CTCLoss(x, labels, blank_label="last"),
        [(40, 32, 37)],
        (np.arange(32 * 8).reshape(32, 8) % 36,),
    ),
    "Embedding sparse": _embedding(True),
    "Embedding dense": _embedding(False),
}


def suite_workload(target: Target, case: Case) -> Workload:
    context = target.contexts(1)[0]
    if target.backend == "torch":  # it has sparse gradients only for the tables of mf
        passes = {name: _on_torch(one, context) for name, one in SUITE.items() if not one.sparse}
    else:
        passes = {name: _on_mxnet(one, context) for name, one in SUITE.items()}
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


def _on_mxnet(entry: OperatorCase, context: Any) -> Callable[[], tuple[float, float]]:
    learned = [nd.array(array, context) for array in _random(entry)]
    for array in learned:
        array.attach_grad(stype="row_sparse" if entry.sparse else None)
    arrays = [*learned, *(nd.array(array, context) for array in entry.fixed)]
    head = nd.ones_like(entry.call(nd, *arrays))

    def forward() -> Any:
        with autograd.record():
            return entry.call(nd, *arrays)

    return partial(_both, forward, lambda out: out.backward(head), nd.waitall)


def _on_torch(entry: OperatorCase, context: Any) -> Callable[[], tuple[float, float]]:
    import torch

    from ocrzoo.backend.pytorch.device import as_tensor, full_precision, open_device
    from ocrzoo.backend.pytorch.graph import TorchGraph
    from ocrzoo.backend.pytorch.operators import Pass

    given = {f"input{n}": as_tensor(one) for n, one in enumerate((*_random(entry), *entry.fixed))}
    graph = TorchGraph(json_of(entry.call(mx.sym, *map(mx.sym.var, given))))
    device = open_device(context)
    arrays = {
        n: one if n in graph.on_host else one.to(device.torch_device) for n, one in given.items()
    }
    learned = [array.requires_grad_() for array in list(arrays.values())[: len(entry.learned)]]

    def forward() -> Any:
        with full_precision:
            return graph(arrays, Pass(device, training=True))[0]

    def backward(out: Any) -> None:
        with full_precision:
            torch.autograd.grad(out, learned, head)

    head = torch.ones_like(forward())
    return partial(_both, forward, backward, device.wait)


def _random(entry: OperatorCase) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [0.1 * rng.standard_normal(shape) for shape in entry.learned]


def _both(
    forward: Callable[[], Any], backward: Callable[[Any], None], wait: Callable[[], None]
) -> tuple[float, float]:
    """The seconds of a forward pass, and those of its backward pass."""
    wait()
    started = time.perf_counter()
    out = forward()
    wait()
    middle = time.perf_counter()
    backward(out)
    wait()
    return middle - started, time.perf_counter() - middle
