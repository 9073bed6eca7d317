"""Checking, before a run trains, that its devices compute what MXNet computes on the CPU.

Two learners take one step of plain gradient descent from the same weights, so the changes of their
weights are their gradients. That covers the copy of the input, every device, and the sum over them.
"""

import dataclasses
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.backend.devices import backend_of, context_name
from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.contexts import single_threaded_contexts
from ocrzoo.errors import TrainingError
from ocrzoo.store.folder import Weights
from ocrzoo.training.learners.mxnet_learner import Loss
from ocrzoo.training.settings.resolved import Settings
from ocrzoo.training.task import Batch, Learner

_LOSS_TOLERANCE, _GRADIENT_TOLERANCE = 1e-3, 1e-2
# Rounding switches a few ReLUs whose input is almost zero, which moves the gradients of a deep
# network by several percent. So much is accepted if the network agrees once it is made smooth.
_TOLERANCE_WITH_KINKS = 0.3
_SMALL_GRADIENT = 1e-3  # of the largest one, or of 1; below it, a gradient may be mere rounding
_MOST_NUMBERS = 1 << 19  # of the input, so that the CPU needs little time and memory
_RATE = 16.0  # so large that a small gradient is not lost in the rounding of its weight

# From settings, contexts and arguments of the optimizer, to a learner that draws nothing at random.
MakeLearner = Callable[[Any, Sequence[Any], dict[str, Any]], Learner]


class Difference(NamedTuple):
    """Relative errors. That of the gradient is the largest of any array, which is named."""

    loss: float
    gradient: float
    array: str

    def is_within(self, gradient_tolerance: float) -> bool:
        return self.loss <= _LOSS_TOLERANCE and self.gradient <= gradient_tolerance


def needs_check(settings: Settings, contexts: Sequence[Any]) -> bool:
    on_gpu = any(context.device_type == "gpu" for context in contexts)
    return settings.check_devices and (on_gpu or backend_of(contexts) == "torch")


def check_agreement(
    make: MakeLearner,
    start: Weights,
    batch: Batch,
    settings: Settings,
    contexts: Sequence[Any],
    make_smooth: MakeLearner | None = None,
) -> None:
    """Raise TrainingError if the devices give another loss or other gradients than the CPU."""
    found = difference(make, start, batch, settings, contexts)
    if found.is_within(_GRADIENT_TOLERANCE):
        return
    if make_smooth and found.is_within(_TOLERANCE_WITH_KINKS):
        smooth = difference(make_smooth, start, batch, settings, contexts)
        if smooth.is_within(_GRADIENT_TOLERANCE):
            return
    raise TrainingError(
        f"the results of {', '.join(map(context_name, contexts))} with --backend "
        f"{backend_of(contexts)} are not those of MXNet on the CPU: the loss differs by "
        f"{found.loss:.2%}, and the gradient of {found.array} by {found.gradient:.2%}. Nothing was "
        "trained; run ocrzoo doctor, or train on the CPU with MXNet"
    )


def difference(
    make: MakeLearner, start: Weights, batch: Batch, settings: Settings, contexts: Sequence[Any]
) -> Difference:
    """How far one step on `contexts` is from that on as many of MXNet's CPU contexts."""
    count = max(4 * len(contexts), _MOST_NUMBERS // batch[0][0].size)
    batch = tuple(array[:count] for array in batch)
    kvstore = "device" if settings.kvstore.startswith("dist") else settings.kvstore
    plain = dataclasses.replace(
        settings, optimizer="sgd", lr=_RATE, momentum=0.0, wd=0.0, hybridize=True, kvstore=kvstore
    )

    def step(where: Sequence[Any]) -> tuple[float, Weights]:
        learner = make(plain, where, {"clip_gradient": None})
        return learner.step(batch, 1.0)(), learner.weights()

    loss, found = step(contexts)
    true_loss, expected = step(single_threaded_contexts(len(contexts)))
    if not np.isfinite(true_loss):
        raise TrainingError(f"the loss of the first batch is {true_loss}, also on the CPU")
    sizes = {name: float(np.linalg.norm(expected[name] - start[name])) for name in expected}
    least = _SMALL_GRADIENT * max(_RATE, *sizes.values())
    errors = {
        name: float(np.linalg.norm(found[name] - expected[name])) / max(sizes[name], least)
        for name in expected
        # On a CPU, MXNet updates BatchNorm's statistics only where a gradient passes through it.
        if sizes[name] or "running_" not in name
    }
    worst = max(errors, key=lambda name: np.nan_to_num(errors[name], nan=np.inf))
    return Difference(abs(loss - true_loss) / max(abs(true_loss), 1.0), errors[worst], worst)


def comparable(loss: Loss, smooth: bool = False) -> Loss:
    """The loss without dropout or noise, and if `smooth` also without kinks. It takes symbols."""

    def edited_loss(F: Any, net: Any, *batch: Any) -> Any:
        graph = json.loads(loss(F, net, *batch).tojson())
        for node in graph["nodes"]:
            _remove_randomness(node)
            if smooth:
                _remove_kink(node)
        return mx.sym.load_json(json.dumps(graph))

    return edited_loss


def _remove_randomness(node: dict[str, Any]) -> None:
    if node["op"] in ("Dropout", "RNN"):
        node["attrs"] = {**node.get("attrs", {}), "p": "0"}
    elif node["op"].startswith("_random") and node["inputs"]:
        node.update(op="zeros_like", attrs={})
    elif node["op"].startswith("_random"):
        node.update(op="_zeros", attrs={"shape": node["attrs"]["shape"]})


def _remove_kink(node: dict[str, Any]) -> None:
    options = node.get("attrs", {})
    if node["op"] in ("relu", "clip") or options.get("act_type") in ("relu", "leaky"):
        node.update(op="Activation", attrs={"act_type": "softrelu"})
    elif node["op"] == "Pooling":
        options["pool_type"] = "avg"
