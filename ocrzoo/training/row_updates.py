"""Updating some rows of a table on the host."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ocrzoo.training.optimizers import Optimizer


def sum_by_row(ids: np.ndarray, grads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ids of a batch in their order, and the sum of each one's gradients."""
    distinct, places = np.unique(ids, return_inverse=True)
    samples = np.arange(len(ids) + 1)
    chosen = sparse.csc_array((np.ones(len(ids), "f4"), places, samples), (len(distinct), len(ids)))
    return distinct, chosen @ grads


def update_rows(
    optimizer: Optimizer,
    dense: bool,
    table: np.ndarray,
    ids: np.ndarray,
    grads: np.ndarray,
    state: Sequence[np.ndarray],
    lr: float,
    step: int,
) -> None:
    """`ids` are distinct. With `dense`, all other rows are updated too, by a gradient of zero."""
    if dense:
        whole = np.zeros_like(table)
        whole[ids] = grads
        optimizer.update(table, whole, state, lr, step)
        return
    rows, *own_state = parts = [array[ids] for array in (table, *state)]
    optimizer.update(rows, grads, own_state, lr, step)
    for array, part in zip((table, *state), parts, strict=True):
        array[ids] = part
