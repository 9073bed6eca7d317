"""MXNet's arithmetic and its operators on shapes, written with PyTorch.

Each function takes an operator's inputs by position, and its options by MXNet's names and with
MXNet's defaults. An option that a function does not name, or a value that its `Literal` does not
list, is refused before anything runs. A function that names `run` also gets the `Pass`.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ocrzoo.backend.pytorch.device import Device

Sizes = tuple[int, ...]
Axes = int | Sizes | None
Bounds = int | tuple[int | None, ...] | None
Float32 = Literal["float32", None]
Operator = Callable[..., Any]

OPERATORS: dict[str, Operator] = {}


class Pass(NamedTuple):
    """One pass through a graph: where it runs, whether it trains, and its random numbers."""

    device: Device
    training: bool = False
    random: torch.Generator | None = None


def named(*names: str, table: dict[str, Operator] = OPERATORS) -> Callable[[Operator], Operator]:
    """List a function under the names that its operator has in a symbol's JSON."""

    def register(function: Operator) -> Operator:
        table.update(dict.fromkeys(names, function))
        return function

    return register


def as_tuple(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _without_options(function: Operator) -> Operator:
    return lambda *inputs: function(*inputs)


def _with_scalar(function: Operator, swapped: bool = False) -> Operator:
    def apply(x: Tensor, *, scalar: float, is_int: bool = False) -> Tensor:
        return function(scalar, x) if swapped else function(x, scalar)

    return apply


def _as_numbers(compare: Operator) -> Operator:
    """MXNet's comparisons give 0 and 1 in the type of their input."""
    return lambda x, other: compare(x, other).to(x.dtype)


def _reduction(function: Operator) -> Operator:
    def reduce(
        x: Tensor, *, axis: Axes = None, keepdims: bool = False, exclude: bool = False
    ) -> Tensor:
        every = list(range(x.ndim))
        if axis in (None, ()):
            axes = every
        else:
            given = [one % x.ndim for one in as_tuple(axis)]
            axes = [one for one in every if one not in given] if exclude else given
        return torch.atleast_1d(function(x, axes, keepdims)) if axes else x

    return reduce


_UNARY = ("abs", "sign", "square", "sqrt", "rsqrt", "reciprocal", "negative", "floor", "ceil")
_FUNCTIONS = ("exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "relu", "sigmoid")
_PLAIN = {
    **{name: getattr(torch, name) for name in (*_UNARY, *_FUNCTIONS, "zeros_like", "ones_like")},
    "softsign": functional.softsign,
    "_copy": lambda x: x,
    "BlockGrad": torch.detach,
    "Flatten": lambda x: x.reshape(len(x), -1),
    "reshape_like": lambda x, other: x.reshape(other.shape),
    "broadcast_like": lambda x, other: x.expand(other.shape),
    "add_n": lambda *inputs: functools.reduce(operator.add, inputs),
    **dict.fromkeys(("elemwise_add", "broadcast_add"), operator.add),
    **dict.fromkeys(("elemwise_sub", "broadcast_sub"), operator.sub),
    **dict.fromkeys(("elemwise_mul", "broadcast_mul"), operator.mul),
    **dict.fromkeys(("elemwise_div", "broadcast_div"), operator.truediv),
    **dict.fromkeys(("_power", "broadcast_power"), operator.pow),
    **dict.fromkeys(("_maximum", "broadcast_maximum"), lambda x, y: torch.where(x >= y, x, y)),
    **dict.fromkeys(("_minimum", "broadcast_minimum"), lambda x, y: torch.where(x <= y, x, y)),
}
_COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "lesser": operator.lt,
    "lesser_equal": operator.le,
}
OPERATORS |= {name: _without_options(function) for name, function in _PLAIN.items()}
for _name, _compare in _COMPARISONS.items():
    OPERATORS[f"_{_name}"] = OPERATORS[f"broadcast_{_name}"] = _as_numbers(_compare)
    OPERATORS[f"_{_name}_scalar"] = _with_scalar(_as_numbers(_compare))
OPERATORS |= {
    "_plus_scalar": _with_scalar(operator.add),
    "_minus_scalar": _with_scalar(operator.sub),
    "_rminus_scalar": _with_scalar(operator.sub, swapped=True),
    "_mul_scalar": _with_scalar(operator.mul),
    "_div_scalar": _with_scalar(operator.truediv),
    "_rdiv_scalar": _with_scalar(operator.truediv, swapped=True),
    "_power_scalar": _with_scalar(operator.pow),
    "_maximum_scalar": _with_scalar(lambda x, least: torch.where(x >= least, x, least)),
    "_minimum_scalar": _with_scalar(lambda x, most: torch.where(x <= most, x, most)),
    "sum": _reduction(torch.sum),
    "mean": _reduction(torch.mean),
    "max": _reduction(torch.amax),
    "min": _reduction(torch.amin),
}


@named("clip")
def _clip(x: Tensor, *, a_min: float, a_max: float) -> Tensor:
    return x.clamp(a_min, a_max)


@named("hard_sigmoid")
def _hard_sigmoid(x: Tensor, *, alpha: float = 0.2, beta: float = 0.5) -> Tensor:
    return (x * alpha + beta).clamp(0, 1)


@named("Cast")
def _cast(x: Tensor, *, dtype: Literal["float32", "float64", "int32", "int64"]) -> Tensor:
    return x.to(getattr(torch, dtype))


@named("where")
def _where(condition: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """A condition with one axis chooses whole rows."""
    return torch.where(
        condition.reshape(*condition.shape, *[1] * (x.ndim - condition.ndim)) != 0, x, y
    )


@named("dot")
def _dot(a: Tensor, b: Tensor, *, transpose_a: bool = False, transpose_b: bool = False) -> Tensor:
    first, second = 0 if transpose_a else a.ndim - 1, b.ndim - 1 if transpose_b else 0
    return torch.atleast_1d(torch.tensordot(a, b, ([first], [second])))


@named("batch_dot", "_linalg_gemm2")
def _products(
    a: Tensor, b: Tensor, *, transpose_a: bool = False, transpose_b: bool = False, alpha: float = 1
) -> Tensor:
    product = (a.mT if transpose_a else a) @ (b.mT if transpose_b else b)
    return product if alpha == 1 else product * alpha


@named("_zeros")
def _zeros(*, run: Pass, shape: int | Sizes, dtype: Float32 = None) -> Tensor:
    """A size of 0 is left to MXNet to infer, such as the batch of an LSTM. Here it broadcasts."""
    return torch.zeros([size or 1 for size in as_tuple(shape)], device=run.device.torch_device)


@named("_ones")
def _ones(*, run: Pass, shape: int | Sizes, dtype: Float32 = None) -> Tensor:
    return torch.ones([size or 1 for size in as_tuple(shape)], device=run.device.torch_device)


@named("_contrib_arange_like")
def _arange_like(
    x: Tensor, *, start: float = 0, step: float = 1, axis: int | None = None
) -> Tensor:
    shape = x.shape if axis is None else (x.shape[axis],)
    numbers = torch.arange(math.prod(shape), dtype=x.dtype, device=x.device)
    return (numbers * step + start).reshape(shape)


@named("one_hot")
def _one_hot(indices: Tensor, *, depth: int, dtype: Float32 = None) -> Tensor:
    return (indices.long()[..., None] == torch.arange(depth, device=indices.device)).float()


@named("pick")
def _pick(
    x: Tensor,
    indices: Tensor,
    *,
    axis: int = -1,
    keepdims: bool = False,
    mode: Literal["clip", "wrap"] = "clip",
) -> Tensor:
    size, shape = x.shape[axis], list(x.shape)
    shape[axis] = 1
    places = indices.long() % size if mode == "wrap" else indices.long().clamp(0, size - 1)
    picked = x.gather(axis, places.reshape(shape))
    return picked if keepdims else picked.squeeze(axis)


@named("Reshape")
def _reshape(x: Tensor, *, shape: int | Sizes, reverse: bool = False) -> Tensor:
    """Besides -1, the codes are: 0 keeps a size, -2 all the rest, -3 merges two, -4 splits one."""
    way = -1 if reverse else 1
    old, codes, new = list(x.shape)[::way], iter(as_tuple(shape)[::way]), list[int]()
    for code in codes:
        taken = {-2: len(old), -3: 2}.get(code, 1)
        sizes, old = old[:taken], old[taken:]
        if code == -4:
            first, second = next(codes), next(codes)
            first = sizes[0] // second if first == -1 else first
            new += first, sizes[0] // first
        else:
            new += sizes if code in (0, -2) else [math.prod(sizes) if code == -3 else code]
    return x.reshape(new[::way])


@named("transpose")
def _transpose(x: Tensor, *, axes: Sizes | None = None) -> Tensor:
    return x.permute(axes or tuple(reversed(range(x.ndim))))


@named("SwapAxis")
def _swap_axes(x: Tensor, *, dim1: int = 0, dim2: int = 0) -> Tensor:
    return x.transpose(dim1, dim2)


@named("expand_dims")
def _expand_dims(x: Tensor, *, axis: int) -> Tensor:
    return x.unsqueeze(axis)


@named("squeeze")
def _squeeze(x: Tensor, *, axis: Axes = None) -> Tensor:
    return torch.atleast_1d(x.squeeze() if axis is None else x.squeeze(axis))


@named("Concat", "_rnn_param_concat")
def _concat(*inputs: Tensor, dim: int = 1) -> Tensor:
    return torch.cat(inputs, dim)


@named("stack")
def _stack(*inputs: Tensor, axis: int = 0) -> Tensor:
    return torch.stack(inputs, axis)


@named("SliceChannel")
def _split(x: Tensor, *, num_outputs: int, axis: int = 1, squeeze_axis: bool = False) -> Any:
    return x.unbind(axis) if squeeze_axis else x.chunk(num_outputs, axis)


@named("slice_axis")
def _slice_axis(x: Tensor, *, axis: int, begin: int, end: int | None = None) -> Tensor:
    start, stop, _ = slice(begin, end).indices(x.shape[axis])
    return x.narrow(axis, start, stop - start)


@named("slice")
def _slice(x: Tensor, *, begin: Bounds, end: Bounds, step: Bounds = ()) -> Tensor:
    starts = as_tuple(begin)
    steps = as_tuple(step) or [None] * len(starts)
    for axis, part in enumerate(map(slice, starts, as_tuple(end), steps)):
        start, stop, stride = part.indices(x.shape[axis])
        if stride < 0:  # PyTorch's slices run forwards only
            last = x.shape[axis] - 1
            x, start, stop, stride = x.flip(axis), last - start, last - stop, -stride
        x = x[(*[slice(None)] * axis, slice(start, stop, stride))]
    return x


@named("slice_like")
def _slice_like(x: Tensor, other: Tensor, *, axes: int | Sizes = ()) -> Tensor:
    for axis in as_tuple(axes) or range(x.ndim):
        x = x.narrow(axis, 0, other.shape[axis])
    return x


@named("reverse")
def _reverse(x: Tensor, *, axis: int | Sizes) -> Tensor:
    return x.flip(as_tuple(axis))


@named("SequenceReverse")
def _reverse_in_time(x: Tensor, *, use_sequence_length: Literal[False] = False) -> Tensor:
    return x.flip(0)


@named("tile")
def _tile(x: Tensor, *, reps: int | Sizes) -> Tensor:
    return x.tile(as_tuple(reps))


@named("repeat")
def _repeat(x: Tensor, *, repeats: int, axis: int | None = None) -> Tensor:
    return x.repeat_interleave(repeats, axis)


@named("broadcast_to")
def _broadcast_to(x: Tensor, *, shape: Sizes) -> Tensor:
    return x.expand([size or -1 for size in shape])


@named("broadcast_axis")
def _broadcast_axis(x: Tensor, *, axis: int | Sizes, size: int | Sizes) -> Tensor:
    shape = list(x.shape)
    for place, wanted in zip(as_tuple(axis), as_tuple(size), strict=True):
        shape[place] = wanted
    return x.expand(shape)


@named("Pad")
def _pad(
    x: Tensor,
    *,
    mode: Literal["constant", "edge", "reflect"],
    pad_width: Sizes,
    constant_value: float = 0,
) -> Tensor:
    """MXNet lists the axes in order, and never pads the first two. PyTorch begins at the last."""
    sides = [size for axis in range(x.ndim - 1, 1, -1) for size in pad_width[2 * axis :][:2]]
    if mode == "constant":
        return functional.pad(x, sides, value=constant_value)
    return functional.pad(x, sides, "replicate" if mode == "edge" else mode)
