"""The steps of `optimizers.AdamW` and `Muon` on a CPU's memory, in a fourth of the time."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numba import float32
from scipy.linalg import cython_blas  # noqa: F401  # Numba's products run in it

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.training.learners.optimizers import BETA2, DIRECTION_SIZE, NEWTON_SCHULZ, AdamW

_before = set(os.environ)
from threadpoolctl import ThreadpoolController  # noqa: E402

for _name in os.environ.keys() - _before:  # it sets a variable that only Intel's OpenMP reads
    del os.environ[_name]


def update(optimizer: AdamW, key: int, shape: tuple[int, ...], *arrays: np.ndarray) -> None:
    """Do what `optimizer` would do to an array of weights, its gradient and its state, all flat."""
    optimizer._update_count(key)
    rates = optimizer.learning_rate, optimizer.wd if len(shape) > 1 else 0.0, optimizer.beta1
    if len(arrays) == 3:
        _muon(*(array.reshape(shape[0], -1) for array in arrays), *rates)
    else:
        _adamw(*arrays, *rates, optimizer.bias_correction(key))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep the BLAS of NumPy and SciPy from starting threads of its own beside ocrzoo's."""
    with ThreadpoolController().select(threading_layer="pthreads").limit(limits=1):
        yield


@kernel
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
    for i in range(len(weight)):
        mean[i] = float32(beta1) * mean[i] + float32(1 - beta1) * grad[i]
        variance[i] = float32(BETA2) * variance[i] + float32(1 - BETA2) * grad[i] * grad[i]
        move = float32(correction) * mean[i] / (np.sqrt(variance[i]) + float32(1e-8))
        weight[i] -= float32(lr) * (move + float32(wd) * weight[i])


@kernel
def _muon(
    weight: np.ndarray, grad: np.ndarray, momentum: np.ndarray, lr: float, wd: float, beta: float
) -> None:
    rows, columns = weight.shape
    x, squares = np.empty_like(weight), float32(1e-20)
    for i in range(rows):
        for j in range(columns):
            momentum[i, j] = float32(beta) * momentum[i, j] + grad[i, j]
            x[i, j] = grad[i, j] + float32(beta) * momentum[i, j]
            squares += x[i, j] * x[i, j]
    scale = float32(1) / np.sqrt(squares)
    for i in range(rows):
        for j in range(columns):
            x[i, j] *= scale
    linear, cubic, quintic = NEWTON_SCHULZ
    for _ in range(3):
        gram = np.dot(x.T, x) if rows > columns else np.dot(x, x.T)
        mix = np.dot(gram, gram)
        for i in range(len(mix)):
            for j in range(len(mix)):
                mix[i, j] = float32(quintic) * mix[i, j] + float32(cubic) * gram[i, j]
            mix[i, i] += float32(linear)
        x = np.dot(x, mix) if rows > columns else np.dot(mix, x)
    size = float32(DIRECTION_SIZE * math.sqrt(max(rows, columns)))
    for i in range(rows):
        for j in range(columns):
            weight[i, j] -= float32(lr) * (size * x[i, j] + float32(wd) * weight[i, j])
