"""Replicas and their kernels, each against the plain MXNet graph that it stands for."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocrzoo
from ocrzoo.backend.mxnet import autograd, gluon, mx, nd
from ocrzoo.backend.mxnet.weights import draw_weights
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.training.ctc_kernel import ctc_gradient
from ocrzoo.text.training.losses import ctc_loss, position_loss
from ocrzoo.training.learners.mxnet_learner import GluonLearner
from ocrzoo.training.learners.replicas import ReplicaLearner
from ocrzoo.training.settings.request import OPTIMIZERS
from ocrzoo.training.settings.resolved import Settings
from tests.helpers import assert_same_weights, interrupt, quick, resolved


@given(
    st.lists(st.lists(st.integers(0, 2), max_size=6), min_size=1, max_size=3),
    st.integers(0, 5),
    st.sampled_from([None, 3]),
    st.sampled_from([1, 5]),
)
def test_the_ctc_kernel_gives_the_operators_loss_and_gradient(labels, spare, taught, scale):
    frames = max(4, *(frames_needed("".join(map(str, label))) for label in labels)) + spare
    rng = np.random.default_rng(frames)
    logits = scale * rng.standard_normal((len(labels), frames, 6), np.float32)
    padded = np.array([label + [-1] * (6 - len(label)) for label in labels], np.int32)[:, :frames]
    loss_weights = rng.random(len(labels), np.float32)
    (given := nd.array(logits)).attach_grad()
    with autograd.record():
        losses = ctc_loss(nd, lambda _: given, None, nd.array(padded), taught=taught)
        losses = losses * nd.array(loss_weights)
    losses.backward()
    loss, gradient = ctc_gradient(logits, padded, loss_weights, taught)
    assert loss == pytest.approx(losses.sum().asscalar(), rel=1e-4, abs=1e-5)
    np.testing.assert_allclose(gradient, given.grad.asnumpy(), atol=1e-4)


def test_the_ctc_kernel_declines_what_it_cannot_compute():
    logits = np.tile(np.float32([0, 0, 60]), (1, 200, 1))
    assert ctc_gradient(logits, np.int32([[0, 1] * 40]), np.ones(1, np.float32)) is None


def two_steps(name, optimizer, replicas, kernel=ctc_gradient, cores=None, frozen=True):
    """The weights after two steps. Without replicas, they are those of the plain graph."""
    net, rng = ocrzoo.get_model(name, widths=(8, 20), hidden=10), np.random.default_rng(0)

    def freeze(block):  # batch statistics differ with the split
        if frozen and isinstance(block, gluon.nn.BatchNorm):
            block._kwargs["use_global_stats"] = True

    net.apply(freeze)
    start = draw_weights(net, rng)
    settings = Settings(optimizer=optimizer, lr=0.002, momentum=0.9, wd=0.1, replicas=replicas)
    loss, kernel = (ctc_loss, kernel) if name == "lstm_ctc" else (position_loss, None)
    if replicas:
        learner = ReplicaLearner(net, start, loss, settings, kernel)
    else:
        learner = GluonLearner(net, start, loss, settings, [mx.cpu()])
    for count in (7, 2):
        images = rng.integers(256, size=(count, 1, 32, 160), dtype=np.uint8)
        value = learner.step((images, rng.integers(10, size=(count, 10), dtype=np.int32)), 1.0)()
        if cores:
            learner.use_cores(cores)
    return value, {key: array - start[key] for key, array in learner.weights().items()}


def assert_close(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=1e-3)
    for key, change in expected[1].items():
        assert np.linalg.norm(found[1][key] - change) <= 0.03 * np.linalg.norm(change) + 1e-7, key


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_three_replicas_take_the_steps_of_one_graph(optimizer):
    assert_close(two_steps("lstm_ctc", optimizer, 3), two_steps("lstm_ctc", optimizer, 0))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("captcha_cnn", {"replicas": 2}),
        ("lstm_ctc", {"replicas": 2, "kernel": lambda *arrays: None}),
        ("lstm_ctc", {"replicas": 3, "cores": 1}),
        ("lstm_ctc", {"replicas": 1, "frozen": False}),
    ],
    ids=["another loss", "the kernel declines", "cores are given up", "fused BatchNorm"],
)
def test_replicas_take_the_same_steps_on_every_path(name, options):
    plain = two_steps(name, "sgd", 0, frozen=options.get("frozen", True))
    assert_close(two_steps(name, "sgd", **options), plain)


def test_a_run_with_given_threads_repeats_and_resumes_exactly(tmp_path, monkeypatch):
    settings = quick("lstm_ctc", threads=2, batch_size=16, checkpoint_steps=4)
    used = ocrzoo.train(**settings, out=tmp_path / "whole")["settings"]
    assert (used["replicas"], used["adapt_threads"]) == (2, False)
    interrupt(monkeypatch, settings, tmp_path / "broken")
    ocrzoo.train(resume=tmp_path / "broken")
    assert_same_weights(tmp_path / "whole", tmp_path / "broken")


@pytest.mark.parametrize(
    ("given", "batch_size", "replicas"),
    [
        ({"threads": 8}, 128, 8),
        ({"threads": 8, "length": "5"}, 64, 8),
        ({"threads": 32}, 256, 32),
        ({"threads": 32, "batch_size": 64}, 64, 8),
        ({"threads": 2, "batch_size": 3}, 3, 1),
        ({"threads": 2, "hybridize": False}, 128, 0),
    ],
)
def test_every_replica_gets_enough_of_the_batch(given, batch_size, replicas):
    settings, _ = resolved(cores=32, glyphs=60, **given)
    assert (settings.batch_size, settings.replicas) == (batch_size, replicas)
