"""The families and the architectures by name. Importing this does not load MXNet."""

from collections.abc import Mapping

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.registry.family import Architecture, Family

HOW_TO_REGISTER = "import the file that registers it first (a command takes it as --import FILE)"

# The package's `__init__` fills these with the built-in ones, and `register_model` adds users' own.
ARCHITECTURES: dict[str, Architecture] = {}
FAMILIES: dict[str, Family] = {}


def register(architectures: Mapping[str, Architecture]) -> None:
    ARCHITECTURES.update(architectures)
    FAMILIES.update({entry.family.name: entry.family for entry in architectures.values()})


def architecture(name: str) -> Architecture:
    """The architecture of this name. Raises SettingsError if none is registered."""
    if name not in ARCHITECTURES:
        raise SettingsError(
            f"unknown model {name!r}; {suggest(name, ARCHITECTURES)} "
            f"(if it is your own, {HOW_TO_REGISTER})"
        )
    return ARCHITECTURES[name]
