"""The replicas of a network on MXNet.

The operators of a small network split badly across threads, and OpenMP's threads wait for each
other after every one of them, which takes very long as soon as another program wants a core. So on
a CPU each replica has one thread, and they meet only twice in a step.
"""

import math

import numpy as np

from ocrzoo.backend.mxnet import autograd, mx, nd
from ocrzoo.backend.mxnet.symbols import count_readers, nodes_of, symbol_from
from ocrzoo.backend.mxnet.transfer import HostView, to_device
from ocrzoo.backend.mxnet.weights import parameters, set_weights
from ocrzoo.backend.types import Context, NDArray, Network, Symbol
from ocrzoo.training.learners.layout import FlatLayout
from ocrzoo.training.learners.objective import Loss, LossKernel, NetWithLoss
from ocrzoo.training.task import Batch


def join_recurrent_parameters(symbol: Symbol) -> tuple[Symbol, dict[str, list[str]]]:
    """Give each recurrent layer its parameters as one input, and say which each such input holds.

    Gluon would join them, and split their gradient, in every step.
    """
    graph, joined = nodes_of(symbol), {}
    nodes, readers = graph["nodes"], count_readers(graph)
    for node in nodes:
        if node["op"] == "_rnn_param_concat":  # each of its inputs is a Reshape of a parameter
            parts = [nodes[edge[0]]["inputs"][0][0] for edge in node["inputs"]]
            if all(nodes[part]["op"] == "null" and readers[part] == 1 for part in parts):
                joined[node["name"]] = [nodes[part]["name"] for part in parts]
                node.update(op="null", inputs=[], attrs={})
    return symbol_from(graph), joined


def _seed(seed: int | None, context: Context) -> None:
    if seed is not None:
        mx.random.seed(seed, context)


class GluonReplica:
    """A block of its own, as plain Gluon runs it: on any context, and hybridized or not."""

    def __init__(
        self, net: Network, loss: Loss, layout: FlatLayout, context: Context, hybridize: bool
    ) -> None:
        self._net, self._layout, self._context = net, layout, context
        self._objective = NetWithLoss(net, loss)
        set_weights(net, layout.views(layout.flatten({})), [context])
        net.collect_params().reset_ctx(context)
        self._objective.hybridize(hybridize, static_alloc=True)

    def backward(
        self, weights: np.ndarray, part: Batch, seed: int | None
    ) -> tuple[float, np.ndarray]:
        set_weights(self._net, self._layout.views(weights), [self._context])
        _seed(seed, self._context)
        inputs = [to_device(array, self._context) for array in part]
        with autograd.record():
            losses = self._objective(*inputs)
        losses.backward()
        arrays = {
            name: (one.list_data() if one.grad_req == "null" else one.list_grad())[0].asnumpy()
            for name, one in parameters(self._net).items()
        }
        return float(losses.asnumpy().sum()), self._layout.flatten(arrays)


class CpuReplica:
    """A hybridized graph on one core, whose arrays NumPy reads and writes in place.

    A batch holds the network's input and one array of labels.
    """

    def __init__(
        self,
        net: Network,
        loss: Loss,
        layout: FlatLayout,
        context: Context,
        loss_kernel: LossKernel | None,
        static_shape: bool,
    ) -> None:
        self._loss, self._loss_kernel, self._context = loss, loss_kernel, context
        inputs = [mx.sym.var(f"input{number}") for number in range(3)]
        symbol = net(inputs[1]) if loss_kernel else NetWithLoss(net, loss)(*inputs)
        symbol, joined = join_recurrent_parameters(symbol)
        self._inputs = symbol.list_inputs()
        self._gradient = layout.flatten({})
        self._arrays: dict[str, NDArray] = {}
        # Each parameter's place in the flat array, the arrays of the graph that it goes into and
        # that its gradient comes from, and its place in those.
        self._links: list[tuple[slice, HostView, HostView, slice]] = []
        known = {one.name: (layout.places[name], one) for name, one in parameters(net).items()}
        self._layout = layout
        for name in self._inputs:
            if parts := [known[key] for key in joined.get(name, [name]) if key in known]:
                self._add_array(name, parts, name in joined)
        fed = [number for number, name in enumerate(self._inputs) if name not in self._arrays]
        flags = {"static_alloc": True, "static_shape": static_shape, "data_indices": fed}
        flags["param_indices"] = [n for n in range(len(self._inputs)) if n not in fed]
        self._graph = nd.CachedOp(symbol, list(flags.items()))

    def backward(
        self, weights: np.ndarray, part: Batch, seed: int | None
    ) -> tuple[float, np.ndarray]:
        for place, array, _, own in self._links:
            array.values[own] = weights[place]
        _seed(seed, self._context)
        fed = {f"input{number}": array for number, array in enumerate(part)}
        given = [
            to_device(fed[name], self._context) if name in fed else self._arrays[name]
            for name in self._inputs
        ]
        with autograd.record():
            output = self._graph(*given)
        loss = self._backward_from(output, part)
        statistics = self._layout.statistics  # the block may have layers that it never calls
        self._gradient[statistics] = weights[statistics]
        for place, _, result, own in self._links:
            result.wait()
            self._gradient[place] = result.values[own]
        return loss, self._gradient

    def _backward_from(self, output: NDArray, part: Batch) -> float:
        """Queue the backward pass, and give the loss."""
        (loss_weights, _, labels), context, losses = part, self._context, output
        if self._loss_kernel:
            if found := self._loss_kernel(output.asnumpy(), labels, loss_weights):
                output.backward(to_device(found[1], context))
                return found[0]
            with autograd.record():
                losses = self._loss(nd, lambda _: output, None, to_device(labels, context))
                losses = losses * to_device(loss_weights, context)
        losses.backward()
        return float(losses.asnumpy().sum())

    def _add_array(self, name: str, parts: list[tuple[slice, Network]], is_flat: bool) -> None:
        """An input of the graph that holds these parameters, end to end."""
        ends = np.cumsum([0, *(math.prod(one.shape) for _, one in parts)]).tolist()
        array = nd.zeros((ends[-1],) if is_flat else parts[0][1].shape, self._context)
        if any(one.grad_req != "null" for _, one in parts):
            array.attach_grad()
        self._arrays[name], view = array, HostView(array)
        gradient = view if array.grad is None else HostView(array.grad)
        for number, (place, one) in enumerate(parts):
            result = view if one.grad_req == "null" else gradient
            self._links.append((place, view, result, slice(*ends[number : number + 2])))
