"""Training with PyTorch's kernels, against MXNet's. It runs on the CPU, and on any GPU."""

import dataclasses
import json
from functools import partial

import numpy as np
import pytest
import torch

import ocrzoo
from ocrzoo import mx
from ocrzoo.backend.mxnet.graph import trace
from ocrzoo.backend.mxnet.weights import draw_weights, set_weights
from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.backend.pytorch.graph import OPERATORS, TorchRunner
from ocrzoo.errors import SettingsError, TrainingError
from ocrzoo.pages.training.targets import detector_loss
from ocrzoo.ratings.training.task import make_task
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.settings import OPTIMIZERS, Settings
from ocrzoo.store.zoo import HOME
from ocrzoo.text.training.losses import ctc_loss, position_loss
from ocrzoo.training.learners.agreement import (
    check_activations_and_optimizer,
    check_agreement,
    comparable,
    difference,
)
from ocrzoo.training.learners.choice import network_learner
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.request import make_request
from ocrzoo.user_models import import_models
from tests.helpers import GPUS, ROOT, assert_same_weights, interrupt, quick, weights

CPU, GPU = TorchContext("cpu"), TorchContext("gpu")
needs_gpu = pytest.mark.skipif(not GPUS, reason="there is no GPU")
DEVICES = [
    pytest.param([CPU], id="cpu"),
    pytest.param([CPU, TorchContext("cpu", 1)], id="two cpus"),
    pytest.param([GPU], marks=needs_gpu, id="gpu"),
    pytest.param([GPU, CPU], marks=needs_gpu, id="gpu and cpu"),
]
NETWORKS = {
    "lstm_ctc": ("lstm_ctc", {"layers": 2}, ctc_loss),
    "fewer classes": ("lstm_ctc", {}, partial(ctc_loss, taught=6)),
    "captcha_cnn": ("captcha_cnn", {"width": 32, "positions": 3}, position_loss),
    "line_detector": ("line_detector", {}, detector_loss),
    "tiny_ctc": ("tiny_ctc", {}, ctc_loss),
    "backbone": ("lstm_ctc", {"backbone": "resnet18_v1"}, ctc_loss),
}


def network(name, seed=0):
    """A function that builds the block, its starting weights, its loss and a batch."""
    (model, arguments, loss), rng = NETWORKS[name], np.random.default_rng(seed)
    import_models([str(ROOT / "examples/tiny_ctc.py")])
    side = 64 if model == "line_detector" else 32
    images = rng.integers(256, size=(5, 1, side, side), dtype=np.uint8)
    labels = np.array([[1, 1, 2], [5, -1, -1], [-1, -1, -1], [0, 4, -1], [3, 3, 3]])

    def build():
        net = ocrzoo.get_model(model, **arguments)
        net.infer_shape(mx.nd.array(images))
        return net

    truth = rng.random((5, 4, 32, 32), np.float32) if model == "line_detector" else labels
    return build, draw_weights(build(), rng), loss, (images, truth)


@pytest.mark.parametrize("contexts", DEVICES)
@pytest.mark.parametrize("name", NETWORKS)
def test_outputs_and_gradients_are_mxnets(name, contexts):
    def gradients_agree(seed):
        build, start, loss, batch = network(name, seed)
        make = partial(network_learner, build, start, loss)
        found = difference(make, start, batch, contexts)
        assert found.loss < 1e-4
        return found.gradient < 1e-3

    # Now and then rounding switches a ReLU whose input is almost zero. A fault shows every time.
    assert any(map(gradients_agree, range(4)))
    build, start, _, (images, _) = network(name)
    set_weights(net := build(), start, [mx.cpu()])
    graph, expected = trace(net, ["data"]), net(mx.nd.array(images)).asnumpy()
    found = TorchRunner(graph.symbol.tojson(), graph.arrays, contexts[0])({"data": images})
    assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()


