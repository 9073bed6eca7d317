"""Each operator of the PyTorch back end, against MXNet's own."""

import json

import numpy as np
import pytest
import torch

from ocrzoo import mx
from ocrzoo.backend.pytorch.device import Device
from ocrzoo.backend.pytorch.graph import OPERATORS, TorchGraph
from ocrzoo.backend.pytorch.operators import Pass
from ocrzoo.errors import SettingsError

F, nn, rnn = mx.sym, mx.gluon.nn, mx.gluon.rnn
x, y = F.var("x"), F.var("y")  # both of shape (4, 6, 5, 7)
flat, frames = F.flatten(x), F.reshape(x, (0, 0, -1))
column, labels = F.slice_axis(y, 3, 0, 1), F.BlockGrad(F.floor(F.abs(y) * 3) - 1)
UNARY = "abs sign square negative floor ceil exp expm1 sin cos tanh erf relu sigmoid softsign"
COMPARISONS = "equal not_equal greater greater_equal lesser lesser_equal"


def unrolled(cell):
    return cell.unroll(6, frames, merge_outputs=True)[0]


CASES = {
    **{name: getattr(F, name)(x) for name in f"{UNARY} zeros_like ones_like".split()},
    **{
        name: getattr(F, name)(F.abs(x) + 1)
        for name in ["sqrt", "rsqrt", "reciprocal", "log", "log1p"]
    },
    **{
        f"broadcast_{name}": getattr(F, f"broadcast_{name}")(F.abs(x), F.abs(column) + 0.5)
        for name in f"add sub mul div power maximum minimum {COMPARISONS}".split()
    },
    "arithmetic": (x + y) * (x - y) / (y * y + 1) + F.abs(x) ** y,
    "scalars": (1 - x) * 2 + 3 / (F.abs(y) + 1) - x / 4 + x**2 - 1,
    "extremes": F.maximum(x, y) + F.minimum(x, y * 2) + F.maximum(x, 0.3) + F.minimum(y, -0.2),
    "comparisons": F.stack(x > y, x >= y, x < y, x <= y, labels == F.floor(x), labels != F.ceil(x)),
    "comparisons with a number": F.stack(
        x > 0, labels >= 1, x < 1, labels <= 0, labels == 1, labels != 0
    ),
    **{
        f"{name} {options}": getattr(F, name)(x, **options)
        for name in ("sum", "mean", "max", "min")
        for options in ({}, {"axis": -1}, {"axis": (0, 2), "keepdims": True, "exclude": True})
    },
    **{
        f"reshape {codes}": F.reshape(x, codes)
        for codes in (
            (0, -1),
            (-1, 0, 0),
            (0, -2),
            (-3, -3),
            (0, -4, -1, 2, -2),
            (-4, 1, -1, -3, 0),
        )
    },
    "reshape from the right": F.reshape(x, (-1, 0), reverse=True),
    "like": F.reshape_like(flat, y) + F.broadcast_like(column, x) + F.identity(x),
    "axes": F.swapaxes(F.transpose(F.transpose(x), (1, 0, 3, 2)), 0, 2),
    "squeeze": F.squeeze(F.squeeze(F.expand_dims(column, 1), axis=1)),
    "joins": F.stack(F.concat(x, y, dim=2), F.concat(y, F.add_n(x, x, y), dim=2), axis=1),
    "split": F.split(x, 3, axis=1)[2] + F.split(y, 2, axis=1)[0].slice_axis(1, 1, None),
    "split and squeeze": F.split(x, 7, axis=-1, squeeze_axis=True)[3],
    "slice": F.slice(x, (None, -4, 4), (3, None, 0), (2, 1, -2)),
    "slice_like": F.slice_like(x, column, axes=(0, 3)),
    "reverse": F.reverse(x, (1, 3)) + F.SequenceReverse(y),
    "tile and repeat": F.tile(x, (2, 1)) + F.repeat(y, 2, axis=2),
    "broadcasts": F.broadcast_to(column, (0, 0, 0, 3)) + F.broadcast_axis(column, 3, 3),
    **{
        f"pad {mode}": F.pad(x, mode, (0, 0, 0, 0, 1, 2, 3, 0), 0.5)
        for mode in ("constant", "edge", "reflect")
    },
    "limits": F.clip(x, -0.5, 0.8)
    + F.hard_sigmoid(y * 3)
    + F.cast(F.cast(labels, "int32"), "float32"),
    "where": F.where(labels, x, y) + F.where(F.sum(x, axis=(1, 2, 3)) > 0, x, y),
    "dot": F.dot(flat, F.flatten(y), transpose_b=True),
    "dot of many axes": F.dot(x, y, transpose_a=True),
    "batch_dot": F.batch_dot(frames, frames, transpose_a=True),
    "gemm2": F.linalg.gemm2(x, y, transpose_b=True, alpha=0.5),
    "constants": F.broadcast_add(x + F.contrib.arange_like(y, step=0.01), F.ones((1, 1, 5, 1))),
    "one_hot": F.broadcast_mul(F.one_hot(labels, 3), F.expand_dims(x, -1)),
    **{
        f"pick {mode}": F.pick(x, F.max(labels, 1) - 2, axis=1, mode=mode)
        for mode in ("clip", "wrap")
    },
    "softmax": F.softmax(x, axis=1, temperature=2.0) + F.log_softmax(y),
    **{
        f"Activation {kind}": nn.Activation(kind)(x)
        for kind in ("relu", "sigmoid", "tanh", "softrelu", "softsign")
    },
    **{type(one).__name__: one(x) for one in (nn.LeakyReLU(0.1), nn.PReLU(), nn.ELU())},
    "GELU and Swish": nn.GELU()(x) + nn.Swish()(y),
    "Dense": F.broadcast_add(nn.Dense(3, flatten=False)(x), nn.Dense(3)(y).reshape((0, 1, 1, 3))),
    "Embedding": nn.Embedding(4, 3)(labels),
    "Conv1D": nn.Conv1D(4, 3, 2, 1)(frames),
    "Conv2D": nn.Conv2D(4, (3, 2), (2, 1), (1, 2), (1, 2), groups=2, use_bias=False)(x),
    "Conv2DTranspose": nn.Conv2DTranspose(4, 3, 2, 1, 1, in_channels=6)(x),
    **{
        f"{kind.__name__} {options}": kind(3, 2, **options)(x)
        for kind in (nn.MaxPool2D, nn.AvgPool2D)
        for options in ({}, {"padding": 1}, {"padding": (0, 1), "ceil_mode": True})
    },
    "pooling past the edge": nn.MaxPool2D(2, ceil_mode=True)(x)
    + nn.AvgPool2D(2, ceil_mode=True)(y),
    "pooling without the padding": nn.AvgPool2D(3, 2, 1, count_include_pad=False)(x),
    "global pooling": nn.GlobalAvgPool2D()(x) + nn.GlobalMaxPool2D()(y),
    "adaptive pooling": F.contrib.AdaptiveAvgPooling2D(x, output_size=(2, 3)),
    "UpSampling": F.UpSampling(x, scale=2, sample_type="nearest"),
    "BatchNorm": nn.BatchNorm(momentum=0.7)(x),
    "BatchNorm with MXNet's defaults": F.BatchNorm(x),
    "BatchNorm on the last axis": nn.BatchNorm(axis=2)(frames),
    "BatchNorm with its statistics": nn.BatchNorm(use_global_stats=True)(x),
    "LayerNorm": nn.LayerNorm(axis=1)(x),
    "InstanceNorm": nn.InstanceNorm(scale=True)(x),
    "GroupNorm": nn.GroupNorm(2)(x),
    **{
        f"L2 {mode}": F.L2Normalization(x, mode=mode) for mode in ("instance", "channel", "spatial")
    },
    "no dropout": F.Dropout(x, p=0),
    "LSTM": rnn.LSTM(5, 2, bidirectional=True, input_size=35)(frames),
    "GRU": rnn.GRU(5, 2, "NTC", input_size=35)(frames),
    "RNN": rnn.RNN(5, input_size=35)(frames) + rnn.RNN(5, 1, "tanh", input_size=35)(frames),
    "cells": unrolled(rnn.BidirectionalCell(rnn.LSTMCell(3), rnn.GRUCell(3))),
    "CTCLoss": F.CTCLoss(frames, F.var("labels"), blank_label="last"),
}


