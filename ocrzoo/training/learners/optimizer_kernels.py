"""The steps of `optimizers.AdamW` and `Muon` on a CPU's memory, without MXNet's many operators."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ocrzoo.training.learners.optimizers import BETA2, DIRECTION_SIZE, NEWTON_SCHULZ, AdamW

_before = set(os.environ)
from threadpoolctl import ThreadpoolController  # noqa: E402

for _name in os.environ.keys() - _before:  # it sets a variable that only Intel's OpenMP reads
    del os.environ[_name]


def update(optimizer: AdamW, key: int, shape: tuple[int, ...], *arrays: np.ndarray) -> None:
    """Do what `optimizer` would do to an array of weights, its gradient and its state, all flat."""
    optimizer._update_count(key)
    lr, wd, beta = optimizer.learning_rate, optimizer.wd if len(shape) > 1 else 0.0, optimizer.beta1
    if len(arrays) == 3:
        weight, grad, momentum = (array.reshape(shape[0], -1) for array in arrays)
        _muon(weight, grad, momentum, lr, wd, beta)
    else:
        weight, grad, mean, variance = arrays
        _adamw(weight, grad, mean, variance, lr, wd, beta, optimizer.bias_correction(key))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep the BLAS of NumPy and SciPy from starting threads of its own beside ocrzoo's."""
    with ThreadpoolController().select(threading_layer="pthreads").limit(limits=1):
        yield


def _adamw(
    weight: np.ndarray,
    grad: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
    lr: float,
    wd: float,
    beta1: float,
    correction: float,
) -> None:
    mean += (1 - beta1) * (grad - mean)
    variance += (1 - BETA2) * (grad * grad - variance)
    weight *= 1 - lr * wd
    weight -= lr * correction * mean / (np.sqrt(variance) + 1e-8)


def _muon(
    weight: np.ndarray, grad: np.ndarray, momentum: np.ndarray, lr: float, wd: float, beta: float
) -> None:
    momentum *= beta
    momentum += grad
    x = grad + beta * momentum
    x *= 1 / math.sqrt(float(np.vdot(x, x)) + 1e-20)
    is_tall, (linear, cubic, quintic) = len(x) > x.shape[1], NEWTON_SCHULZ
    for _ in range(3):
        gram = x.T @ x if is_tall else x @ x.T
        mix = quintic * (gram @ gram) + cubic * gram
        mix.ravel()[:: len(mix) + 1] += linear
        x = x @ mix if is_tall else mix @ x
    x *= lr * DIRECTION_SIZE * math.sqrt(max(x.shape))
    weight *= 1 - lr * wd
    weight -= x
