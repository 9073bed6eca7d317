"""MXNet's layers and losses, written with PyTorch. `operators.py` explains their form."""

import functools
import math
from contextlib import nullcontext
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional

from ocrzoo.backend.pytorch import operators
from ocrzoo.backend.pytorch.operators import Float32, Operator, Pass, Sizes, as_tuple

OPERATORS: dict[str, Operator] = {}
named = functools.partial(operators.named, table=OPERATORS)

ChannelsFirst = Literal["NCW", "NCHW", "NCDHW", None]

_ACTIVATIONS = {
    "relu": torch.relu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "softrelu": functional.softplus,
    "softsign": functional.softsign,
}
_GATES = {"lstm": 4, "gru": 3, "rnn_tanh": 1, "rnn_relu": 1}


@named("Activation")
def _activation(
    x: Tensor, *, act_type: Literal["relu", "sigmoid", "tanh", "softrelu", "softsign"]
) -> Tensor:
    return _ACTIVATIONS[act_type](x)


@named("LeakyReLU")
def _leaky_relu(
    x: Tensor,
    slopes: Tensor | None = None,
    *,
    act_type: Literal["leaky", "prelu", "elu", "gelu"] = "leaky",
    slope: float = 0.25,
) -> Tensor:
    if act_type == "prelu":
        return functional.prelu(x, slopes)
    if act_type == "gelu":
        return functional.gelu(x)
    return functional.elu(x, slope) if act_type == "elu" else functional.leaky_relu(x, slope)


@named("softmax")
def _softmax(x: Tensor, *, axis: int = -1, temperature: float | None = None) -> Tensor:
    return torch.softmax(x / temperature if temperature else x, axis)


@named("log_softmax")
def _log_softmax(x: Tensor, *, axis: int = -1, temperature: float | None = None) -> Tensor:
    return torch.log_softmax(x / temperature if temperature else x, axis, torch.float32)


@named("FullyConnected")
def _dense(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    num_hidden: int,
    no_bias: bool = False,
    flatten: bool = True,
) -> Tensor:
    return functional.linear(x.reshape(len(x), -1) if flatten else x, weight, bias)


@named("Embedding")
def _embedding(
    rows: Tensor, table: Tensor, *, input_dim: int, output_dim: int, dtype: Float32 = None
) -> Tensor:
    return functional.embedding(rows.long().clamp(0, input_dim - 1), table)


@named("Convolution")
def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    run: Pass,
    kernel: Sizes,
    num_filter: int,
    stride: Sizes = (),
    pad: Sizes = (),
    dilate: Sizes = (),
    num_group: int = 1,
    no_bias: bool = False,
    layout: ChannelsFirst = None,
) -> Tensor:
    convolve = getattr(functional, f"conv{x.ndim - 2}d")
    if x.ndim == 4 and run.device.mixed_precision:  # its kernels are fast only in this layout
        x = x.to(memory_format=torch.channels_last)
    return convolve(x, weight, bias, stride or 1, pad or 0, dilate or 1, num_group)


@named("Deconvolution")
def _transposed_convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    kernel: Sizes,
    num_filter: int,
    stride: Sizes = (),
    pad: Sizes = (),
    adj: Sizes = (),
    dilate: Sizes = (),
    num_group: int = 1,
    no_bias: bool = True,
    layout: ChannelsFirst = None,
) -> Tensor:
    convolve = getattr(functional, f"conv_transpose{x.ndim - 2}d")
    return convolve(x, weight, bias, stride or 1, pad or 0, adj or 0, num_group, dilate or 1)


@named("Pooling")
def _pooling(
    x: Tensor,
    *,
    kernel: Sizes = (),
    stride: Sizes = (),
    pad: Sizes = (),
    pool_type: Literal["max", "avg"] = "max",
    global_pool: bool = False,
    pooling_convention: Literal["valid", "full"] = "valid",
    count_include_pad: bool | None = None,
    layout: ChannelsFirst = None,
) -> Tensor:
    if global_pool:
        kernel, stride, pad = tuple(x.shape[2:]), (), ()
    window = kernel, stride or 1, pad or 0
    partial_windows = pooling_convention == "full"
    if pool_type == "max":
        return getattr(functional, f"max_pool{x.ndim - 2}d")(x, *window, ceil_mode=partial_windows)
    average = getattr(functional, f"avg_pool{x.ndim - 2}d")
    return average(x, *window, partial_windows, count_include_pad in (None, True))


@named("_contrib_AdaptiveAvgPooling2D")
def _adaptive_pooling(x: Tensor, *, output_size: int | Sizes = 1) -> Tensor:
    return functional.adaptive_avg_pool2d(x, (as_tuple(output_size) * 2)[:2])


@named("UpSampling")
def _upsampling(x: Tensor, *, scale: int, sample_type: Literal["nearest"]) -> Tensor:
    return functional.interpolate(x, scale_factor=scale)


@named("BatchNorm")
def _batch_norm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    mean: Tensor,
    variance: Tensor,
    *,
    run: Pass,
    eps: float = 1e-3,
    momentum: float = 0.9,
    fix_gamma: bool = True,
    use_global_stats: bool = False,
    axis: int = 1,
) -> Tensor:
    if axis != 1:
        x = x.movedim(axis, 1)
    gamma = torch.ones_like(gamma) if fix_gamma else gamma
    if run.training and not use_global_stats:
        # MXNet keeps the running mean of the biased variance, and PyTorch of the unbiased one.
        count = x.numel() // x.shape[1]
        unbiased = variance * (count / max(1, count - 1))
        y = functional.batch_norm(x, mean, unbiased, gamma, beta, True, 1 - momentum, eps)
        torch.mul(unbiased, (count - 1) / count, out=variance)
    else:
        y = functional.batch_norm(x, mean, variance, gamma, beta, False, 0.0, eps)
    return y if axis == 1 else y.movedim(1, axis)