@pytest.mark.parametrize("training", [True, False], ids=["training", "inference"])
@pytest.mark.parametrize("name", CASES)
def test_an_operator_gives_mxnets_outputs_and_gradients(name, training):
    symbol, rng = CASES[name], np.random.default_rng(0)
    known = {"x": (4, 6, 5, 7), "y": (4, 6, 5, 7), "labels": (6, 2)}
    shapes = {key: known[key] for key in symbol.list_inputs() if key in known}
    mxnet = symbol.simple_bind(mx.cpu(), **shapes)
    for key, array in (mxnet.arg_dict | mxnet.aux_dict).items():
        array[:] = rng.normal(size=array.shape) * (1 if key in known else 0.3)
    for array in mxnet.aux_dict.values():
        array[:] = array.abs() + 0.5
    if "labels" in shapes:
        mxnet.arg_dict["labels"][:] = [[1, 1], [0, -1], [-1, -1], [33, 2], [5, -1], [0, 0]]
    given = {key: torch.tensor(a.asnumpy()) for key, a in (mxnet.arg_dict | mxnet.aux_dict).items()}
    learned = {key: given[key].requires_grad_() for key in mxnet.arg_dict if key != "labels"}

    expected = mxnet.forward(is_train=training)[0].asnumpy()
    (output,) = TorchGraph(symbol.tojson())(given, Pass(Device(), training))
    assert output.shape == expected.shape
    np.testing.assert_allclose(output.detach(), expected, rtol=1e-4, atol=2e-5)
    if not training:
        return
    head = rng.normal(size=expected.shape).astype("f4")
    mxnet.backward(mx.nd.array(head))
    if output.requires_grad:
        output.backward(torch.tensor(head))
    for key, array in learned.items():
        grad = torch.zeros_like(array) if array.grad is None else array.grad
        np.testing.assert_allclose(grad, mxnet.grad_dict[key].asnumpy(), 1e-3, 1e-4, err_msg=key)
    for key, array in mxnet.aux_dict.items():
        np.testing.assert_allclose(given[key], array.asnumpy(), rtol=1e-5, err_msg=key)


