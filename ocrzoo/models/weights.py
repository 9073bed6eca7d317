"""Moving numbers between NumPy and a block."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ocrzoo._mxnet import gluon, mx, nd
from ocrzoo.models.transfer import to_device


def parameters(net: Any) -> dict[str, Any]:
    """A block's parameters under the names that `save_parameters` gives them."""
    return dict(net._collect_params_with_prefix())


def get_weights(net: Any) -> dict[str, np.ndarray]:
    return {name: value.list_data()[0].asnumpy() for name, value in parameters(net).items()}


def set_weights(net: Any, weights: Mapping[str, np.ndarray], contexts: Sequence[Any]) -> None:
    """Give every parameter its value; a block without memory yet gets it on `contexts`."""
    for name, parameter in parameters(net).items():
        if parameter.shape not in (None, weights[name].shape):  # an imported symbol gives none
            raise ValueError(f"{name} is {weights[name].shape}, not {parameter.shape}")
        if parameter._data is None:
            parameter.initialize(mx.init.Zero(), ctx=list(contexts))
        parameter.set_data(to_device(weights[name], contexts[0]))


def draw_weights(net: Any, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Starting weights from `rng`, leaving MXNet's global random state alone."""
    weights = {}
    for name, parameter in parameters(net).items():
        shape = parameter.shape
        if isinstance(parameter, gluon.Constant):
            weights[name] = parameter.value.asnumpy()
        elif name.endswith("weight"):  # Glorot's uniform rule
            reach = np.sqrt(4 / ((shape[0] + shape[1]) * np.prod(shape[2:])))
            weights[name] = rng.uniform(-reach, reach, shape).astype(np.float32)
        else:
            value = nd.empty(shape)
            mx.init.create(parameter.init)._init_weight(name, value)
            weights[name] = value.asnumpy()
    return weights
