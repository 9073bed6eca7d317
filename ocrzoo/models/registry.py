"""The families and the architectures by name. Importing this does not load MXNet."""

import importlib

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.family import Architecture, Family

# To add a family, list its module here.
_MODULES = ("ocrzoo.text.family", "ocrzoo.ratings.family", "ocrzoo.pages.family")

HOW_TO_REGISTER = "import the file that registers it first, or pass --import FILE"

ARCHITECTURES: dict[str, Architecture] = {
    name: entry
    for module in _MODULES
    for name, entry in importlib.import_module(module).ARCHITECTURES.items()
}
FAMILIES: dict[str, Family] = {entry.family.name: entry.family for entry in ARCHITECTURES.values()}


def architecture(name: str) -> Architecture:
    """The architecture of this name. Raises SettingsError if none is registered."""
    if name not in ARCHITECTURES:
        raise SettingsError(
            f"unknown model {name!r}; {suggest(name, ARCHITECTURES)} "
            f"(if it is your own, {HOW_TO_REGISTER})"
        )
    return ARCHITECTURES[name]
