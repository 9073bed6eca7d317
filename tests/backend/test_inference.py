"""A graph that is folded and split for inference gives what its block gives."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pytest

import ocrzoo
from ocrzoo.backend.forward import GluonForward
from ocrzoo.backend.mxnet import autograd, gluon, mx, nd, nn
from ocrzoo.backend.mxnet.graph import fold_batch_norm, trace
from ocrzoo.backend.mxnet.inference import stages_of
from ocrzoo.backend.mxnet.symbols import nodes_of, symbol_from
from ocrzoo.backend.mxnet.weights import draw_weights, get_weights, set_weights
from ocrzoo.models.trunk import conv_unit
from ocrzoo.store.zoo import HOME
from ocrzoo.system.parallel import ordered_map


class Branches(gluon.HybridBlock):
    """One branch goes through `middle`, and the other round it."""

    def __init__(self, middle):
        super().__init__()
        self.first, self.middle = conv_unit(1, 4, (3, 3)), middle
        self.last = conv_unit(4, 4, (3, 3))

    def hybrid_forward(self, F, images):
        early = self.first(images / 255)
        return self.last(self.middle(early)) + F.Pooling(early, kernel=(3, 3), pad=(1, 1))


class ComputedWeights(gluon.HybridBlock):
    def __init__(self):
        super().__init__()
        self.data = self.params.get("data", shape=(4, 4, 1, 1))
        self.norm = nn.BatchNorm(in_channels=4)

    def hybrid_forward(self, F, x, data):
        return self.norm(F.Convolution(x, data * 2, kernel=(1, 1), num_filter=4, no_bias=True))


class BareNorm(gluon.HybridBlock):
    """The operator itself, with only the given options."""

    def __init__(self, **options):
        super().__init__()
        self.conv, self.options = nn.Conv2D(4, 1, in_channels=4), options
        for name in ("gamma", "beta", "running_mean", "running_var"):
            setattr(self, name, self.params.get(name, shape=(4,)))

    def hybrid_forward(self, F, x, gamma, beta, running_mean, running_var):
        return F.BatchNorm(self.conv(x), gamma, beta, running_mean, running_var, **self.options)


def in_a_row(*blocks):
    (row := nn.HybridSequential()).add(*blocks)
    return row


NETS = {
    **{name: lambda name=name: ocrzoo.get_model(name) for name in ("lstm_ctc", "captcha_cnn")},
    "line_detector": lambda: ocrzoo.get_model("line_detector"),
    "only convolutions": lambda: conv_unit(1, 4, (3, 3)),
    "no convolution": lambda: nn.Dense(3, in_units=32 * 160),
    "dropout": lambda: Branches(nn.Dropout(0.5)),
    "a lone BatchNorm": lambda: Branches(nn.BatchNorm(in_channels=4)),
    "average pooling": lambda: Branches(nn.AvgPool2D(3, 1, 1)),
    "BatchNorm without options": lambda: Branches(BareNorm()),
    "a truth value as a number": lambda: Branches(BareNorm(fix_gamma=1)),
    "two BatchNorms in a row": lambda: Branches(in_a_row(BareNorm(), nn.BatchNorm(in_channels=4))),
    "computed weights": lambda: Branches(ComputedWeights()),
}


def with_weights(net, seed=0):
    rng = np.random.default_rng(seed)
    weights = draw_weights(net, rng)
    for name in weights:
        if name.endswith(("running_mean", "running_var", "gamma", "beta")):
            weights[name] = rng.uniform(0.5, 1.5, weights[name].shape).astype(np.float32)
    set_weights(net, weights, [mx.cpu()])
    return net


@pytest.mark.parametrize("name", NETS)
def test_the_output_is_the_blocks_own(name, capfd):
    net = with_weights(NETS[name]())
    forward = GluonForward(net, get_weights(net), None, 1, softmax=False)
    for count in (3, 1, 3):
        pixels = np.random.default_rng(count).integers(256, size=(count, 1, 32, 160), dtype="u1")
        expected = net(nd.array(pixels)).asnumpy()
        with autograd.record():  # the caller's own mode makes no difference
            found = forward(pixels)
        assert np.ptp(expected) > 0.1
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("name", ["lstm_ctc", "captcha_cnn"])
def test_new_weights_reach_every_copy(name):
    net = with_weights(NETS[name]())
    forward = GluonForward(net, get_weights(net), None, 2, softmax=False)
    pixels = np.random.default_rng(0).integers(256, size=(8, 1, 32, 160), dtype="u1")
    for seed in (1, 2):
        forward.set_weights(get_weights(with_weights(net, seed)))
        for found in ordered_map(forward, [pixels] * 6, 2):
            np.testing.assert_allclose(found, net(nd.array(pixels)).asnumpy(), rtol=1e-3, atol=1e-4)
    assert len(forward.pool.copies) == 2


def test_a_gpu_runs_the_whole_graph_in_its_usual_mode():
    symbol = fold_batch_norm(trace(with_weights(NETS["lstm_ctc"]()), ["data"])).symbol
    assert [stage.train_mode for stage in stages_of(symbol, on_cpu=True)] == [True, False]
    assert [stage.train_mode for stage in stages_of(symbol, on_cpu=False)] == [False]


@pytest.mark.skipif(not mx.runtime.Features().is_enabled("MKLDNN"), reason="needs MKL-DNN")
def test_reading_compiles_none_of_the_costly_convolutions():
    model = str(HOME / "lstm_ctc_alnum")  # which has convolutions and an LSTM
    script = f"import ocrzoo, numpy; ocrzoo.load({model!r}).read(numpy.eye(40, 90) * 255)"
    env = {**os.environ, "DNNL_VERBOSE": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, timeout=100)
    rows = [line.split(",") for line in done.stdout.decode().splitlines()]
    kinds = {(row[3], row[5]) for row in rows if row[1] == "exec"}
    assert {("convolution", "forward_training"), ("rnn", "forward_inference")} <= kinds
    assert ("convolution", "forward_inference") not in kinds


def test_reading_a_graphs_nodes_leaks_nothing():
    """`Symbol.tojson` would keep some 20 MB here."""
    symbol, process = NETS["lstm_ctc"]()(mx.sym.var("data")), psutil.Process()
    sizes = []
    for _ in range(2):
        assert all(symbol_from(nodes_of(symbol)).list_inputs() for _ in range(500))
        sizes.append(process.memory_info().rss)
    assert sizes[1] - sizes[0] < 3e6
