import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocrzoo
from ocrzoo.backend.devices import gpu_count
from ocrzoo.backend.mxnet import gluon, mx, nd
from ocrzoo.backend.mxnet.weights import draw_weights, parameters
from ocrzoo.text.training.losses import ctc_loss, position_loss
from ocrzoo.training.learners.mxnet_learner import GluonLearner, split_batch
from ocrzoo.training.learners.optimizers import make_optimizer, orthogonalise
from ocrzoo.training.settings.request import OPTIMIZERS
from ocrzoo.training.settings.resolved import Settings
from tests.helpers import TEXT_MODELS

needs_gpu = pytest.mark.skipif(not gpu_count("mxnet"), reason="MXNet sees no GPU")
needs_gpus = pytest.mark.skipif(gpu_count("mxnet") < 2, reason="MXNet sees fewer than two GPUs")


def one_step(name, contexts, count=9, optimizer="sgd"):
    """The change of every weight, and the loss."""
    net, rng = ocrzoo.get_model(name, widths=(8, 20), hidden=10), np.random.default_rng(0)

    def freeze(block):  # batch statistics differ with the split; all else must not
        if isinstance(block, gluon.nn.BatchNorm):
            block._kwargs["use_global_stats"] = True

    net.apply(freeze)
    start = draw_weights(net, rng)
    settings = Settings(optimizer=optimizer, lr=0.1, momentum=0.9)
    loss = ctc_loss if name == "lstm_ctc" else position_loss
    learner = GluonLearner(net, start, loss, settings, contexts)
    batch = (
        rng.integers(256, size=(count, 1, 32, 160), dtype=np.uint8),
        rng.integers(10, size=(count, 10)),
    )
    value = learner.step(batch, 1.0)()
    for parameter in parameters(net).values():
        first, *others = (copy.asnumpy() for copy in parameter.list_data())
        assert all(np.array_equal(first, other) for other in others)
    return {key: array - start[key] for key, array in learner.weights().items()}, value


@pytest.mark.parametrize("name", TEXT_MODELS)
@pytest.mark.parametrize(
    ("contexts", "count"),
    [
        ([mx.cpu(1)], 9),
        ([mx.cpu(0), mx.cpu(1)], 9),
        ([mx.cpu(1), mx.cpu(2), mx.cpu(3)], 1),
        pytest.param([mx.gpu(0)], 9, marks=needs_gpu),
        pytest.param([mx.gpu(0), mx.gpu(1)], 9, marks=needs_gpus),
    ],
)
def test_a_step_is_the_same_on_any_contexts(name, contexts, count):
    expected, loss = one_step(name, [mx.cpu()], count)
    changes, split_loss = one_step(name, contexts, count)
    assert split_loss == pytest.approx(loss, rel=1e-4)
    assert np.abs(expected["output.weight"]).max() > 1e-3
    for key in expected:
        np.testing.assert_allclose(changes[key], expected[key], atol=2e-4, err_msg=key)


@given(st.integers(1, 40), st.integers(1, 8))
def test_every_sample_counts_once_in_equal_parts(count, devices):
    parts = split_batch((np.arange(count),), devices)
    shares, rows = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    assert len({len(part[0]) for part in parts}) == 1
    np.testing.assert_allclose(np.bincount(rows, shares), np.full(count, 1 / count))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_moves_every_trained_weight(optimizer):
    changes, _ = one_step("lstm_ctc", [mx.cpu(1)], optimizer=optimizer)
    assert all(change.any() for name, change in changes.items() if "running" not in name)


def updated(optimizer, start, grads):
    settings = Settings(optimizer=optimizer, lr=0.01, momentum=0.9, wd=0.5)
    updater = mx.optimizer.get_updater(make_optimizer(settings, ["hidden.weight"], 0))
    weight = nd.array(start)
    for grad in grads:
        updater([0], [nd.array(grad)], [weight])
    return weight.asnumpy()


def test_adamw_matches_its_formula():
    start, *grads = np.random.default_rng(0).normal(size=(4, 5, 3))
    weight, mean, variance = start, 0, 0
    for step, grad in enumerate(grads, 1):
        mean, variance = 0.9 * mean + 0.1 * grad, 0.99 * variance + 0.01 * grad**2
        move = mean / (1 - 0.9**step) / np.sqrt(variance / (1 - 0.99**step))
        weight = weight - 0.01 * (move + 0.5 * weight)
    np.testing.assert_allclose(updated("adamw", start, grads), weight, atol=1e-5)


@pytest.mark.parametrize("shape", [(20, 4, 3, 3), (40, 20)])
def test_muon_follows_the_orthogonalised_momentum(shape):
    start, *grads = np.random.default_rng(0).normal(size=(4, *shape))
    weight, momentum = start, 0
    for grad in grads:
        momentum = 0.9 * momentum + grad
        left, values, right = np.linalg.svd((grad + 0.9 * momentum).reshape(shape[0], -1), False)
        values /= np.linalg.norm(values)
        for _ in range(3):
            values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
        move = left * values @ right
        weight = weight - 0.01 * (0.3 * max(move.shape) ** 0.5 * move.reshape(shape) + 0.5 * weight)
    np.testing.assert_allclose(updated("muon", start, grads), weight, atol=1e-5)
    assert not orthogonalise(nd, nd.zeros(shape), shape).asnumpy().any()