@pytest.mark.parametrize("contexts", DEVICES[:3])
@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "backbone"])
def test_mixed_precision_takes_nearly_the_step_of_float32(name, contexts):
    build, start, loss, batch = network(name)

    def step(mixed):
        make = partial(network_learner, build, start, loss, Optimizer("sgd", 1.0), contexts)
        learner = make(mixed_precision=mixed)
        value, after = learner.step(batch, 1.0)(), learner.weights()
        assert {array.dtype for array in after.values()} == {np.dtype(np.float32)}
        return value, np.concatenate([(after[key] - start[key]).ravel() for key in start])

    (exact_loss, exact), (rounded_loss, rounded) = step(False), step(True)
    assert rounded_loss == pytest.approx(exact_loss, rel=0.02)
    assert 1e-4 < np.linalg.norm(rounded - exact) / np.linalg.norm(exact) < 0.3


def test_mixed_precision_takes_pytorch_and_learns(tmp_path):
    values = {"steps": 150, "batch_size": 32, "length": "2", "precision": "bfloat16"}
    report = ocrzoo.train(**quick("lstm_ctc", out=tmp_path, **values))
    assert report["backend"] == "torch"
    assert report["metrics"]["cer"] < 0.5


def test_mixed_precision_on_mxnet_is_named_as_unused(tmp_path, caplog):
    report = ocrzoo.train(**quick("lstm_ctc", out=tmp_path, backend="mxnet", precision="bfloat16"))
    assert report["backend"] == "mxnet"
    assert "`precision` is not used" in caplog.text


def assert_same_states(found, expected, start):
    assert found.keys() == expected.keys()
    for name in expected:
        change = np.linalg.norm(expected[name] - start.get(name, 0))
        assert np.linalg.norm(found[name] - expected[name]) <= 5e-3 * change + 1e-6, name


class Linear(mx.gluon.nn.HybridSequential):
    def __init__(self):
        super().__init__()
        with self.name_scope():
            self.add(*(mx.gluon.nn.Dense(n, in_units=m) for m, n in ((20, 40), (40, 18), (18, 3))))


@pytest.mark.parametrize("contexts", DEVICES[::2])
@pytest.mark.parametrize("momentum", [0.0, 0.8])
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_every_optimizer_takes_mxnets_steps(optimizer, momentum, contexts):
    rng = np.random.default_rng(0)
    start = draw_weights(Linear(), rng)
    batches = [(rng.normal(size=(64, 20)), rng.normal(size=(64, 3)) * 9) for _ in range(4)]
    settings = Settings(optimizer=optimizer, lr=0.01, momentum=momentum, wd=0.05)

    def loss(F, net, inputs, targets):
        return F.sum(F.square(net(inputs) - targets), axis=1)

    def state_on(where):
        learner = network_learner(Linear, start, loss, Optimizer.of(settings), where)
        for batch, rate in zip(batches, (0.5, 1, 1, 0.2), strict=True):
            learner.step(batch, rate)()
        return learner.state()

    assert_same_states(state_on(contexts), state_on([mx.cpu(1)]), start)


@pytest.mark.parametrize("contexts", DEVICES)
@pytest.mark.parametrize(
    "values",
    [
        *({"optimizer": name} for name in ("groupadagrad", "adagrad", "adam", "sgd")),
        {"use_dense": True, "optimizer": "rmsprop"},
        {"feedback": "implicit", "solver": "gluon", "confidence": 2, "wd": 1, "count_power": 0},
    ],
    ids=str,
)
def test_the_tables_take_mxnets_steps(values, contexts, tmp_path):
    rng = np.random.default_rng(0)
    rows = zip(rng.integers(300, size=900), rng.integers(25, size=900), range(900), strict=True)
    (table := tmp_path / "table.csv").write_text(
        "".join(f"{u},{i},{1 + n % 5}\n" for u, i, n in rows)
    )
    common = {"model": "mf", "data": table, "factor_size": 6, "batch_size": 61, "threads": 1}
    request = make_request(common | values)
    mxnet = make_task(request, [mx.cpu(number) for number in range(len(contexts))])
    learners = [mxnet.learner(), dataclasses.replace(mxnet.solver, contexts=contexts)]
    start = learners[0].weights()
    learners[1] = learners[1].learner(mxnet._problem, start, mxnet.settings)
    for number in range(4):
        losses = [learner.step(mxnet.source.make(number), 1.0)() for learner in learners]
        assert losses[1] == pytest.approx(losses[0], rel=1e-4)
    expected, found = (learner.state() for learner in learners)
    assert_same_states(found, expected, start)
    untouched = (found["user.weight"] == start["user.weight"]).all(axis=1)
    assert 0.2 < untouched.mean() < 0.8


