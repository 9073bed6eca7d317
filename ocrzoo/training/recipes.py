"""Reading a recipe: a YAML file with one setting on each line."""

import os
from typing import Any

import yaml

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_RECIPE_BYTES
from ocrzoo.options import key_of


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
