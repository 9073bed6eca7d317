"""A model folder or an export as a function of its inputs. An ONNX export needs no MXNet."""

from collections.abc import Callable, Collection

import numpy as np

from ocrzoo.backend.onnx import Runner, onnx_runner, read_initializers
from ocrzoo.backend.shared_network import SharedNetwork
from ocrzoo.backend.types import Context
from ocrzoo.errors import SettingsError
from ocrzoo.io.names import utf8_name
from ocrzoo.store.folder import SYMBOL, SYMBOL_PARAMS, ModelFolder, Weights, read_params
from ocrzoo.system.installation import need_full
from ocrzoo.system.machine import default_threads


def context_for(device: Context | str) -> Context:
    """The context for a device that a Python caller gave. The CPU's is None, and needs no MXNet."""
    if device is None or device in ("cpu", "cpu:0"):
        return None
    need_full(f"the device {device}")
    from ocrzoo.backend.devices import usable_context

    return usable_context(device)


def is_cpu(context: Context) -> bool:
    return context is None or context.device_type == "cpu"


def image_network(
    folder: ModelFolder, context: Context, softmax: bool
) -> Callable[[np.ndarray], np.ndarray]:
    """A model or an export as a function of a batch of pixels. Several threads may call it."""
    network = _image_network(folder, context, softmax)
    return network if is_cpu(context) else SharedNetwork(network, context.device_id)


def _image_network(
    folder: ModelFolder, context: Context, softmax: bool
) -> Callable[[np.ndarray], np.ndarray]:
    if folder.export:  # it holds any softmax already
        run = runner(folder, context)
        return lambda pixels: run({"data": pixels})
    from ocrzoo.backend.forward import GluonForward
    from ocrzoo.backend.mxnet.contexts import single_threaded_contexts

    net = folder.net(single_threaded_contexts(1))  # this checks the shapes of the weights
    return GluonForward(net, folder.weights(), context, default_threads(), softmax)


def runner(folder: ModelFolder, context: Context) -> Runner:
    """The exported graph as a function of its named inputs. Several threads may call it."""
    if folder.export == "onnx":
        if not is_cpu(context):
            raise SettingsError("ocrzoo runs an ONNX export on the CPU only")
        return onnx_runner(folder.onnx_network)
    return _symbol_runner(folder, context)


def exported_arrays(folder: ModelFolder, names: Collection[str]) -> Weights:
    """The float32 arrays of an export that have these names."""
    if folder.export == "onnx":
        return read_initializers(folder.onnx_network, names)
    arrays = read_params(folder.file(SYMBOL_PARAMS))
    return {name: arrays[f"arg:{name}"] for name in names}


def _symbol_runner(folder: ModelFolder, context: Context) -> Runner:
    from ocrzoo.backend.mxnet import mx
    from ocrzoo.backend.mxnet.graph import Graph
    from ocrzoo.backend.mxnet.inference import load_graph

    with utf8_name(folder.file(SYMBOL)) as name:
        symbol = mx.sym.load(name)
    arrays = {
        key.partition(":")[2]: array
        for key, array in read_params(folder.file(SYMBOL_PARAMS)).items()
    }
    return load_graph(Graph(symbol, arrays), context, default_threads())