@pytest.mark.parametrize("model", ARCHITECTURES)
@pytest.mark.parametrize(("first", "second"), [("mxnet", "torch"), ("torch", "mxnet")])
def test_a_checkpoint_resumes_on_the_other_back_end(model, first, second, tmp_path, monkeypatch):
    settings = quick(model, steps=8, threads=1, log_every=1)
    whole = ocrzoo.train(**settings, backend=first, out=tmp_path / "whole")
    interrupt(monkeypatch, settings | {"backend": first}, tmp_path / "parts", step=4)
    parts = ocrzoo.train(resume=tmp_path / "parts", backend=second)
    assert (whole["backend"], parts["backend"], parts["resumed_from_step"]) == (first, second, 5)
    assert parts["losses"][-1]["loss"] == pytest.approx(whole["losses"][-1]["loss"], rel=2e-3)
    expected = weights(tmp_path / "whole")
    for name, array in weights(tmp_path / "parts").items():
        assert np.linalg.norm(array - expected[name]) <= 0.02 * np.linalg.norm(array), name


def register(middle):
    @ocrzoo.register_model("columns")
    class Columns(mx.gluon.HybridBlock):
        def __init__(self, classes, height, **kwargs):
            super().__init__(**kwargs)
            with self.name_scope():
                self.features = mx.gluon.nn.Conv2D(8, (height, 4), 4)
                self.output = mx.gluon.nn.Dense(classes + 1, flatten=False)

        def hybrid_forward(self, F, images):
            columns = F.reshape(middle(F, self.features(images / 255)), (0, 0, -1))
            return self.output(F.transpose(columns, (0, 2, 1)))

    return quick("columns", widths=None, hidden=None, backend="torch")


def test_a_run_with_dropout_resumes_to_the_same_weights(tmp_path, monkeypatch):
    settings = register(lambda F, x: F.Dropout(x, 0.5)) | {"devices": "cpu:0,cpu:1"}
    before = torch.get_rng_state(), torch.get_num_threads()
    ocrzoo.train(**settings, threads=2, out=tmp_path / "whole")
    interrupt(monkeypatch, settings | {"threads": 2}, tmp_path / "parts")
    ocrzoo.train(resume=tmp_path / "parts")
    assert_same_weights(tmp_path / "whole", tmp_path / "parts")
    assert (torch.equal(before[0], torch.get_rng_state()), before[1]) == (
        True,
        torch.get_num_threads(),
    )


def test_an_operator_that_is_lacking_is_named_before_training(tmp_path):
    with pytest.raises(SettingsError, match="no operator _random_normal_like, arctan"):
        ocrzoo.train(
            **register(lambda F, x: F.arctan(x) + F.random.normal_like(x)), out=tmp_path / "run"
        )
    assert not (tmp_path / "run").exists()


def wrong_gradient(x):
    return 1.05 * x - 0.05 * x.detach()


