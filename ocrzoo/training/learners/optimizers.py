"""MXNet's optimizers by name, and two that update many arrays in one call."""

import math
from collections.abc import Sequence
from typing import Any

from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.training.settings.resolved import Settings

BETA2 = 0.99  # runs are a few thousand steps long; 0.999 would remember the whole of one
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # the polynomial that moves singular values towards 1
DIRECTION_SIZE = 0.3  # the root mean square of a step of Muon, as about that of AdamW


class AdamW(mx.optimizer.Optimizer):
    """Adam with decoupled weight decay, for dense arrays. Biases and scales do not decay.

    One call for each array would cost Python a fifth of a small network's step.
    """

    def __init__(self, beta1: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.beta1 = beta1
        self.aggregate_num = 48  # the operator takes at most 50
        self._scale: Any = None

    def create_state(self, index: int, weight: Any) -> tuple[Any, ...]:
        return nd.zeros_like(weight), nd.zeros_like(weight)

    def bias_correction(self, index: int) -> float:
        step = self._index_update_count[index]
        return float((1 - BETA2**step) ** 0.5 / (1 - self.beta1**step))

    def update_multi_precision(
        self, index: Sequence[int], weight: Sequence[Any], grad: Sequence[Any], state: Sequence[Any]
    ) -> None:
        self._update_count(index)
        if self._scale is None:
            self._scale = nd.full((1,), self.rescale_grad, weight[0].context)
        means, variances = zip(*state, strict=True)
        nd.contrib.multi_adamw_update(
            weight,
            grad,
            means,
            variances,
            self._scale,
            lrs=[self.bias_correction(index[0])] * len(index),
            wds=[self.wd if array.ndim > 1 else 0.0 for array in weight],
            etas=[self.learning_rate] * len(index),
            beta1=self.beta1,
            beta2=BETA2,
            out=list(weight),
        )


class Muon(AdamW):
    """Orthogonalised momentum for the hidden matrices, and AdamW for everything else.

    A gradient is dominated by a few directions. Making its singular values about equal lets the
    others learn too, which on these networks saves more steps than the extra products cost.
    """

    def __init__(self, beta1: float, names: Sequence[str], **kwargs: Any) -> None:
        super().__init__(beta1, **kwargs)
        self._names = names
        self._graphs: dict[tuple[int, ...], Any] = {}

    def create_state(self, index: int, weight: Any) -> tuple[Any, ...]:
        rows = weight.shape[0]
        hidden = min(rows, weight.size // rows) > 16 and not self._names[index].startswith("output")
        return (nd.zeros_like(weight),) if hidden else super().create_state(index, weight)

    def update_multi_precision(
        self, index: Sequence[int], weight: Sequence[Any], grad: Sequence[Any], state: Sequence[Any]
    ) -> None:
        rows = list(zip(index, weight, grad, state, strict=True))
        if others := [row for row in rows if len(row[3]) == 2]:
            super().update_multi_precision(*zip(*others, strict=True))
        if hidden := [row for row in rows if len(row[3]) == 1]:
            keys, weights, grads, states = zip(*hidden, strict=True)
            momenta = [momentum for (momentum,) in states]
            if keys not in self._graphs:
                self._graphs[keys] = self._directions([array.shape for array in weights])
            _descend(momenta, grads, -1.0, self.beta1 - 1)  # momentum * beta + gradient
            directions = self._graphs[keys](*_interleave(grads, momenta))
            directions = directions if len(keys) > 1 else [directions]
            _descend(weights, directions, self.learning_rate, self.wd)

    def _directions(self, shapes: Sequence[tuple[int, ...]]) -> Any:
        """One graph from every gradient and momentum to the directions to move in."""
        outputs = []
        for number, shape in enumerate(shapes):
            ahead = mx.sym.var(f"grad{number}") + mx.sym.var(f"momentum{number}") * self.beta1
            outputs.append(orthogonalise(mx.sym, ahead, shape))
        return nd.CachedOp(mx.sym.Group(outputs), [("static_alloc", True), ("static_shape", True)])


def orthogonalise(F: Any, array: Any, shape: tuple[int, ...]) -> Any:
    """Three Newton-Schulz steps, scaled so that one learning rate serves Muon and AdamW."""
    rows, columns = shape[0], math.prod(shape[1:])
    tall = rows > columns  # then the product with the transpose is smaller from the other side
    x = F.L2Normalization(F.reshape(array, (1, -1)), eps=1e-20)
    x = F.reshape(x, (rows, columns))
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(3):
        gram = F.linalg.syrk(x, transpose=tall)
        mix = F.linalg.gemm(gram, gram, gram, alpha=quintic, beta=cubic)
        x = F.linalg.gemm(*((x, mix) if tall else (mix, x)), x, beta=linear)
    return F.reshape(x, shape) * (DIRECTION_SIZE * math.sqrt(max(rows, columns)))


def _descend(arrays: Sequence[Any], steps: Sequence[Any], lr: float, decay: float) -> None:
    """array -= rate * (step + decay * array), for all of them in one call."""
    count = len(arrays)
    options = {"lrs": [lr] * count, "wds": [decay] * count, "num_weights": count}
    nd.multi_sgd_update(*_interleave(arrays, steps), out=list(arrays), **options)


def _interleave(first: Sequence[Any], second: Sequence[Any]) -> list[Any]:
    return [array for pair in zip(first, second, strict=True) for array in pair]


def make_optimizer(settings: Settings, names: Sequence[str], step: int, **overrides: float) -> Any:
    """The optimizer for arrays with these names, counting its steps from `step`."""
    momentum = settings.momentum
    common = {"learning_rate": settings.lr, "wd": settings.wd, "begin_num_update": step}
    if settings.optimizer == "adamw":
        return AdamW(momentum, **common | overrides)
    if settings.optimizer == "muon":
        return Muon(momentum, names, **common | overrides)
    if settings.optimizer == "adam":
        common |= {"beta1": momentum, "beta2": BETA2}
    elif settings.optimizer in ("sgd", "nag"):
        # CTC's first gradients are huge, and these two take them at face value.
        common |= {"momentum": momentum, "clip_gradient": 1.0}
    return mx.optimizer.create(settings.optimizer, **common | overrides)
