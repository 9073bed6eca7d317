"""Refusing a training batch that would not fit, before any is made."""

import math
from collections.abc import Sequence
from typing import Any

from ocrzoo.backend.devices import free_gpu_memory
from ocrzoo.backend.mxnet import mx
from ocrzoo.errors import SettingsError
from ocrzoo.system.machine import available_memory
from ocrzoo.system.parallel import queue_length

_COPIES_OF_WEIGHTS = 6  # with the gradient, the optimizer's arrays, and those for validation


def check_memory(
    net: Any, batch_shape: Sequence[int], contexts: Sequence[Any], ranks: int, loaders: int
) -> None:
    """`ranks` processes share each batch, and `loaders` make batches ahead. The estimate is low."""
    count, *shape = batch_shape
    graph = net(mx.sym.var("data")).get_internals()
    one, two = (sum(map(math.prod, graph.infer_shape(data=(n, *shape))[1])) for n in (1, 2))
    activations, weights = 4 * (two - one), 4 * (2 * one - two)  # bytes; the first for one image
    share = math.ceil(count / ranks / len(contexts))
    replica = share * activations + _COPIES_OF_WEIGHTS * weights
    gpus = [context for context in contexts if context.device_type == "gpu"]
    batches = count * math.prod(shape) * (1 + queue_length(loaders))
    places = [(f" on gpu:{gpu.device_id}", replica, free_gpu_memory(gpu)) for gpu in gpus]
    places.append(("", batches + replica * (len(contexts) - len(gpus)), available_memory()))
    for place, needed, free in places:
        if needed > free:
            raise SettingsError(
                f"training this network on batches of {count:,} images takes at least "
                f"{needed / 1e9:,.1f} GB, which is over the limit of the {free / 1e9:.1f} GB that "
                f"are free{place}: lower `batch_size`, or the size of the network"
            )
