"""The Python interface. It finds the family of a model and hands the work to it."""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ocrzoo.errors import SettingsError
from ocrzoo.models.registry import ARCHITECTURES, architecture

if TYPE_CHECKING:
    from ocrzoo.training.settings import Settings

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
    """The names that `get_model` takes."""
    return list(ARCHITECTURES)


def get_model(name: str, **arguments: Any) -> Any:
    """A plain HybridBlock, not yet initialized. `arguments` go to its class."""
    return architecture(name).build(**arguments)


def load(model: PathLike, ctx: Any = None) -> Any:
    """A Recognizer or a Recommender from a model folder, on the context `ctx` (default: the CPU)."""
    from ocrzoo.store.folder import ModelFolder

    folder = ModelFolder.open(Path(model))
    return pkgutil.resolve_name(FAMILIES[folder.architecture.family].loader)(folder, ctx)


def train(
    model: str | None = None, config: PathLike | None = None, progress: bool = False, **values: Any
) -> dict[str, Any]:
    """Train a model, write its folder and give its report.

    Every flag of `ocrzoo train` is an argument, as in `max_seconds=60`. `progress` shows a bar.
    """
    return train_with(resolve_settings({"model": model, **values}, config), progress)


def train_with(settings: Settings, progress: bool = False) -> dict[str, Any]:
    from ocrzoo.training.run import run

    return run(pkgutil.resolve_name(family_of(settings.model).task), settings, progress)


def family_of(model: str) -> Family:
    return FAMILIES[architecture(model).family]


def resolve_settings(values: Mapping[str, Any], config: PathLike | None = None) -> Settings:
    """Defaults, under a resumed run's settings, under a recipe, under `values`."""
    from ocrzoo.training.options import build_settings, read_recipe

    given = {key: value for key, value in values.items() if value is not None}
    recipe = read_recipe(config) if config else {}
    given = {**_under(given, recipe), **given}
    if given.get("resume"):
        return _resumed(given)
    if given.get("init") and "model" not in given:
        from ocrzoo.store.folder import ModelFolder

        given["model"] = ModelFolder.open(Path(given["init"])).description["architecture"]
    if "model" not in given:
        raise SettingsError(f"say which model to train: --model {'|'.join(ARCHITECTURES)}")
    given["model"] = str(given["model"]).lower()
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
    saved = read_header(folder)["settings"]
    kind = pkgutil.resolve_name(family_of(saved["model"]).settings)
    before: Settings = build_settings(kind, saved)
    if given.keys() & {"gpus", "devices"}:
        saved = {**saved, "gpus": None, "devices": None}
    after: Settings = build_settings(kind, {**saved, **given})
    refuse_changes(before, after)
    return after
