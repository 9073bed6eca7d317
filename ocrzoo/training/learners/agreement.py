"""Checking, before a run trains, that its devices compute what MXNet computes on the CPU.

Two learners take one step of plain gradient descent from the same weights, so the changes of their
weights are their gradients. That covers the copy of the input, every device, and the sum over them.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.backend.devices import backend_of, context_name
from ocrzoo.backend.mxnet import gluon
from ocrzoo.backend.mxnet.contexts import single_threaded_contexts
from ocrzoo.backend.mxnet.symbols import nodes_of, symbol_from
from ocrzoo.backend.types import Array, Context, Network, Operators
from ocrzoo.errors import TrainingError
from ocrzoo.settings import Settings
from ocrzoo.store.folder import Weights
from ocrzoo.training.learners.objective import Loss
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.task import Batch, Learner

_LOSS_TOLERANCE, _GRADIENT_TOLERANCE = 1e-3, 1e-2
_EXACT_TOLERANCE = 1e-4  # where both sides begin with the very same numbers
_EXTRA_TOLERANCE_PER_LOSS = 1e-5  # CTC's gradient loses digits as its loss grows
# A gradient may be mere rounding below this fraction of the largest one's norm, or of 1 if greater.
_SMALL_GRADIENT = 1e-3
_MAX_INPUT_VALUES = 1 << 19  # so that the CPU needs little time and memory
_DESCENT = Optimizer("sgd", 16.0)  # so that a small gradient is not lost in a weight's rounding

# From an optimizer and contexts, to a learner that draws nothing at random.
MakeLearner = Callable[[Optimizer, Sequence[Context]], Learner]


class Difference(NamedTuple):
    """Relative errors. `gradient` is the largest of any array, and `where` names that array."""

    loss: float
    gradient: float
    where: str
    cpu_loss: float

    def is_within(self, tolerance: float) -> bool:
        tolerance += _EXTRA_TOLERANCE_PER_LOSS * abs(self.cpu_loss)
        return self.loss <= _LOSS_TOLERANCE and self.gradient <= tolerance


class NonSmoothLayers(gluon.HybridBlock):
    """A tiny network of ReLU, clipping and max pooling, whose slopes jump.

    It applies them directly to its weights, so that both sides get identical inputs.

    One array is large enough for Muon, and the other is left to AdamW.
    """

    def __init__(self) -> None:
        super().__init__()
        self.large = self.params.get("large", shape=(32, 32))
        self.small = self.params.get("small", shape=(8, 32))

    def hybrid_forward(self, F: Operators, scales: Array, large: Array, small: Array) -> Array:
        x = F.reshape(F.concat(large, small, dim=0), (1, 1, 40, 32))
        results = F.Activation(x, "relu"), F.relu(x), F.LeakyReLU(x), F.clip(x, -0.1, 0.1)
        pooled = F.Pooling(x, kernel=(2, 2), pool_type="max")
        return F.broadcast_mul(scales, F.mean(F.sin(F.add_n(*results) + 1)) + F.mean(pooled))


def needs_check(settings: Settings, contexts: Sequence[Context]) -> bool:
    on_gpu = any(context.device_type == "gpu" for context in contexts)
    return settings.check_devices and (on_gpu or backend_of(contexts) == "torch")


def check_agreement(
    make: MakeLearner,
    start: Weights,
    batch: Batch,
    contexts: Sequence[Context],
    make_smooth: MakeLearner | None = None,
) -> None:
    """Raise TrainingError if the devices give another loss or other gradients than the CPU."""
    found = difference(make, start, batch, contexts)
    # Rounding turns a few ReLUs on or off, which can move a deep network's gradients by a third.
    if make_smooth and found.loss <= _LOSS_TOLERANCE and not found.is_within(_GRADIENT_TOLERANCE):
        found = difference(make_smooth, start, batch, contexts)
    if not found.is_within(_GRADIENT_TOLERANCE):
        raise _disagreement(found, contexts)


def check_activations_and_optimizer(
    make: Callable[..., Learner], optimizer: Optimizer, contexts: Sequence[Context]
) -> None:
    """Compare what a whole network cannot show exactly: its ReLUs, and the run's own optimizer.

    `make` takes a block's class, its weights and its loss, and then what a `MakeLearner` takes.
    """
    rng = np.random.default_rng(0)
    start = {name: rng.normal(0, 0.2, (rows, 32)) for name, rows in (("large", 32), ("small", 8))}
    start = {name: array.astype(np.float32) for name, array in start.items()}
    make = partial(make, NonSmoothLayers, start, lambda F, net, scales: net(scales))
    for tried, tolerance, name in (
        (_DESCENT, _EXACT_TOLERANCE, "ReLU or max pooling"),
        # A tiny step would be lost in rounding.
        (optimizer._replace(lr=0.1), _GRADIENT_TOLERANCE, f"a step of {optimizer.name}"),
    ):
        found = difference(make, start, (np.ones(4),), contexts, tried)
        if not found.is_within(tolerance):
            raise _disagreement(found._replace(where=name), contexts)


def _disagreement(found: Difference, contexts: Sequence[Context]) -> TrainingError:
    return TrainingError(
        f"the results of {', '.join(map(context_name, contexts))} with "
        f'`backend="{backend_of(contexts)}"` are not those of MXNet on the CPU: the loss differs '
        f"by {found.loss:.2%}, and the step by {found.gradient:.2%} (in {found.where}). Nothing "
        "was trained; run ocrzoo doctor, or train on the CPU with MXNet. If you are sure of the "
        "devices, `check_devices=False` skips this check"
    )


def difference(
    make: MakeLearner,
    start: Weights,
    batch: Batch,
    contexts: Sequence[Context],
    optimizer: Optimizer = _DESCENT,
) -> Difference:
    """How far one step on `contexts` is from that on as many of MXNet's CPU contexts."""
    count = max(4 * len(contexts), _MAX_INPUT_VALUES // batch[0][0].size)
    batch = tuple(array[:count] for array in batch)

    def step(where: Sequence[Context]) -> tuple[float, Weights]:
        learner = make(optimizer, where)
        return learner.step(batch, 1.0)(), learner.weights()

    loss, found = step(contexts)
    cpu_loss, expected = step(single_threaded_contexts(len(contexts)))
    if not np.isfinite(cpu_loss):
        raise TrainingError(f"the loss of the first batch is {cpu_loss}, also on the CPU")
    sizes = {name: float(np.linalg.norm(expected[name] - start[name])) for name in expected}
    least = _SMALL_GRADIENT * max(optimizer.lr, *sizes.values())
    errors = {
        name: float(np.linalg.norm(found[name] - expected[name])) / max(sizes[name], least)
        for name in expected
        # On a CPU, MXNet updates BatchNorm's statistics only where a gradient passes through it.
        if sizes[name] or "running_" not in name
    }
    worst = max(errors, key=lambda name: np.nan_to_num(errors[name], nan=np.inf))
    return Difference(
        abs(loss - cpu_loss) / max(abs(cpu_loss), 1.0), errors[worst], worst, cpu_loss
    )


def comparable(loss: Loss, smooth: bool = False) -> Loss:
    """The loss without dropout or noise, for a hybridized block; `smooth` replaces its ReLUs."""

    def edited_loss(F: Operators, net: Network, *batch: Array) -> Array:
        graph = nodes_of(loss(F, net, *batch))
        for node in graph["nodes"]:
            _remove_randomness(node)
            if smooth:
                _remove_kink(node)
        return symbol_from(graph)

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
