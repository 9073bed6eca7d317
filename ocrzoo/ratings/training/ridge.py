"""Ridge regression from sparse features to many targets at once, by conjugate gradients."""

import numpy as np
from scipy.sparse import csr_matrix

_MOST_STEPS, _TOLERANCE = 40, 1e-5  # the second is a share of the first squared residual
_TARGETS_AT_ONCE = 32


def ridge_predictions(
    features: csr_matrix,
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    others: csr_matrix,
) -> np.ndarray:
    """The targets of the rows of `others`. The intercept has no penalty."""
    weights = (weights / weights.mean()).astype(np.float32)[:, None]
    transposed = features.T.tocsr()
    diagonal = transposed.power(2) @ weights + np.float32(penalty)

    def mean(rows: np.ndarray) -> np.ndarray:
        return np.asarray(weights.T @ rows / len(rows))

    def gradient(rows: np.ndarray) -> np.ndarray:
        return np.asarray(transposed @ (weights * (rows - mean(rows))))

    predictions = np.empty((others.shape[0], targets.shape[1]), np.float32)
    for start in range(0, targets.shape[1], _TARGETS_AT_ONCE):
        part = np.s_[:, start : start + _TARGETS_AT_ONCE]
        residual = gradient(targets[part])
        solution, direction = np.zeros_like(residual), residual / diagonal
        first = length = np.vdot(residual, direction)
        for _ in range(_MOST_STEPS):
            if length <= _TOLERANCE * first:
                break
            product = gradient(features @ direction) + np.float32(penalty) * direction
            step = length / np.vdot(direction, product)
            solution += step * direction
            residual -= step * product
            before, length = length, np.vdot(residual, scaled := residual / diagonal)
            direction = scaled + length / before * direction
        predictions[part] = others @ solution + mean(targets[part] - features @ solution)
    return predictions
