"""What MXNet's optimizers do, on PyTorch's tensors.

The settings and the layout of the state are read from MXNet's own optimizer, so a checkpoint of
either back end resumes on the other.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from ocrzoo.training.learners.optimizers import BETA2, DIRECTION_SIZE, NEWTON_SCHULZ, AdamW

Tensors = Sequence[Tensor]


def update(
    optimizer: Any, step: int, weights: Tensors, grads: Tensors, states: Sequence[Tensors]
) -> None:
    """Change the weights and their states as `optimizer` would in this step, counted from 1."""
    if not isinstance(optimizer, AdamW):
        rule = _RULES[type(optimizer).__name__]
        for weight, grad, state in zip(weights, grads, states, strict=True):
            grad = grad * optimizer.rescale_grad
            if optimizer.clip_gradient:
                grad.clamp_(-optimizer.clip_gradient, optimizer.clip_gradient)
            rule(optimizer, step, weight, grad, *state)
        return
    rows = list(zip(weights, grads, states, strict=True))
    matrices = [weight for weight in weights if weight.ndim > 1]
    if matrices and optimizer.wd:
        torch._foreach_mul_(matrices, 1 - optimizer.lr * optimizer.wd)
    for slots, rule in ((2, _adamw), (1, _muon)):
        chosen = [(weight, grad, *state) for weight, grad, state in rows if len(state) == slots]
        if chosen:
            rule(optimizer, step, *zip(*chosen, strict=True))


def _correction(beta1: float, beta2: float, step: int) -> float:
    return math.sqrt(1 - beta2**step) / (1 - beta1**step)


def _adamw(
    optimizer: AdamW, step: int, weights: Tensors, grads: Tensors, means: Tensors, squares: Tensors
) -> None:
    """Each `_foreach` function is one kernel for all arrays on a GPU."""
    torch._foreach_lerp_(means, grads, 1 - optimizer.beta1)
    torch._foreach_mul_(squares, BETA2)
    torch._foreach_addcmul_(squares, grads, grads, 1 - BETA2)
    roots = torch._foreach_sqrt(squares)
    torch._foreach_add_(roots, 1e-8)
    rate = optimizer.lr * _correction(optimizer.beta1, BETA2, step)
    torch._foreach_addcdiv_(weights, means, roots, -rate)


def _muon(optimizer: AdamW, step: int, weights: Tensors, grads: Tensors, momenta: Tensors) -> None:
    torch._foreach_mul_(momenta, optimizer.beta1)
    torch._foreach_add_(momenta, grads)
    directions = torch._foreach_add(grads, momenta, alpha=optimizer.beta1)
    norms = torch._foreach_norm(directions)
    torch._foreach_add_(norms, 1e-10)
    linear, cubic, quintic = NEWTON_SCHULZ
    for weight, direction, norm in zip(weights, directions, norms, strict=True):
        x = direction.reshape(len(weight), -1) / norm
        tall = x.shape[0] > x.shape[1]
        for _ in range(3):
            gram = x.T @ x if tall else x @ x.T
            mix = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
            x = torch.addmm(x, *((x, mix) if tall else (mix, x)), beta=linear)
        size = DIRECTION_SIZE * math.sqrt(max(x.shape))
        weight.add_(x.view_as(weight), alpha=-optimizer.lr * size)


def _sgd(optimizer: Any, step: int, weight: Tensor, grad: Tensor, *momentum: Tensor) -> None:
    move = grad.add_(weight, alpha=optimizer.wd).mul_(-optimizer.lr)
    weight += momentum[0].mul_(optimizer.momentum).add_(move) if momentum else move


def _nesterov(optimizer: Any, step: int, weight: Tensor, grad: Tensor, *momentum: Tensor) -> None:
    move = grad.add_(weight, alpha=optimizer.wd).mul_(-optimizer.lr)
    weight += move
    if momentum:
        weight.add_(momentum[0].mul_(optimizer.momentum).add_(move), alpha=optimizer.momentum)


def _adam(
    optimizer: Any, step: int, weight: Tensor, grad: Tensor, mean: Tensor, squares: Tensor
) -> None:
    grad.add_(weight, alpha=optimizer.wd)
    mean.lerp_(grad, 1 - optimizer.beta1)
    squares.lerp_(grad.square(), 1 - optimizer.beta2)
    rate = optimizer.lr * _correction(optimizer.beta1, optimizer.beta2, step)
    weight.addcdiv_(mean, squares.sqrt() + optimizer.epsilon, value=-rate)


def _rmsprop(optimizer: Any, step: int, weight: Tensor, grad: Tensor, squares: Tensor) -> None:
    grad.add_(weight, alpha=optimizer.wd)
    squares.lerp_(grad.square(), 1 - optimizer.gamma1)
    weight.addcdiv_(grad, (squares + optimizer.epsilon).sqrt(), value=-optimizer.lr)


def _adagrad(optimizer: Any, step: int, weight: Tensor, grad: Tensor, history: Tensor) -> None:
    history.addcmul_(grad, grad)
    weight *= 1 - optimizer.lr * optimizer.wd
    weight.addcdiv_(grad, (history + optimizer.float_stable_eps).sqrt(), value=-optimizer.lr)


def _group_adagrad(
    optimizer: Any, step: int, weight: Tensor, grad: Tensor, history: Tensor
) -> None:
    history += grad.square().mean(dim=1, keepdim=True)
    weight.addcdiv_(grad, (history + optimizer.float_stable_eps).sqrt(), value=-optimizer.lr)


# By the names of MXNet's classes. A rule may overwrite its gradient.
_RULES: dict[str, Callable[..., None]] = {
    "SGD": _sgd,
    "NAG": _nesterov,
    "Adam": _adam,
    "RMSProp": _rmsprop,
    "AdaGrad": _adagrad,
    "GroupAdaGrad": _group_adagrad,
}
