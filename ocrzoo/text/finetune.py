"""Starting from another model's weights."""

from __future__ import annotations

import dataclasses
import logging
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.store.folder import ModelFolder, Weights
from ocrzoo.text.charset import Charset
from ocrzoo.text.settings import TextSettings
from ocrzoo.training.options import with_defaults

log = logging.getLogger(__name__)

_SHAPING = ("height", "widths", "stem", "hidden", "layers", "backbone")
_SHOWN_CHARS = 300


def inherit_settings(settings: TextSettings, parent: ModelFolder) -> TextSettings:
    """The parent's network and, for generated data, its kind of captcha."""
    with parent.reading() as described:
        name, arguments, origin = (
            described["architecture"],
            described["arguments"],
            described["data"],
        )
        charset = origin.get("charset", described["charset"]) if name == settings.model else ""
    if name != settings.model:
        raise SettingsError(f"--init {settings.init} is a {name}, not a {settings.model}")
    for key in _SHAPING:
        ours, stored = getattr(settings, key), {"stem": 2, **arguments}.get(key)
        theirs: Any = tuple(stored) if isinstance(stored, list) else stored
        if ours is not None and ours != theirs:
            raise SettingsError(f"--init {settings.init} has {key} {theirs}, not {ours}")
        settings = dataclasses.replace(settings, **{key: theirs})
    if settings.data is None and settings.generator != "lines" and origin["kind"] == "captchas":
        settings = with_defaults(settings, charset=charset, length=origin["length"])
        settings = with_defaults(settings, channels=arguments["channels"])
    return settings


def kept_chars(settings: TextSettings, own: Charset, parent: ModelFolder) -> str | None:
    """The parent's characters that the new data lack, if they are to stay. Else it warns."""
    lacking = own.lacks(parent.description["charset"])
    if lacking and not settings.keep_charset:
        log.warning(
            "The new model cannot read %d characters that %s reads, because the new data lack "
            "them; --keep-charset keeps them: %s",
            len(lacking),
            settings.init,
            lacking[:_SHOWN_CHARS] + (" ..." if lacking[_SHOWN_CHARS:] else ""),
        )
    return (settings.keep_charset and lacking) or None


def inherit_weights(fresh: Weights, charset: Charset, parent: ModelFolder) -> Weights:
    """The parent's weights; only new characters keep their rows of `fresh`."""
    old, known = parent.weights(), Charset(parent.description["charset"]).classes
    ours = [number for number, char in enumerate(charset.chars) if char in known]
    theirs = [known[charset.chars[number]] for number in ours]
    log.info(
        "Starting from %s, which knows %d of %d characters", parent.path, len(ours), len(charset)
    )
    weights = {}
    for name, array in fresh.items():
        if name.startswith("output."):
            weights[name] = array.copy()
            if name.endswith("bias"):  # a new character starts as rare as the known ones
                weights[name][:] = old[name][: len(known)].mean()
            weights[name][ours] = old[name][theirs]
            weights[name][len(charset) :] = old[name][len(known) :]  # the blank, if there is one
        elif old[name].shape == array.shape:
            weights[name] = old[name]
        elif array.ndim == 4:  # the first convolution, between grey and colour
            channels = array.shape[1]
            weights[name] = np.repeat(old[name].sum(axis=1, keepdims=True), channels, 1) / channels
        else:  # constants that follow from the width and the positions
            weights[name] = array
    return weights
