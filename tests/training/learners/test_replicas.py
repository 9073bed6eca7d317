"""Replicas and their kernels, each against the plain MXNet graph that it stands for."""

import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocrzoo
from ocrzoo.backend.devices import gpu_count
from ocrzoo.backend.mxnet import autograd, gluon, mx, nd
from ocrzoo.backend.mxnet.weights import draw_weights, get_weights, set_weights
from ocrzoo.settings import OPTIMIZERS
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.training.losses import ctc_gradient, ctc_loss, position_loss
from ocrzoo.training.learners.choice import network_learner
from ocrzoo.training.learners.mxnet_replicas import CpuReplica
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.task import Shard
from tests.helpers import (
    TEXT_MODELS,
    assert_same_weights,
    flags,
    interrupt,
    quick,
    resolved,
    run_command,
)

needs_gpu = pytest.mark.skipif(not gpu_count("mxnet"), reason="MXNet sees no GPU")
needs_gpus = pytest.mark.skipif(gpu_count("mxnet") < 2, reason="MXNet sees fewer than two GPUs")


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


def block(name, frozen):
    def freeze(part):  # batch statistics differ with the split; all else must not
        if frozen and isinstance(part, gluon.nn.BatchNorm):
            part._kwargs["use_global_stats"] = True

    return ocrzoo.get_model(name, widths=(8, 20), hidden=10).apply(freeze)


def batches(*counts):
    rng = np.random.default_rng(1)
    for count in counts:
        images = rng.integers(256, size=(count, 1, 32, 160), dtype=np.uint8)
        yield images, rng.integers(10, size=(count, 10), dtype=np.int32)


def steps(name, optimizer, contexts, counts, frozen=True, **options):
    """The last loss, and the change of every weight."""
    build, loss = partial(block, name, frozen), ctc_loss if name == "lstm_ctc" else position_loss
    start = draw_weights(build(), np.random.default_rng(0))
    learner = network_learner(build, start, loss, optimizer, contexts, **options)
    for batch in batches(*counts):
        value = learner.step(batch, 1.0)()
    return value, {key: array - start[key] for key, array in learner.weights().items()}


def two_steps(name, optimizer, replicas, kernel=ctc_gradient, frozen=True, hybridize=True):
    """Without replicas, they are those of the plain graph."""
    kernel = kernel if name == "lstm_ctc" else None
    cpu_replica = partial(CpuReplica, loss_kernel=kernel, static_shape=True)
    contexts = [mx.cpu(1 + number) for number in range(replicas)] or [mx.cpu()]
    optimizer = Optimizer(optimizer, 0.002, 0.9, 0.1, clip=1 if optimizer in ("sgd", "nag") else 0)
    return steps(
        name, optimizer, contexts, (7, 2), frozen, hybridize=hybridize, cpu_replica=cpu_replica
    )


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
    optimizer = Optimizer("sgd", 0.1, 0.9, clip=1.0)
    loss, expected = steps(name, optimizer, [mx.cpu()], [count])
    split_loss, changes = steps(name, optimizer, contexts, [count])
    assert split_loss == pytest.approx(loss, rel=1e-4)
    assert np.abs(expected["output.weight"]).max() > 1e-3
    for key in expected:
        np.testing.assert_allclose(changes[key], expected[key], atol=2e-4, err_msg=key)


def test_a_step_is_that_of_gluons_own_trainer():
    net, ((images, labels),) = block("lstm_ctc", False), batches(6)
    set_weights(net, start := draw_weights(net, np.random.default_rng(0)), [mx.cpu()])
    with autograd.record():
        losses = ctc_loss(nd, net, nd.array(images), nd.array(labels))
    losses.backward()
    gluon.Trainer(net.collect_params(), "sgd", {"learning_rate": 0.01}).step(6)
    expected = {key: array - start[key] for key, array in get_weights(net).items()}
    found = steps("lstm_ctc", Optimizer("sgd", 0.01), [mx.cpu(1)], [6], frozen=False)
    assert_close(found, (losses.mean().asscalar(), expected))


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_moves_every_trained_weight(optimizer):
    _, changes = steps("lstm_ctc", Optimizer(optimizer, 0.1, 0.9), [mx.cpu(1)], [9])
    assert all(change.any() for name, change in changes.items() if "running" not in name)


@given(st.integers(1, 70), st.integers(1, 5), st.integers(1, 4))
def test_every_sample_counts_once_over_all_workers_and_devices(count, workers, devices):
    totals = np.zeros(count)
    for shard in (Shard(rank, workers) for rank in range(workers)):
        for shares, numbers in shard.split((np.arange(count),), devices):
            assert len(numbers)
            assert set(numbers[shares > 0]) <= set(shard.rows(count))
            np.add.at(totals, numbers, shares)
    np.testing.assert_allclose(totals, 1 / count, rtol=1e-6)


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
        ("lstm_ctc", {"replicas": 3, "hybridize": False}),
        ("lstm_ctc", {"replicas": 1, "frozen": False}),
    ],
    ids=["another loss", "the kernel declines", "imperative", "batch statistics"],
)
def test_replicas_take_the_same_steps_on_every_path(name, options):
    plain = two_steps(name, "sgd", 0, frozen=options.get("frozen", True))
    assert_close(two_steps(name, "sgd", **options), plain)


def test_a_default_run_repeats_although_another_program_starts(tmp_path):
    words = "train", *flags(quick("lstm_ctc", batch_size=32, steps=150, val_every=50))
    assert run_command(*words, "--out", tmp_path / "alone").returncode == 0
    busy = "import pathlib, time\nwhile not pathlib.Path('beside/checkpoint.npz').exists():"
    busy += " time.sleep(0.01)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", busy], cwd=tmp_path) as other:
        try:
            assert run_command(*words, "--out", tmp_path / "beside").returncode == 0
        finally:
            other.kill()
    assert_same_weights(tmp_path / "alone", tmp_path / "beside")


def test_a_run_with_replicas_resumes_exactly(tmp_path, monkeypatch):
    settings = quick("lstm_ctc", threads=2, batch_size=16, checkpoint_steps=4)
    assert ocrzoo.train(**settings, out=tmp_path / "whole")["settings"]["replicas"] == 2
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
        ({"threads": 2, "hybridize": False}, 128, 2),
    ],
)
def test_every_replica_gets_enough_of_the_batch(given, batch_size, replicas):
    settings, _ = resolved(cores=32, glyphs=60, **given)
    assert (settings.batch_size, settings.replicas) == (batch_size, replicas)


@pytest.mark.parametrize("kind", ["captchas", "files"])
def test_a_second_card_adds_a_batch_and_takes_fewer_steps(kind, pictures):
    given = {"data": pictures, "pretrained": False} if kind == "files" else {"glyphs": 60}
    one, two = (resolved(gpus=gpus, **given)[0] for gpus in (1, 2))
    assert (two.batch_size, two.steps) == (2 * one.batch_size, 0.6 * one.steps)
    assert resolved(gpus=2, steps=50, **given)[0].steps == 50
    assert resolved(gpus=2, batch_size=one.batch_size, **given)[0].steps == one.steps