@named("LayerNorm")
def _layer_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, *, axis: int = -1, eps: float = 1e-5
) -> Tensor:
    y = functional.layer_norm(x.movedim(axis, -1), gamma.shape, gamma, beta, eps)
    return y.movedim(-1, axis)


@named("InstanceNorm")
def _instance_norm(x: Tensor, gamma: Tensor, beta: Tensor, *, eps: float = 1e-3) -> Tensor:
    return functional.instance_norm(x, weight=gamma, bias=beta, eps=eps)


@named("GroupNorm")
def _group_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, *, num_groups: int = 1, eps: float = 1e-5
) -> Tensor:
    """MXNet has one scale and one shift for each group, and PyTorch for each channel."""
    gamma, beta = (one.repeat_interleave(x.shape[1] // len(one)) for one in (gamma, beta))
    return functional.group_norm(x, num_groups, gamma, beta, eps)


@named("L2Normalization")
def _l2_normalization(
    x: Tensor, *, eps: float = 1e-10, mode: Literal["instance", "channel", "spatial"] = "instance"
) -> Tensor:
    axes = [1] if mode == "channel" else list(range(1 if mode == "instance" else 2, x.ndim))
    return x * torch.rsqrt(x.square().sum(axes, keepdim=True) + eps)


@named("Dropout")
def _dropout(
    x: Tensor,
    *,
    run: Pass,
    p: float = 0.5,
    axes: Sizes = (),
    mode: Literal["training"] = "training",
) -> Tensor:
    if not (run.training and p):
        return x
    shape = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    return x * x.new_empty(shape).bernoulli_(1 - p, generator=run.random) / (1 - p)


@named("RNN")
def _recurrent(
    x: Tensor,
    parameters: Tensor,
    *starts: Tensor,
    run: Pass,
    mode: Literal["lstm", "gru", "rnn_tanh", "rnn_relu"],
    state_size: int,
    num_layers: int,
    bidirectional: bool = False,
    p: float = 0.0,
    state_outputs: bool = False,
    projection_size: Literal[None] = None,
    use_sequence_length: Literal[False] = False,
    lstm_state_clip_min: Literal[None] = None,
    lstm_state_clip_max: Literal[None] = None,
    lstm_state_clip_nan: Literal[False] = False,
) -> Any:
    """Gives the outputs of shape (T, N, C), and the last states."""
    directions, rows = 1 + bidirectional, _GATES[mode] * state_size
    cells = _cells(parameters, x.shape[2], rows, state_size, num_layers, directions)
    states = [start.expand(len(cells), x.shape[1], state_size).contiguous() for start in starts]
    # PyTorch's dropout between layers would draw from its global generator.
    together = 1 if run.training and p else num_layers
    # On a CPU that lacks bfloat16, PyTorch has no recurrent layers of that type.
    needs_float32 = x.is_cpu and not torch.ops.mkldnn._is_mkldnn_bf16_supported()
    ends = []
    for first in range(0, len(cells), together * directions):
        x = _dropout(x, run=run, p=p) if first else x
        chosen = slice(first, first + together * directions)
        begin = [state[chosen] for state in states] if mode == "lstm" else states[0][chosen]
        weights = [array for cell in cells[chosen] for array in cell]
        options = True, together, 0.0, run.training, bool(bidirectional), False
        with torch.autocast("cpu", enabled=False) if needs_float32 else nullcontext():
            x, *last = getattr(torch, mode)(
                x.to(parameters.dtype) if x.is_cpu else x, begin, weights, *options
            )
        ends.append(last)
    return x, *(ends[0] if len(ends) == 1 else map(torch.cat, zip(*ends, strict=True)))


def _cells(
    parameters: Tensor, inputs: int, rows: int, size: int, layers: int, directions: int
) -> list[list[Tensor]]:
    """For each layer and direction, views of its input weights, recurrent weights and two biases.

    The flat array holds all the weights and then all the biases. That is also cuDNN's order, so
    cuDNN can use it without a copy.
    """
    widths = [inputs] * directions + [size * directions] * directions * (layers - 1)
    shapes = [(rows, columns) for width in widths for columns in (width, size)]
    parts = parameters.split([*map(math.prod, shapes), *[rows] * len(shapes)])
    weights = [part.view(shape) for part, shape in zip(parts, shapes, strict=False)]
    biases = parts[len(shapes) :]
    return [[*weights[n : n + 2], *biases[n : n + 2]] for n in range(0, len(shapes), 2)]


@named("CTCLoss")
def _ctc_loss(frames: Tensor, labels: Tensor, *, run: Pass, blank_label: Literal["last"]) -> Tensor:
    """`labels` are padded with -1, and on the host: counting them on a GPU would wait for it."""
    steps, count, classes = frames.shape
    lengths = (labels >= 0).sum(dim=1).tolist()
    (targets,) = run.device.upload([labels.clamp(min=0).long()])
    # As in MXNet, a label that is too long for its frames gets a loss of 0.
    options = {"blank": classes - 1, "reduction": "none", "zero_infinity": True}
    logarithms = frames.log_softmax(2, torch.float32)
    return functional.ctc_loss(logarithms, targets, [steps] * count, lengths, **options)
