"""The target of a benchmark: whatever `--model` names, as something to train and run."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ocrzoo.backend.devices import backend_of, choose_contexts
from ocrzoo.backend.mxnet import gluon, mx, nd
from ocrzoo.backend.mxnet.symbols import nodes_of
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.backend.mxnet.weights import get_weights, set_weights
from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.bench.job import Case, Job
from ocrzoo.errors import DataError, SettingsError, first_line, suggest
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.store.folder import SYMBOL, ModelFolder, read_params
from ocrzoo.store.spec import Inputs, Spec
from ocrzoo.store.zoo import pretrained_names
from ocrzoo.training.learners.choice import network_learner
from ocrzoo.training.learners.objective import Loss
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.request import make_request
from ocrzoo.training.task import Batch, Learner, Source, Task


class Unavailable(Exception):
    """This model has no such part, or this environment cannot run it."""


class Training(NamedTuple):
    source: Source
    learner: Callable[[], Learner]
    workers: int
    real_input: bool  # False: the source only repeats random numbers


def open_target(job: Job) -> Target:
    name = job.model or ""
    if name in ARCHITECTURES:
        return Untrained(job, {"model": name})
    if name.startswith("gluoncv:"):
        return Classifier(job)
    if name.endswith("-symbol.json"):
        return SymbolFile(job, Path(name))
    if not Path(name).exists() and name not in pretrained_names() and "/" not in name:
        known = [*ARCHITECTURES, *pretrained_names(), "gluoncv:NAME"]
        raise SettingsError(f"unknown model {name!r}; {suggest(name, known)}")
    folder = ModelFolder.open(name)
    return SymbolFile(job, folder.path / SYMBOL) if folder.export else Saved(job, folder)


class Target:
    """A model to measure. This base class has only devices, which is enough for the suite."""

    onnx_folder: ModelFolder | None = None  # an ONNX export, to be run as it is

    def __init__(self, job: Job) -> None:
        self.job = job

    def contexts(self, count: int | None) -> list[Any]:
        given = self._contexts
        if not self.job.devices and given[0].device_type == "cpu":
            return [type(given[0])("cpu", number) for number in range(count or 1)]
        if (count or 0) > len(given):
            raise SettingsError(f"--device-count is {count}, but {len(given)} devices are given")
        return given[:count]

    @property
    def backend(self) -> str:
        return backend_of(self._contexts)

    def wait(self) -> None:
        """Return when every device has done its work."""
        nd.waitall()
        for context in self._contexts:
            if isinstance(context, TorchContext):
                from ocrzoo.backend.pytorch.device import open_device

                open_device(context).wait()

    @functools.cached_property
    def _contexts(self) -> list[Any]:
        job, eager = self.job, None if all(self.job.hybridize) else "--no-hybridize"
        return choose_contexts(job.gpus, job.devices, job.backend, eager)

    def net(self, context: Any) -> Any:
        """The block, with its weights on one of MXNet's contexts."""
        raise NotImplementedError

    def example(self, count: int) -> Inputs:
        raise NotImplementedError

    def training(self, case: Case) -> Training:
        raise NotImplementedError


class Untrained(Target):
    """A registered architecture, as `train` would set it up."""

    def __init__(self, job: Job, values: dict[str, Any]) -> None:
        super().__init__(job)
        self._values = values
        self._task = functools.lru_cache(1)(self._make_task)

    def net(self, context: Any) -> Any:
        spec, weights = self._untrained
        net = ARCHITECTURES[spec.architecture].build(**spec.arguments)
        set_weights(net, weights, [context])
        return net

    def example(self, count: int) -> Inputs:
        shape = self.job.shape or self._task(None, None, None, True).source.make(0)[0].shape[1:]
        return self._untrained[0].example_inputs(count, shape)

    def training(self, case: Case) -> Training:
        task = self._task(case.batch_size, case.workers, case.devices, case.hybridize)
        return Training(task.source, task.learner, task.settings.workers, True)

    def _make_task(
        self, batch_size: int | None, workers: int | None, devices: int | None, hybridize: bool
    ) -> Task:
        chosen = {"batch_size": batch_size, "workers": workers, "hybridize": hybridize}
        given = {key: value for key, value in chosen.items() if value is not None}
        few = {"val_size": 8} if "data" not in self.job.settings | self._values else {}
        if self.job.kind == "ops":  # the profiler sees only MXNet's operators, and no kernels
            given["replicas"] = 0
        request = make_request({**few, **self._values, **self.job.settings, **given, "out": "."})
        task: Task = ARCHITECTURES[request.model].family.make_task.get()(
            request, self.contexts(devices)
        )
        return task

    @functools.cached_property
    def _untrained(self) -> tuple[Spec, dict[str, np.ndarray]]:
        task = self._task(None, None, None, True)
        learner = task.learner()
        if not hasattr(learner, "net"):
            raise SettingsError("every solver fills the same network: leave out the solver")
        weights = learner.weights()
        return task.describe(weights)[0], weights


