"""Checking the arguments that a user gives a block."""

import dataclasses

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.options import checked, options_of
from ocrzoo.registry.architectures import architecture
from ocrzoo.text.settings import OFFERED_KEYS, TextSettings


def with_block_arguments(request: TextSettings) -> TextSettings:
    """The request, in which those `arguments` that are also settings have become settings."""
    arguments, named = dict(request.arguments or {}), architecture(request.model).defaults()
    for key in arguments.keys() - named.keys():
        raise SettingsError(f"the block of {request.model} takes no {key!r}; {suggest(key, named)}")
    for key in arguments.keys() & set(OFFERED_KEYS):
        if key not in options_of(request):
            raise SettingsError(f"the block's {key} follows from the data, and cannot be given")
        value = getattr(checked(TextSettings, {key: arguments.pop(key)}), key)
        if getattr(request, key) not in (None, value):
            raise SettingsError(f"{key} is given twice, as {getattr(request, key)} and as {value}")
        request = dataclasses.replace(request, **{key: value})
    return dataclasses.replace(request, arguments=arguments or None)
