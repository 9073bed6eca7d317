"""Turning flags, keyword arguments, a recipe and a checkpoint into one checked request."""

import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_RECIPE_BYTES
from ocrzoo.options import checked, key_of, mention, options_of
from ocrzoo.registry import ARCHITECTURES, architecture
from ocrzoo.settings import RETIRED, Settings

log = logging.getLogger(__name__)


def make_request(values: Mapping[str, Any], config: str | os.PathLike[str] | None = None) -> Any:
    """The model's `Settings`, as far as the user chose them.

    Raises SettingsError for a bad key or value.
    """
    given = merge_values(values, config)
    if given.get("resume"):
        header = _header(given["resume"])
        saved, in_memory = header["settings"], header.get("in_memory", [])
        for key in in_memory:
            if given.get(key) is None:
                raise SettingsError(
                    f"the run had its {key} in memory: resume it in Python, with the same {key}"
                )
        kind = architecture(saved["model"]).family.settings.get()
        request = checked(kind, given)
        before, after = vars(checked(kind, saved)), vars(request)
        fixed = [key for key in request.fixed if key not in in_memory]
        changed = [key for key in fixed if before[key] != after[key]]
        if changes := "; ".join(f"{key} was {before[key]}, not {after[key]}" for key in changed):
            raise SettingsError(f"a resumed run keeps its settings: {changes}")
        return request
    parent = given.get("init") or given.get("update")
    if parent and "model" not in given:
        from ocrzoo.store.folder import ModelFolder

        given["model"] = ModelFolder.open(parent).spec.architecture
    if "model" not in given:
        raise SettingsError(f"say which model to train: `model` {'|'.join(ARCHITECTURES)}")
    given["model"] = given["model"].lower()
    return checked(architecture(given["model"]).family.settings.get(), given)


def merge_values(
    values: Mapping[str, Any], config: str | os.PathLike[str] | None = None
) -> dict[str, Any]:
    """`values` override the recipe `config`, which overrides the settings of a resumed run."""
    given = {key: value for key, value in values.items() if value is not None}
    given = _override(
        {} if config is None else read_recipe(config), given, {"steps", "epochs", "max_seconds"}
    )
    for key in sorted(given.keys() & RETIRED):
        log.warning("%s is not used: ocrzoo no longer has that setting", key)
        del given[key]
    for key in given.keys() & {"model", "init", "resume", "out", "threads"}:  # needed first
        given[key] = getattr(checked(Settings, {key: given[key]}), key)
    if not given.get("resume"):
        return given
    if given.get("out") and Path(given["out"]).resolve() != Path(given["resume"]).resolve():
        raise SettingsError("a resumed run stays in its folder: leave out `out`")
    for key in sorted(given.keys() & {"init", "overwrite"}):
        log.warning("`%s` is not used: a resumed run goes on from its checkpoint", key)
        del given[key]
    return _override(_header(given["resume"])["settings"], given, {"threads", "replicas"})


def _override(
    base: Mapping[str, Any], given: Mapping[str, Any], *groups: set[str]
) -> dict[str, Any]:
    """A choice of devices, and each of the other `groups` of keys, is replaced as a whole."""
    gone = {key for keys in ({"gpus", "devices"}, *groups) if keys & given.keys() for key in keys}
    return {**{key: value for key, value in base.items() if key not in gone}, **given}


def _header(folder: str) -> dict[str, Any]:
    from ocrzoo.store.checkpoint import read_header

    return read_header(Path(folder))


def warn_of_unused(request: Settings, reasons: Iterable[tuple[str, str]]) -> None:
    """Name each setting that the user gave in vain. `reasons` are as of `Settings.unused`."""
    if request.resume:  # its defaults are filled in, and would look like choices
        return
    fields = options_of(request)
    for keys, reason in reasons:
        for key in keys.split():
            if getattr(request, key) != fields[key].default:
                log.warning("%s is not used: %s", mention(fields[key]), reason)


class _RecipeLoader(yaml.BaseLoader):
    """Reads every value as text, as a flag is: YAML would take the charset 01234567 for octal."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        """Refuse nesting at once: deep brackets or layers of aliases would take for ever."""
        mark, self.depth = self.peek_event().start_mark, self.depth + 1
        node = super().compose_node(parent, index) if self.depth <= 3 else None
        self.depth -= 1
        is_value = self.depth == 1 and index is not None and isinstance(node, yaml.SequenceNode)
        if not (self.depth == 0 or is_value or isinstance(node, yaml.ScalarNode)):
            problem = "a recipe is made of lines like 'steps: 2000' and 'gpus: [0, 1]'"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            name = key_of(key.value)
            if name in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{name} is set twice", problem_mark=key.start_mark
                )
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_recipe(path: str | os.PathLike[str]) -> dict[str, Any]:
    if not isinstance(path, str | os.PathLike):
        raise SettingsError("`config` takes the path of a recipe; samples are given as `data`")
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_RECIPE_BYTES + 1)
        if len(content) > MAX_RECIPE_BYTES:
            raise SettingsError(
                f"{path} is over the limit of {MAX_RECIPE_BYTES:,} bytes for a recipe"
            )
        recipe = yaml.load(content, _RecipeLoader)
    except OSError as error:
        raise SettingsError(f"cannot read the recipe {path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise SettingsError(f"{path}, line {line}: {error.problem}") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path} is not YAML text; save it as UTF-8") from error
    if not isinstance(recipe or {}, dict):
        raise SettingsError(f"{path}: a recipe is made of lines like 'steps: 2000'")
    return {key_of(key): value for key, value in (recipe or {}).items()}
