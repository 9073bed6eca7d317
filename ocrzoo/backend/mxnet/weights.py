"""Moving numbers between NumPy and a block."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import gluon, mx, nd
from ocrzoo.backend.mxnet.transfer import to_device


def parameters(net: Any) -> dict[str, Any]:
    """A block's parameters under the names that `save_parameters` gives them."""
    return dict(net._collect_params_with_prefix())


def get_weights(net: Any) -> dict[str, np.ndarray]:
    return {name: value.list_data()[0].asnumpy() for name, value in parameters(net).items()}


def set_weights(net: Any, weights: Mapping[str, np.ndarray], contexts: Sequence[Any]) -> None:
    """Give every parameter its value. A block that has no memory yet gets it on `contexts`.

    Raises ValueError if an array does not have its parameter's shape.
    """
    for name, parameter in parameters(net).items():
        try:
            parameter.shape = weights[name].shape  # this also fills in sizes that were left open
        except AssertionError:
            raise ValueError(f"{name} is {weights[name].shape}, not {parameter.shape}") from None
        if parameter._data is None:
            parameter.initialize(mx.init.Zero(), ctx=list(contexts))
        parameter.set_data(to_device(weights[name], contexts[0]))


def draw_weights(net: Any, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Starting weights that depend on `rng` alone. All shapes must be known.

    MXNet's global random state is touched only for a parameter with a random initializer.
    """
    weights = {}
    for name, parameter in parameters(net).items():
        shape = parameter.shape
        if isinstance(parameter, gluon.Constant):
            weights[name] = parameter.value.asnumpy()
        elif parameter.init is None:  # Glorot's uniform rule, or Gluon's default for vectors
            fans = sum(shape[:2]) * np.prod(shape[2:])
            reach = np.sqrt(4 / fans) if len(shape) > 1 else 0.07
            weights[name] = rng.uniform(-reach, reach, shape).astype(np.float32)
        else:
            initializer, value = mx.init.create(parameter.init), nd.empty(shape)
            if not isinstance(initializer, mx.init.Zero | mx.init.One | mx.init.Constant):
                mx.random.seed(int(rng.integers(2**31)))
            initializer._init_weight(name, value)
            weights[name] = value.asnumpy()
    return weights
