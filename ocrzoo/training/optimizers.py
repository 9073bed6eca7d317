"""The mathematics of the optimizers, for the arrays of NumPy and the tensors of PyTorch alike.

Their steps and their states are those of MXNet's optimizers of the same names.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ocrzoo.settings import Settings

Numbers: TypeAlias = Any  # a NumPy array or a tensor

BETA2 = 0.99  # runs are a few thousand steps long; 0.999 would remember the whole of one
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # the polynomial that moves singular values towards 1
DIRECTION_SIZE = 0.3  # the root mean square of a step of Muon, as about that of AdamW


class Optimizer(NamedTuple):
    """A rule with its settings, and without any state. It is plain data, which servers can get.

    Attributes:
        name: With "muon", `update` is AdamW's, for the arrays that are no hidden matrices.
        lr: The peak learning rate.
        momentum: Or Adam's beta1.
        wd: The weight decay. AdamW and Muon apply it in `decay`, and the others in `update`.
        rescale: The factor of every gradient.
        clip: The bound on each value of a gradient.
        damping: What AdaGrad adds to its sum of squares.
    """

    name: str
    lr: float
    momentum: float = 0.0
    wd: float = 0.0
    rescale: float = 1.0
    clip: float | None = None
    damping: float = 1e-7

    @classmethod
    def of(cls, settings: Settings) -> Optimizer:
        # CTC's first gradients are huge, and these two take them at face value.
        clip = 1.0 if settings.optimizer in ("sgd", "nag") else None
        return cls(settings.optimizer, settings.lr, settings.momentum, settings.wd, clip=clip)

    def state_shapes(self, shape: tuple[int, ...]) -> list[tuple[int, ...]]:
        """Of the arrays that `update` keeps for weights of this shape. They begin as zeros."""
        if self.name == "groupadagrad":
            return [(shape[0], 1)]
        if self.name in ("sgd", "nag"):
            return [shape] if self.momentum else []
        return [shape] if self.name in ("rmsprop", "adagrad") else [shape, shape]

    def decay(self, matrices: Numbers, lr: float) -> None:
        """The decoupled weight decay, which leaves out biases and scales."""
        if self.wd and self.name in ("adamw", "muon"):
            matrices *= 1 - lr * self.wd

    def update(
        self, weight: Numbers, grad: Numbers, state: Sequence[Numbers], lr: float, step: int
    ) -> None:
        """Change the weights and their state in place. `step` counts from 1."""
        if self.rescale != 1:
            grad = grad * self.rescale
        if self.clip:
            grad = grad.clip(-self.clip, self.clip)
        if self.wd and self.name == "adagrad":
            weight *= 1 - lr * self.wd
        elif self.wd and self.name not in ("adamw", "muon"):
            grad = grad + self.wd * weight
        if self.name in ("sgd", "nag"):
            self._descend(weight, grad * -lr, *state)
        elif self.name in ("adagrad", "groupadagrad"):
            (history,), squares = state, grad * grad
            history += squares if self.name == "adagrad" else squares.mean(1)[:, None]
            _add(weight, -lr, grad / (history + self.damping) ** 0.5)
        elif self.name == "rmsprop":
            _approach(state[0], 0.1, grad * grad)
            _add(weight, -lr, grad / (state[0] + 1e-8) ** 0.5)
        else:
            mean, variance = state
            _approach(mean, 1 - self.momentum, grad)
            _approach(variance, 1 - BETA2, grad * grad)
            correction = math.sqrt(1 - BETA2**step) / (1 - self.momentum**step)
            _add(weight, -lr * correction, mean / (variance**0.5 + 1e-8))

    def update_matrices(
        self, weight: Numbers, grad: Numbers, momentum: Numbers, lr: float, stack: MatrixStack
    ) -> None:
        """Muon: orthogonalised momentum, for the flat arrays that hold a stack of matrices.

        A gradient is dominated by a few directions. Making its singular values about equal lets the
        others learn too, which on these networks saves more steps than the extra products cost.
        `grad` is overwritten.
        """
        momentum *= self.momentum
        momentum += grad
        _add(grad, self.momentum, momentum)
        x = grad[stack.places]
        x *= ((x * x).sum((1, 2))[:, None, None] + 1e-20) ** -0.5
        linear, cubic, quintic = NEWTON_SCHULZ
        for _ in range(3):
            gram = _product(x, x.swapaxes(1, 2))
            x = _add_product(linear, x, 1, _add_product(cubic, gram, quintic, gram, gram), x)
        grad[stack.places] = x * stack.scales
        _add(weight, -lr * DIRECTION_SIZE, grad)

    def _descend(self, weight: Numbers, move: Numbers, velocity: Numbers = None) -> None:
        if velocity is not None:
            velocity *= self.momentum
            velocity += move
            move = velocity if self.name == "sgd" else move + self.momentum * velocity
        weight += move


class MatrixStack(NamedTuple):
    """Matrices that Muon updates by the same few products. Zeros fill up the smaller ones.

    Attributes:
        places: Of shape (matrices, rows, columns), with no more rows than columns: where each
            number is in a flat array. The filling is taken from a place that holds zero.
        scales: Of shape (matrices, 1, 1): the root of each matrix's longer side.
    """

    places: Numbers
    scales: Numbers


# For a tensor, each of these is a single kernel.


def _add(array: Numbers, factor: float, other: Numbers) -> None:
    if isinstance(array, np.ndarray):
        array += factor * other
    else:
        array.add_(other, alpha=factor)


def _approach(array: Numbers, share: float, target: Numbers) -> None:
    if isinstance(array, np.ndarray):
        array += share * (target - array)
    else:
        array.lerp_(target, share)


def _product(a: Numbers, b: Numbers) -> Numbers:
    return a @ b if isinstance(a, np.ndarray) else a.bmm(b)


def _add_product(beta: float, c: Numbers, alpha: float, a: Numbers, b: Numbers) -> Numbers:
    if isinstance(c, np.ndarray):
        return beta * c + (a if alpha == 1 else alpha * a) @ b
    return c.baddbmm(a, b, beta=beta, alpha=alpha)
