"""The loss of each sample, (N,), from images and labels (N, L) padded with -1."""

from __future__ import annotations

from typing import Any


def ctc_loss(F: Any, net: Any, images: Any, labels: Any) -> Any:
    frames = F.transpose(net(images), (1, 0, 2))
    return F.CTCLoss(frames, F.cast(labels, "float32"), blank_label="last")


def position_loss(F: Any, net: Any, images: Any, labels: Any) -> Any:
    """Cross-entropy at every position, and the distance of the net's count from the length."""
    logits, labels = net(images), F.cast(labels, "float32")
    # Wrapping sends the padding, -1, to the last class: "no character".
    chosen = F.pick(F.log_softmax(logits, axis=2), labels, axis=2, mode="wrap")
    miscount = F.abs(net.count(F, logits) - F.sum(labels >= 0, axis=1))
    return miscount - F.sum(chosen, axis=1)
