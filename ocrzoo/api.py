"""The Python interface. It finds the family of a model and hands the work to it."""

from __future__ import annotations

import logging
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.models.registry import ARCHITECTURES, architecture
from ocrzoo.store.zoo import HOME, pretrained_names

if TYPE_CHECKING:
    from ocrzoo.training.settings import Settings

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


class Family(NamedTuple):
    """Where a family's parts are, as module:name, so that only those in use get imported."""

    settings: str
    task: str
    loader: str


FAMILIES = {
    "text": Family(
        "ocrzoo.text.settings:TextSettings",
        "ocrzoo.text.task:TextTask",
        "ocrzoo.text.recognizer:Recognizer.load",
    ),
    "ratings": Family(
        "ocrzoo.ratings.settings:RatingSettings",
        "ocrzoo.ratings.task:make_task",
        "ocrzoo.ratings.recommender:Recommender.load",
    ),
}


def list_models() -> list[str]:
    """The names that `get_model` takes: architectures, then pretrained models."""
    return [*ARCHITECTURES, *pretrained_names()]


def get_model(name: str, pretrained: bool = False, ctx: Any = None, **arguments: Any) -> Any:
    """A plain HybridBlock. `arguments` go to its class.

    With `pretrained` its weights are loaded on `ctx`, a context or a list of them, and its
    `charset` names its classes. Otherwise it is yet to be initialized, as in GluonCV.
    """
    from ocrzoo._mxnet import mx
    from ocrzoo.models.contexts import prepare_context
    from ocrzoo.store.folder import ModelFolder

    if name not in list_models():
        raise SettingsError(f"unknown model {name!r}; {suggest(name, list_models())}")
    if name in ARCHITECTURES:
        if pretrained:
            raise SettingsError(
                f"{name} is an architecture; pretrained are {', '.join(pretrained_names())}"
            )
        return architecture(name).build(**arguments)
    folder = ModelFolder.open(HOME / name)
    own = folder.description["arguments"]
    if not pretrained:
        return folder.architecture.build(**own | arguments)
    for key in arguments.keys() - {"prefix"}:
        if arguments[key] != own.get(key):
            raise SettingsError(
                f"the weights of {name} fix {key}; to change it, train with init={name!r}"
            )
    contexts = list(ctx) if isinstance(ctx, list | tuple) else [ctx or mx.current_context()]
    net = folder.net([prepare_context(context) for context in contexts], **arguments)
    net.charset = folder.description["charset"]
    return net


def load(model: PathLike, ctx: Any = None) -> Any:
    """A Recognizer or a Recommender from a model folder, an export or a pretrained name.

    A Recognizer runs on the context `ctx`, by default the CPU.
    """
    from ocrzoo.store.folder import ModelFolder

    folder = ModelFolder.open(model)
    return pkgutil.resolve_name(FAMILIES[folder.architecture.family].loader)(folder, ctx)


def export_model(
    model: PathLike, out: PathLike, format: str = "mxnet", overwrite: bool = False
) -> dict[str, Any]:
    """Write a checked export, "mxnet" or "onnx". Gives its `files` and its `max_abs_error`."""
    from ocrzoo.export.verified import export
    from ocrzoo.store.folder import ModelFolder

    return export(ModelFolder.open(model), Path(out), format, overwrite)


def train(
    model: str | None = None, config: PathLike | None = None, progress: bool = False, **values: Any
) -> dict[str, Any]:
    """Train a model, write its folder and give its report.

    Every flag of `ocrzoo train` is an argument, as in `max_seconds=60`. `progress` shows a bar.
    """
    from ocrzoo.training.cluster import serve, serves

    if serves():
        serve()
        raise SystemExit  # as MXNet's own servers do, so that the rest of a script is the workers'
    settings = resolve_settings({"model": model, **values}, config)
    by_mxnet = getattr(settings, "solver", "gluon") == "gluon" and not settings.resume
    if by_mxnet and str(settings.threads) not in ("None", os.environ.get("OMP_NUM_THREADS")):
        log.warning("threads is not used: in Python, set OMP_NUM_THREADS before MXNet loads")
    return train_with(settings, progress)


def train_with(settings: Settings, progress: bool = False) -> dict[str, Any]:
    from ocrzoo.training.run import run

    return run(pkgutil.resolve_name(family_of(settings.model).task), settings, progress)


def family_of(model: str) -> Family:
    return FAMILIES[architecture(model).family]


def resolve_settings(values: Mapping[str, Any], config: PathLike | None = None) -> Settings:
    """Defaults, under a resumed run's settings, under a recipe, under `values`."""
    from ocrzoo.training.options import build_settings, read_recipe
    from ocrzoo.training.settings import Settings

    given = {key: value for key, value in values.items() if value is not None}
    recipe = read_recipe(config) if config else {}
    given = {**_under(given, recipe), **given}
    for key in given.keys() & {"model", "init", "resume", "out"}:  # these are needed first
        given[key] = getattr(build_settings(Settings, {key: given[key]}), key)
    if given.get("resume"):
        return _resumed(given)
    if given.get("init") and "model" not in given:
        from ocrzoo.store.folder import ModelFolder

        given["model"] = ModelFolder.open(given["init"]).description["architecture"]
    if "model" not in given:
        raise SettingsError(f"say which model to train: --model {'|'.join(ARCHITECTURES)}")
    given["model"] = given["model"].lower()
    return build_settings(pkgutil.resolve_name(family_of(given["model"]).settings), given)


def _under(given: Mapping[str, Any], base: Mapping[str, Any]) -> dict[str, Any]:
    """`base` without what `given` replaces: a budget or a choice of devices goes as a whole."""
    groups = ({"gpus", "devices"}, {"steps", "epochs", "max_seconds"})
    replaced = {key for group in groups if group & given.keys() for key in group}
    return {key: value for key, value in base.items() if key not in replaced}


def _resumed(given: Mapping[str, Any]) -> Settings:
    from ocrzoo.training.checkpoint import read_header, refuse_changes
    from ocrzoo.training.options import build_settings

    folder = Path(given["resume"]).expanduser()
    if given.get("out") and Path(given["out"]).resolve() != folder.resolve():
        raise SettingsError("a resumed run stays in its folder: leave out --out")
    for key in sorted(given.keys() & {"init", "overwrite"}):
        log.warning("--%s is not used: a resumed run goes on from its checkpoint", key)
    given = {key: value for key, value in given.items() if key not in ("init", "overwrite")}
    saved = read_header(folder)["settings"]
    kind = pkgutil.resolve_name(family_of(saved["model"]).settings)
    before: Settings = build_settings(kind, saved)
    if given.keys() & {"gpus", "devices"}:
        saved = {**saved, "gpus": None, "devices": None}
    after: Settings = build_settings(kind, {**saved, **given})
    refuse_changes(before, after)
    return after