def test_every_operator_has_a_case():
    used = {node["op"] for one in CASES.values() for node in json.loads(one.tojson())["nodes"]}
    assert sorted(OPERATORS.keys() - used) == []


@pytest.mark.parametrize(
    "layer",
    [nn.Dropout(0.25), nn.Dropout(0.25, axes=(1,)), rnn.LSTM(40, 2, dropout=0.25, input_size=40)],
)
def test_dropout_draws_from_the_generator_of_its_pass(layer):
    symbol = layer(x)
    shapes = dict(zip(symbol.list_arguments(), symbol.infer_shape(x=(50, 3, 40))[0], strict=True))
    given = {key: torch.full(shape, 1.0 if key == "x" else 0.02) for key, shape in shapes.items()}
    graph, before = TorchGraph(symbol.tojson()), torch.get_rng_state()

    def run(seed, training=True):
        return graph(given, Pass(Device(), training, torch.Generator().manual_seed(seed)))[0]

    assert torch.equal(run(1), run(1))
    assert not torch.equal(run(1), run(2))
    assert run(1).mean().item() == pytest.approx(run(1, training=False).mean().item(), rel=0.03)
    assert torch.equal(torch.get_rng_state(), before)


def test_all_that_is_lacking_is_named_at_once():
    symbol = F.Pooling(F.arctan(F.sort(x)), kernel=(2, 2), pool_type="lp", p_value=2)
    with pytest.raises(SettingsError, match="no operator Pooling with p_value=2, arctan, sort"):
        TorchGraph(symbol.tojson())
    with pytest.raises(SettingsError, match="Convolution with layout=NHWC"):
        TorchGraph(nn.Conv2D(2, 3, layout="NHWC")(x).tojson())
