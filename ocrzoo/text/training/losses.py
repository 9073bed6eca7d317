"""The losses. Each takes images and labels (N, L), padded with -1, and gives a loss of shape (N,).

With `taught`, only that many classes and the blank take part. The others are characters that the
data lack, and the network would otherwise learn never to give them.
"""

import math

import numpy as np

from ocrzoo.backend.numba_kernels import kernel
from ocrzoo.backend.types import Array, Network, Operators

_FLOOR = 1e-290  # no mass is smaller, because arithmetic near zero is very slow
_LEAST_OVERLAP = 1e-250  # of the forward and the backward masses; the floor cannot matter above it


def ctc_loss(
    F: Operators, net: Network, images: Array, labels: Array, taught: int | None = None
) -> Array:
    frames = F.transpose(_first_classes(F, net(images), taught), (1, 0, 2))
    labels = F.cast(labels, "float32")
    # The operator leaves the gradient unwritten if every label is empty. So it gets one more
    # sample, whose label is the first class, and whose loss is dropped.
    extra = -(F.contrib.arange_like(F.slice_axis(labels, 0, 0, 1)) > 0)
    frames = F.concat(frames, F.BlockGrad(F.slice_axis(frames, 1, 0, 1)), dim=1)
    losses = F.CTCLoss(frames, F.concat(labels, extra, dim=0), blank_label="last")
    return F.slice_axis(losses, 0, 0, -1)


def position_loss(
    F: Operators, net: Network, images: Array, labels: Array, taught: int | None = None
) -> Array:
    """Cross-entropy at every position, and the distance of the net's count from the length."""
    logits, labels = _first_classes(F, net(images), taught), F.cast(labels, "float32")
    # Wrapping sends the padding, -1, to the last class: "no character".
    chosen = F.pick(F.log_softmax(logits, axis=2), labels, axis=2, mode="wrap")
    if not hasattr(net, "count"):  # a user's block need not count
        return -F.sum(chosen, axis=1)
    miscount = F.abs(net.count(F, logits) - F.sum(labels >= 0, axis=1))
    return miscount - F.sum(chosen, axis=1)


def _first_classes(F: Operators, logits: Array, count: int | None) -> Array:
    if count is None:
        return logits
    parts = F.slice_axis(logits, 2, 0, count), F.slice_axis(logits, 2, -1, None)
    return F.concat(*parts, dim=2)


def ctc_gradient(
    logits: np.ndarray, labels: np.ndarray, loss_weights: np.ndarray, taught: int | None = None
) -> tuple[float, np.ndarray] | None:
    """The weighted sum of `losses.ctc_loss`, and its gradient with respect to the logits.

    On a CPU it takes a tenth of the time of MXNet's operator, which adds logarithms. This
    multiplies probabilities in float64, and scales every frame to a sum of one. That fails only
    for a long label that the network finds most unlikely.

    `logits` has the shape (N, frames, classes + 1). Gives None if the result would not be exact.
    """
    if taught is not None:
        logits[:, :, taught:-1] = -np.inf
    gradient = np.exp(logits - logits.max(axis=2, keepdims=True))
    # Arrays that a kernel makes itself would double the time to compile it.
    most_states = 2 * labels.shape[1] + 3
    states, work = np.empty(most_states, np.int64), np.empty((3 + 2 * logits.shape[1], most_states))
    loss = _forward_backward(gradient, labels, loss_weights, states, work)
    return (loss, gradient) if loss >= 0 else None


@kernel
def _forward_backward(
    outputs: np.ndarray,
    labels: np.ndarray,
    loss_weights: np.ndarray,
    states: np.ndarray,
    work: np.ndarray,
) -> float:
    """Turn unnormalised probabilities into the gradient, in place. Gives -1 if that fails."""
    count, frames, classes = outputs.shape
    total, skips, mass, backward = 0.0, work[0], work[1], work[2]
    emitted, forward = work[3 : 3 + frames], work[3 + frames :]
    for sample in range(count):
        sample_outputs, length = outputs[sample], 0
        while length < labels.shape[1] and labels[sample, length] >= 0:
            length += 1
        # The states are blank, first character, blank, ..., last character, blank.
        size = 2 * length + 1
        for state in range(size + 2):
            states[state], skips[state], mass[state] = classes - 1, 0.0, 0.0
        for place in range(length):
            states[2 * place + 1] = labels[sample, place]
            skips[2 * place + 1] = place > 0 and labels[sample, place] != labels[sample, place - 1]
        mass[2], loss = 1.0, 0.0  # two empty places lie before the first state
        for frame in range(frames):
            row, scale = sample_outputs[frame], np.float32(0)
            for number in range(classes):
                scale += row[number]
            for number in range(classes):
                row[number] /= scale
            for state in range(size):
                emitted[frame, state] = row[states[state]] + 1e-38
            norm = 0.0
            for state in range(size):
                arriving = mass[state + 2] + mass[state + 1] + mass[state] * skips[state]
                forward[frame, state] = arriving * emitted[frame, state]
                norm += forward[frame, state]
            loss -= math.log(norm)
            for state in range(size):
                mass[state + 2] = forward[frame, state] = max(forward[frame, state] / norm, _FLOOR)
        total += loss_weights[sample] * max(0.0, loss - math.log(mass[size + 1] + mass[size]))

        for state in range(size + 2):  # now the two empty places lie after the last state
            mass[state] = state == size - 1
        for frame in range(frames - 1, -1, -1):
            overlap = norm = 0.0
            for state in range(size):
                backward[state] = mass[state] + mass[state + 1] + mass[state + 2] * skips[state + 2]
                overlap += forward[frame, state] * backward[state]
                norm += backward[state] * emitted[frame, state]
            if not overlap > _LEAST_OVERLAP:
                return -1.0
            row = sample_outputs[frame]
            for state in range(size):
                row[states[state]] -= forward[frame, state] * backward[state] / overlap
            for state in range(size):
                mass[state] = max(backward[state] * emitted[frame, state] / norm, _FLOOR)
            for number in range(classes):
                row[number] *= np.float32(loss_weights[sample])
    return total