class Saved(Untrained):
    """A model folder. It trains as its run did, as far as its report tells."""

    def __init__(self, job: Job, folder: ModelFolder) -> None:
        used = folder.training_settings()
        skip = (
            "overwrite",
            "init",
            "resume",
            "gpus",
            "devices",
            "backend",
            "kvstore",
            "tune",
            "threads",
            "replicas",
        )
        values = {key: own for key, own in used.items() if own is not None and key not in skip}
        if not values:
            generating = {} if "data" in job.settings else folder.spec.generator_settings()
            values = {"init": str(folder.path), **generating}
        super().__init__(job, values)
        self._folder = folder

    def net(self, context: Any) -> Any:
        return self._folder.net([context])

    def example(self, count: int) -> Inputs:
        return self._folder.spec.example_inputs(count, self.job.shape)


class Foreign(Target):
    """A network without data of its own: it trains on one random batch, with momentum SGD."""

    loss: Loss

    def batch(self, count: int) -> Batch:
        return tuple(self.example(count).values())

    def training(self, case: Case) -> Training:
        batch = self.batch(case.batch_size or 32)
        optimizer = Optimizer("sgd", 1e-3, momentum=0.9, clip=1.0)

        def learner() -> Learner:
            build, contexts = functools.partial(self.net, mx.cpu()), self.contexts(case.devices)
            weights = get_weights(build())
            return network_learner(build, weights, self.loss, optimizer, contexts, case.hybridize)

        return Training(Source(lambda number: batch), learner, 0, False)


class Classifier(Foreign):
    def net(self, context: Any) -> Any:
        from ocrzoo.models.backbone import gluoncv_classifier

        net = gluoncv_classifier((self.job.model or "").removeprefix("gluoncv:"))
        net.initialize(mx.init.Xavier(), ctx=context)
        net(to_device(self.example(1)["data"], context))  # gives the layers their shapes
        return net

    def example(self, count: int) -> Inputs:
        side = 32 if "cifar" in (self.job.model or "").lower() else 224
        shape = (count, *(self.job.shape or (3, side, side)))
        return {"data": np.random.default_rng(0).standard_normal(shape, np.float32)}

    def batch(self, count: int) -> Batch:
        return self.example(count)["data"], np.arange(count, dtype=np.float32) % 10

    @staticmethod
    def loss(F: Any, net: Any, images: Any, labels: Any) -> Any:
        return -F.pick(F.log_softmax(net(images)), labels)


class SymbolFile(Foreign):
    """X-symbol.json, with the newest X-NNNN.params beside it."""

    def __init__(self, job: Job, path: Path) -> None:
        super().__init__(job)
        self._path, self._folder = path, None
        if (path.parent / "model.json").is_file() and path.name == SYMBOL:
            self._folder = ModelFolder.open(path.parent)
            self.onnx_folder = self._folder if self._folder.export == "onnx" else None
        elif not job.shape:
            raise SettingsError(f"say what shape one input of {path} has, as in --shape 3,224,224")

    def net(self, context: Any) -> Any:
        if self.onnx_folder:
            raise Unavailable("an ONNX export runs in ONNX Runtime alone")
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Cannot decide type")
            net = gluon.SymbolBlock(self._symbol, list(map(mx.sym.var, self.example(1))))
            net.collect_params().load(str(self._params), context, ignore_extra=True)
        return net

    def example(self, count: int) -> Inputs:
        if self._folder:
            return self._folder.spec.example_inputs(count, self.job.shape)
        return {self._input: np.random.default_rng(0).random((count, *self.job.shape), np.float32)}

    @staticmethod
    def loss(F: Any, net: Any, *inputs: Any) -> Any:
        out = net(*inputs)
        return F.mean(F.square(F.flatten(out[0] if isinstance(out, list) else out)), axis=1)

    @functools.cached_property
    def _symbol(self) -> Any:
        try:
            symbol = mx.sym.load(str(self._path))
        except mx.MXNetError as error:
            raise DataError(f"MXNet cannot read {self._path}: {first_line(error)}") from error
        # The Module API's checkpoints end in a loss, which wants labels.
        last = nodes_of(symbol)["nodes"][-1]["op"]
        return mx.sym.softmax(symbol.get_children()[0]) if last == "SoftmaxOutput" else symbol

    @functools.cached_property
    def _params(self) -> Path:
        stem = self._path.name.removesuffix("symbol.json")
        paths = self._path.parent.glob("*.params")
        if not (found := [path for path in paths if path.stem.removeprefix(stem).isdigit()]):
            raise DataError(f"there is no {stem}0000.params beside {self._path}")
        return max(found)

    @functools.cached_property
    def _input(self) -> str:
        inputs = self._symbol.list_inputs()
        stored = {name.partition(":")[2] for name in read_params(self._params)}
        names = [name for name in inputs if name not in stored]
        if len(names) != 1:
            raise DataError(f"{self._path} has the inputs {names}, and bench feeds exactly one")
        return str(names[0])
