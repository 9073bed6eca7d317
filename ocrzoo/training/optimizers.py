"""MXNet's optimizers by name, and an AdamW that updates many arrays in one call."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ocrzoo._mxnet import mx, nd
from ocrzoo.training.settings import Settings

_BETA2 = 0.99  # runs are a few thousand steps long; 0.999 would remember the whole of one


class AdamW(mx.optimizer.Optimizer):
    """Adam with decoupled weight decay, for dense arrays. Biases and scales do not decay.

    One call for each array would cost Python a fifth of a small network's step.
    """

    def __init__(self, beta1: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.beta1 = beta1
        self.aggregate_num = 48  # the operator takes at most 50
        self._scale: Any = None

    def create_state(self, index: int, weight: Any) -> tuple[Any, Any]:
        return nd.zeros_like(weight), nd.zeros_like(weight)

    def update_multi_precision(
        self, index: Sequence[int], weight: Sequence[Any], grad: Sequence[Any], state: Sequence[Any]
    ) -> None:
        self._update_count(index)
        step = self._index_update_count[index[0]]
        if self._scale is None:
            self._scale = nd.full((1,), self.rescale_grad, weight[0].context)
        means, variances = zip(*state, strict=True)
        nd.contrib.multi_adamw_update(
            weight,
            grad,
            means,
            variances,
            self._scale,
            lrs=[(1 - _BETA2**step) ** 0.5 / (1 - self.beta1**step)] * len(index),
            wds=[self.wd if array.ndim > 1 else 0.0 for array in weight],
            etas=[self.learning_rate] * len(index),
            beta1=self.beta1,
            beta2=_BETA2,
            out=list(weight),
        )


def make_optimizer(settings: Settings, step: int = 0) -> Any:
    """The optimizer as it is after `step` steps, but for its arrays."""
    common = {"learning_rate": settings.lr, "wd": settings.wd or 0.0, "begin_num_update": step}
    if settings.optimizer == "adamw":
        return AdamW(settings.momentum, **common)
    own: dict[str | None, dict[str, float]] = {
        "adam": {"beta1": settings.momentum, "beta2": _BETA2},
        # CTC's first gradients are huge, and these two take them at face value.
        "sgd": {"momentum": settings.momentum, "clip_gradient": 1.0},
        "nag": {"momentum": settings.momentum, "clip_gradient": 1.0},
    }
    return mx.optimizer.create(settings.optimizer, **common, **own.get(settings.optimizer, {}))
