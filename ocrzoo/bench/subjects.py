"""What `--model` names, as something that can be trained and run."""

from __future__ import annotations

import dataclasses
import functools
import json
import pkgutil
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ocrzoo._mxnet import gluon, mx
from ocrzoo.api import family_of, resolve_settings
from ocrzoo.bench.job import Case, Job
from ocrzoo.errors import DataError, SettingsError, first_line, suggest
from ocrzoo.models.contexts import replica_contexts
from ocrzoo.models.registry import ARCHITECTURES
from ocrzoo.models.transfer import to_device
from ocrzoo.models.weights import get_weights, set_weights
from ocrzoo.store.exported import SYMBOL
from ocrzoo.store.folder import ModelFolder, read_params
from ocrzoo.store.zoo import pretrained_names
from ocrzoo.training.devices import choose_contexts
from ocrzoo.training.settings import Settings
from ocrzoo.training.step import GluonLearner, Loss
from ocrzoo.training.task import Batch, Learner, Source, Task

_FREE_WIDTH = 160  # for a model that takes any width, unless --shape says otherwise
_OF_THE_RUN = (
    "out",
    "overwrite",
    "init",
    "resume",
    "gpus",
    "devices",
    "kvstore",
    "threads",
    "tune",
)

Inputs = dict[str, np.ndarray]


class Unavailable(Exception):
    """This model has no such part, or this environment cannot run it."""


class Training(NamedTuple):
    source: Source
    learner: Callable[[], Learner]
    workers: int
    real_input: bool  # False: the source only repeats random numbers


def open_subject(job: Job) -> Subject:
    name = job.model or ""
    if name in ARCHITECTURES:
        return Architecture(job, {"model": name})
    if name.startswith("gluoncv:"):
        return Classifier(job)
    if name.endswith("-symbol.json"):
        return Symbol(job, Path(name))
    if not Path(name).exists() and name not in pretrained_names() and "/" not in name:
        known = [*ARCHITECTURES, *pretrained_names(), "gluoncv:NAME"]
        raise SettingsError(f"unknown model {name!r}; {suggest(name, known)}")
    folder = ModelFolder.open(name)
    return Symbol(job, folder.path / SYMBOL) if folder.export else Saved(job, folder)


class Subject:
    onnx_folder: ModelFolder | None = None  # an ONNX export, to be run as it is

    def __init__(self, job: Job) -> None:
        self.job = job

    def contexts(self, count: int | None) -> list[Any]:
        given = choose_contexts(self.job.gpus, self.job.devices)
        if not self.job.devices and given == [mx.cpu()]:
            return [mx.cpu(number) for number in range(count or 1)]
        if (count or 0) > len(given):
            raise SettingsError(f"--device-count is {count}, but {len(given)} devices are given")
        return given[:count]

    def net(self, context: Any) -> Any:
        raise NotImplementedError

    def example(self, count: int) -> Inputs:
        raise NotImplementedError

    def training(self, case: Case) -> Training:
        raise NotImplementedError


class Architecture(Subject):
    """One of the zoo's own, as `train` would set it up."""

    def __init__(self, job: Job, values: dict[str, Any]) -> None:
        super().__init__(job)
        self._values = values
        self._task = functools.lru_cache(1)(self._make_task)

    def net(self, context: Any) -> Any:
        description, weights = self._untrained
        net = ARCHITECTURES[description["architecture"]].build(**description["arguments"])
        set_weights(net, weights, [context])
        return net

    def example(self, count: int) -> Inputs:
        description, _ = self._untrained
        if "users" not in description and not self.job.shape:
            shape = self._task(None, None, None, True).source.make(0)[0].shape[1:]
            return _pixels(count, shape)
        return _example(description, count, self.job.shape)

    def training(self, case: Case) -> Training:
        task = self._task(case.batch_size, case.workers, case.devices, case.hybridize)
        return Training(task.source, task.learner, task.settings.workers or 0, True)

    def _make_task(
        self, batch_size: int | None, workers: int | None, devices: int | None, hybridize: bool
    ) -> Task:
        chosen = {"batch_size": batch_size, "workers": workers, "hybridize": hybridize}
        given = {key: value for key, value in chosen.items() if value is not None}
        few = {"val_size": 8} if "data" not in self.job.settings | self._values else {}
        settings = resolve_settings({**few, **self._values, **self.job.settings, **given})
        make = pkgutil.resolve_name(family_of(settings.model).task)
        task: Task = make(dataclasses.replace(settings, out="."), self.contexts(devices))
        return task

    @functools.cached_property
    def _untrained(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        task = self._task(None, None, None, True)
        learner = task.learner()
        if not isinstance(learner, GluonLearner):
            raise SettingsError("every solver fills the same network: leave out the solver")
        return task.describe(weights := learner.weights())[0], weights


class Saved(Architecture):
    """A model folder. It trains as its run did, as far as its report tells."""

    def __init__(self, job: Job, folder: ModelFolder) -> None:
        used = folder.training_settings()
        values = {k: v for k, v in used.items() if v is not None and k not in _OF_THE_RUN}
        if not values:
            values = {"init": str(folder.path)}
            if folder.description["data"]["kind"] == "lines" and "data" not in job.settings:
                values["generator"] = "lines"
        super().__init__(job, values)
        self._folder = folder

    def net(self, context: Any) -> Any:
        return self._folder.net([context])

    def example(self, count: int) -> Inputs:
        return _example(self._folder.description, count, self.job.shape)


class Foreign(Subject):
    """A network without data of its own: it trains on one random batch, with momentum SGD."""

    loss: Loss

    def batch(self, count: int) -> Batch:
        return tuple(self.example(count).values())

    def training(self, case: Case) -> Training:
        batch = self.batch(case.batch_size or 32)
        settings = Settings(optimizer="sgd", lr=1e-3, hybridize=case.hybridize)

        def learner() -> Learner:
            contexts = self.contexts(case.devices)
            net = self.net(contexts[0])
            weights = get_weights(net)
            net.collect_params().reset_ctx(replica_contexts(contexts))
            return GluonLearner(net, weights, self.loss, settings, contexts)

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


class Symbol(Foreign):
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
            return _example(self._folder.description, count, self.job.shape)
        return {self._input: _pixels(count, self.job.shape)["data"] / np.float32(255)}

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
        last = json.loads(symbol.tojson())["nodes"][-1]["op"]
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
        if len(names := [name for name in inputs if name not in stored]) != 1:
            raise DataError(f"{self._path} has the inputs {names}, and bench feeds exactly one")
        return str(names[0])


def _example(description: dict[str, Any], count: int, shape: tuple[int, ...]) -> Inputs:
    if "users" in description:
        rng, rows = np.random.default_rng(0), description["arguments"]
        return {side: rng.integers(rows[f"{side}s"], size=count) for side in ("user", "item")}
    own = description["channels"], description["height"], description["width"] or _FREE_WIDTH
    return _pixels(count, shape or own)


def _pixels(count: int, shape: tuple[int, ...]) -> Inputs:
    return {"data": np.random.default_rng(0).integers(256, size=(count, *shape), dtype=np.uint8)}
