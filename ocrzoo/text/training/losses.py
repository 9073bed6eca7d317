"""The losses. Each takes images and labels (N, L), padded with -1, and gives a loss of shape (N,).

With `taught`, only that many classes and the blank take part. The others are characters that the
data lack, and the network would otherwise learn never to give them.
"""

from ocrzoo.backend.types import Array, Block, Operators


def ctc_loss(
    F: Operators, net: Block, images: Array, labels: Array, taught: int | None = None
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
    F: Operators, net: Block, images: Array, labels: Array, taught: int | None = None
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
