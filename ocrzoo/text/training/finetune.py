"""Starting from another model's weights."""

import dataclasses
import logging
from collections.abc import Collection
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.store.folder import ModelFolder, Weights
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.data.listing import Listing
from ocrzoo.text.data.page_listing import PageListing
from ocrzoo.text.decoding.direction import has_right_to_left
from ocrzoo.text.preprocess.prepare import ROWS
from ocrzoo.text.settings import NETWORK_KEYS, OFFERED_KEYS, TextSettings
from ocrzoo.text.spec import TextSpec

log = logging.getLogger(__name__)

_SHOWN_CHARS = 20


def with_parent(
    request: TextSettings, listings: list[Listing]
) -> tuple[TextSettings, ModelFolder | None]:
    """The model that the run starts from, if any, and the request with what it takes from it."""
    if request.resume:
        return request, None
    if request.init is None:
        if request.rehearse:
            raise SettingsError("rehearse needs `init` lstm_ctc_print, or a model made from it")
        return request, None
    parent = _parent_of(request.init, request)
    return _with_rehearsal(_inherit_settings(request, parent), parent, listings), parent


def _parent_of(init: str, request: TextSettings) -> ModelFolder:
    if reason := why_not_a_start(parent := ModelFolder.open(init), request):
        raise SettingsError(reason)
    return parent


def why_not_a_start(parent: ModelFolder, request: TextSettings) -> str | None:
    """How the request contradicts the parent's network, if it does."""
    if parent.spec.architecture != request.model:
        return f"{request.init} is a {parent.spec.architecture}, not a {request.model}"
    for key, theirs in _network_of(parent).items():
        if (ours := getattr(request, key)) not in (None, theirs):
            return f"`init` {request.init} has {key} {theirs}, not {ours}"
    return None


def _network_of(parent: ModelFolder) -> dict[str, Any]:
    stored: dict[str, Any] = {"stem": 2} if parent.architecture.built_in else {}
    stored |= {**parent.spec.arguments, "height": parent.spec.preprocess.height}
    fixed = {key: stored.get(key) for key in ("height", *NETWORK_KEYS)}
    return {key: tuple(one) if isinstance(one, list) else one for key, one in fixed.items()}


def with_rehearse_decided(request: TextSettings, listings: list[Listing]) -> TextSettings:
    """On pages, the print reader keeps its characters, and rehearses them on generated lines."""
    if request.rehearse is not None or request.init is None or request.resume:
        return request
    spec = _parent_of(request.init, request).spec
    is_plain = not (request.charset or request.draws_words) and request.unlabelled is None
    has_pages = bool(listings) and isinstance(listings[0], PageListing)
    is_print = UNKNOWN in spec.charset.classes and spec.origin.kind != "handwriting"
    rehearse = is_plain and has_pages and is_print and not has_right_to_left(_chars_of(listings))
    return dataclasses.replace(request, rehearse=rehearse)


def _chars_of(listings: list[Listing]) -> str:
    return Charset.of(listings[0].labels.values() if listings else []).chars


def _with_rehearsal(
    request: TextSettings, parent: ModelFolder, listings: list[Listing]
) -> TextSettings:
    if not request.rehearse:
        return request
    log.info("Generated lines keep the model's other languages; `rehearse=False` drops them")
    known = parent.spec.charset
    charset = request.charset or known.chars + known.lacks(_chars_of(listings))
    stretch = request.stretch or parent.spec.preprocess.stretch
    return dataclasses.replace(request, charset=charset, stretch=stretch)


def _inherit_settings(request: TextSettings, parent: ModelFolder) -> TextSettings:
    """The request with the parent's network and, for generated data, its kind of captcha."""
    spec: TextSpec = parent.spec
    values = _network_of(parent)
    draws_captchas = not request.has_own_samples and request.generator in ("fast", "library")
    if draws_captchas and spec.origin.kind == "captchas":
        values["charset"] = spec.origin.charset or spec.charset.chars
        values |= {"length": spec.origin.length, "channels": spec.preprocess.channels}
    if spec.preprocess.is_for_photographs and request.prepare in (None, (), (ROWS,)):
        size = spec.preprocess
        values |= {"prepare": size.prepare, "stretch": size.stretch, "width_step": size.step}
    if request.keep_charset:
        values["kept_chars"] = spec.charset.chars
    unset = {key: value for key, value in values.items() if getattr(request, key) is None}
    further = {key: own for key, own in spec.arguments.items() if key not in OFFERED_KEYS}
    arguments = {**further, **(request.arguments or {})} or None
    return dataclasses.replace(request, **unset, arguments=arguments)


def warn_of_lost_characters(charset: Charset, parent: ModelFolder) -> None:
    if lost := charset.lacks(parent.spec.charset.chars.replace(UNKNOWN, "")):
        shown = lost[:_SHOWN_CHARS] + (" ..." if lost[_SHOWN_CHARS:] else "")
        log.warning(
            f"The new model cannot read {len(lost)} characters that {parent.path.name} reads, "
            f"because the new data lack them; `keep_charset=True` keeps them: {shown}"
        )


def inherit_weights(
    fresh: Weights, by_class: Collection[str], charset: Charset, parent: ModelFolder
) -> Weights:
    """The parent's weights. In the arrays `by_class`, a new character gets the known ones' mean.

    That makes it rare at first. A random row would outweigh the trained ones at every frame.
    """
    old, known = parent.weights(), parent.spec.charset.classes
    ours = [number for number, char in enumerate(charset.chars) if char in known]
    theirs = [known[charset.chars[number]] for number in ours]
    log.info(
        "Starting from %s, which knows %d of %d characters", parent.path, len(ours), len(charset)
    )
    if unmatched := old.keys() ^ fresh.keys():
        raise SettingsError(f"{parent.path} and its block's code disagree about {min(unmatched)}")
    weights = dict(fresh)  # constants that follow from the width and the positions stay fresh
    for name, array in fresh.items():
        if name in by_class:
            array[:] = old[name][: len(known)].mean(axis=0)
            array[ours] = old[name][theirs]
            array[len(charset) :] = old[name][len(known) :]  # the blank, if there is one
        elif old[name].shape == array.shape:
            weights[name] = old[name]
        elif array.ndim == 4:  # the first convolution, between grey and colour
            channels = array.shape[1]
            weights[name] = np.repeat(old[name].sum(axis=1, keepdims=True), channels, 1) / channels
    return weights
