"""Putting together the learner of a network for a run's devices."""

from collections.abc import Callable, Sequence
from functools import partial

from ocrzoo.backend.devices import backend_of, single_cores
from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.contexts import (
    feeding_thread,
    prepare_context,
    replica_contexts,
)
from ocrzoo.backend.mxnet.symbols import is_random, json_of
from ocrzoo.backend.mxnet.weights import parameters
from ocrzoo.backend.types import Context, Network
from ocrzoo.settings import Settings
from ocrzoo.store.folder import Weights
from ocrzoo.system.parallel import Threads
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.learners.agreement import (
    check_activations_and_optimizer,
    check_agreement,
    comparable,
    needs_check,
)
from ocrzoo.training.learners.layout import FlatLayout
from ocrzoo.training.learners.mxnet_replicas import CpuReplica, GluonReplica
from ocrzoo.training.learners.network import HostMemory, Memory, NetworkLearner, Replica
from ocrzoo.training.learners.objective import Loss, LossKernel
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.task import Source

# A GPU multiplies so many numbers in about the time that the launch of a kernel takes.
_LAUNCH_WORK = 5e7


def checked_learner(
    build: Callable[[], Network],
    weights: Weights,
    loss: Loss,
    source: Source,
    settings: Settings,
    contexts: Sequence[Context],
    group: WorkerGroup | None = None,
    loss_kernel: LossKernel | None = None,
    static_shape: bool = True,
) -> NetworkLearner:
    """The learner of a run. `static_shape` says that all of its batches have one shape.

    Raises TrainingError if the devices do not agree with MXNet on the CPU about the first batch.
    """
    if backend_of(contexts) == "torch":
        from ocrzoo.backend.pytorch.graph import TorchGraph

        # This names any operator that is lacking, also one that the check below leaves out.
        TorchGraph(json_of(loss(mx.sym, build(), mx.sym.var("images"), mx.sym.var("truth"))))
    optimizer = Optimizer.of(settings)
    if needs_check(settings, contexts):
        check_activations_and_optimizer(network_learner, optimizer, contexts)
        make, make_smooth = (
            partial(network_learner, build, weights, comparable(loss, smooth))
            for smooth in (False, True)
        )
        check_agreement(make, weights, source.make(0), contexts, make_smooth)
    if settings.replicas:
        contexts = single_cores(backend_of(contexts), settings.replicas)
    cpu_replica = partial(CpuReplica, loss_kernel=loss_kernel, static_shape=static_shape)
    options = settings.hybridize, cpu_replica, settings.seed if is_random(build()) else None, group
    mixed = settings.precision == "bfloat16"
    return network_learner(build, weights, loss, optimizer, contexts, *options, mixed)


def network_learner(
    build: Callable[[], Network],
    weights: Weights,
    loss: Loss,
    optimizer: Optimizer,
    contexts: Sequence[Context],
    hybridize: bool = True,
    cpu_replica: Callable[..., Replica] | None = None,
    seed: int | None = None,
    group: WorkerGroup | None = None,
    mixed_precision: bool = False,
) -> NetworkLearner:
    """A learner with a replica on each context. `build` gives a new block.

    `cpu_replica` makes the replicas on MXNet's single cores, which by default are plain Gluon.
    """
    net, is_torch = build(), backend_of(contexts) == "torch"
    shapes = {name: weights[name].shape for name in parameters(net)}
    trained = [name for name, one in parameters(net).items() if one.grad_req != "null"]
    layout = FlatLayout(shapes, trained, optimizer.name == "muon", _LAUNCH_WORK if is_torch else 0)
    replicas: list[Replica]
    memory: Memory
    if is_torch:
        from ocrzoo.backend.pytorch.device import device_threads, open_device
        from ocrzoo.training.learners.torch_replica import TorchReplica

        devices = [open_device(context, mixed_precision) for context in contexts]
        replicas = [TorchReplica(build(), loss, layout, device) for device in devices]
        memory, threads = devices[0], device_threads(contexts)
    else:
        contexts = replica_contexts(contexts) if contexts[1:] else [prepare_context(contexts[0])]
        replicas = [
            cpu_replica(net, loss, layout, context)
            if cpu_replica and hybridize and feeding_thread(context)
            else GluonReplica(build(), loss, layout, context, hybridize)
            for context in contexts
        ]
        names = [feeding_thread(one) or (str(one) if contexts[1:] else None) for one in contexts]
        memory, threads = HostMemory(), Threads(names)
    return NetworkLearner(
        net, weights, trained, layout, replicas, threads, memory, optimizer, seed, group
    )