@pytest.mark.parametrize(
    ("model", "operator", "fault"),
    [
        ("lstm_ctc", "Convolution", wrong_gradient),
        ("lstm_ctc", "CTCLoss", lambda x: x + 0.5),
        ("captcha_cnn", "softmax", torch.detach),
        ("line_detector", "UpSampling", lambda x: x * float("nan")),
        ("mf", "_linalg_gemm2", lambda x: x * 1.05),
    ],
)
def test_a_wrong_kernel_stops_the_run(model, operator, fault, tmp_path, monkeypatch):
    right = OPERATORS[operator]

    def wrong(*inputs, **options):
        return fault(right(*inputs, **options))

    wrong.__wrapped__ = right
    monkeypatch.setitem(OPERATORS, operator, wrong)
    with pytest.raises(TrainingError, match="not those of MXNet on the CPU"):
        ocrzoo.train(**quick(model), backend="torch", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_leaking_relu_or_a_wrong_optimizer_stops_the_run(tmp_path, monkeypatch):
    def leaking(x, *, act_type):
        return torch.relu(x) + 0.01 * torch.where(x < 0, x - x.detach(), 0)

    with monkeypatch.context() as patch:
        patch.setitem(OPERATORS, "Activation", leaking)
        with pytest.raises(TrainingError, match="ReLU or max pooling"):
            ocrzoo.train(**quick("lstm_ctc"), backend="torch", out=tmp_path)
    product = torch.Tensor.baddbmm
    monkeypatch.setattr(
        torch.Tensor, "baddbmm", lambda *a, **options: 1.02 * product(*a, **options)
    )
    with pytest.raises(TrainingError, match="a step of muon"):
        ocrzoo.train(**quick("lstm_ctc"), backend="torch", out=tmp_path)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize("lr", [1e-5, 0.03])
def test_right_kernels_raise_no_alarm(optimizer, lr):
    settings = Settings(optimizer=optimizer, lr=lr, momentum=0.9, wd=0.1)
    assert (
        check_activations_and_optimizer(
            network_learner, Optimizer.of(settings), [CPU, TorchContext("cpu", 1)]
        )
        is None
    )


@pytest.mark.parametrize("switched", [0.01, 0.5])
def test_switched_relus_are_no_reason_to_stop(switched, monkeypatch):
    build, start, loss, batch = network("tiny_ctc")
    right = OPERATORS["Activation"]

    def rounding_badly(x, *, act_type):
        y = right(x, act_type=act_type)
        return torch.where(y < switched, y.detach(), y) if act_type == "relu" else y

    monkeypatch.setitem(OPERATORS, "Activation", rounding_badly)
    make, smooth = (partial(network_learner, build, start, comparable(loss, one)) for one in (0, 1))
    assert (difference(make, start, batch, [CPU]).gradient > 0.35) == (switched > 0.1)
    with pytest.raises(TrainingError):
        check_agreement(make, start, batch, [CPU])
    check_agreement(make, start, batch, [CPU], smooth)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"hybridize": False}, "`hybridize=False` runs on MXNet only"),
        ({"solver": "sgd"}, '`backend="torch"` needs `solver="gluon"`'),
    ],
)
def test_what_only_mxnet_does_is_refused(values, message, tmp_path):
    with pytest.raises(SettingsError, match=message):
        ocrzoo.train(**quick("mf"), **values, backend="torch", out=tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(
            "lstm_ctc_print",
            marks=pytest.mark.xfail(strict=True, reason="on a CPU, its name gives its int8 graph"),
        ),
        pytest.param(HOME / "lstm_ctc_print", id="lstm_ctc_print in float32"),
        "captcha_cnn_digits",
        pytest.param(
            "line_detector_print",
            marks=pytest.mark.xfail(strict=True, reason="on a CPU, its name gives its int8 graph"),
        ),
        pytest.param(HOME / "line_detector_print", id="line_detector_print in float32"),
    ],
)
@pytest.mark.parametrize("context", [CPU, pytest.param(GPU, marks=needs_gpu)], ids=str)
def test_a_pretrained_model_and_its_export_read_the_same(name, context, tmp_path):
    ocrzoo.export_model(name, tmp_path)
    on_mxnet = ocrzoo.load(name)
    images = next(on_mxnet.folder.spec.export_checks())["data"]
    expected = on_mxnet.forward(images)
    for model in (name, tmp_path):
        found = ocrzoo.load(model, context).forward(images)
        assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()


@pytest.mark.parametrize(
    ("words", "result"),
    [
        ("train --model mf --set epoch_size=2000 --part compute", "compute batch=32 devices=1"),
        ("infer --model lstm_ctc_digits --batch-size 1 --part mxnet", "torch batch=1"),
        ("ops --model lstm_ctc_digits --inference --batch-size 2", "model/conv2d batch=2"),
    ],
)
def test_bench_measures_it(words, result, cli):
    flags = "--backend", "torch", "--repeats", 1, "--seconds", 0.01, "--threads", 1, "--json"
    status, out, errors = cli("bench", *words.split(), *flags)
    assert status == 0, errors
    found = {one["name"]: one for one in json.loads(out)["results"]}
    assert (result in found, json.loads(out)["environment"]["backend"]) == (True, "torch")
    assert ("suite/CTCLoss backward" in found) == words.startswith("ops")
