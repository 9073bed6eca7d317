"""Opening the data that a request names: files, a generator, or both."""

from __future__ import annotations

import dataclasses

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.options import checked, options_of
from ocrzoo.registry import architecture
from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.data.listing import Listing
from ocrzoo.text.settings import OFFERED_KEYS, TextSettings
from ocrzoo.text.training.corpora.captchas import CaptchaCorpus
from ocrzoo.text.training.corpora.corpus import Corpus
from ocrzoo.text.training.corpora.dataset import Dataset
from ocrzoo.text.training.corpora.drawn import DrawnCorpus, first_samples
from ocrzoo.text.training.corpora.files import FileCorpus
from ocrzoo.text.training.defaults import (
    captcha_style,
    generated_size,
    preparation,
    resolve,
)
from ocrzoo.text.training.finetune import with_parent, with_rehearse_decided
from ocrzoo.training.hardware import Hardware

_DRAWN_TO_VALIDATE = 500


def find_data(request: TextSettings) -> tuple[TextSettings, list[Listing]]:
    """The checked request, and the labels to train on and to validate on."""
    _refuse_contradictions(request)
    request = with_block_arguments(request)
    if callable(request.generator) and request.val is None:
        request = dataclasses.replace(request, val_size=request.val_size or _DRAWN_TO_VALIDATE)
    listings = _find_listings(request)
    return with_rehearse_decided(request, listings), listings


def open_corpus(
    request: TextSettings, listings: list[Listing], hardware: Hardware
) -> tuple[TextSettings, Corpus, ModelFolder | None]:
    """The request's resolved settings, its data, and the model that it starts from, if any."""
    request, parent = with_parent(request, listings)
    return *_open(request, listings, hardware), parent


def _find_listings(request: TextSettings) -> list[Listing]:
    """The labels to train on and those of --val, as far as there are any."""
    listings = [
        find_labels(data, request.name_labels, request.unlabelled, name)
        for name, data in (("data", request.data), ("val", request.val))
        if data is not None
    ]
    if callable(request.generator):
        to_validate = 0 if listings else request.val_size or 0
        listings.insert(0, first_samples(request.generator, request.seed, to_validate))
    return listings


def _open(
    request: TextSettings, listings: list[Listing], hardware: Hardware
) -> tuple[TextSettings, Corpus]:
    if request.draws_words or request.rehearse:
        return _open_generated(request, listings, hardware)
    if request.has_own_samples:
        dataset = Dataset(request, listings, on_gpu=hardware.gpus > 0 and not hardware.torch)
        settings = resolve(request, dataset.stats, hardware)
        if callable(request.generator):
            return settings, DrawnCorpus(dataset, settings, request.generator)
        return settings, FileCorpus(dataset, settings)
    style = captcha_style(request)
    style.check()
    settings = resolve(request, style, hardware)
    return settings, CaptchaCorpus(style, settings)


def _open_generated(
    request: TextSettings, listings: list[Listing], hardware: Hardware
) -> tuple[TextSettings, Corpus]:
    from ocrzoo.text.synthetic.lines.rehearsal import rehearsal_sources
    from ocrzoo.text.training.corpora.generated import GeneratedCorpus, renderer_for
    from ocrzoo.text.training.corpora.mixed import MixedCorpus  # SciPy takes a while to load

    if request.data is None:
        (renderer := renderer_for(request)).check_fonts()
        settings = resolve(request, renderer.charset, hardware)
        return settings, GeneratedCorpus(renderer, settings)
    size = {key: getattr(request, key) or usual for key, usual in generated_size(request).items()}
    request = dataclasses.replace(request, **size, prepare=preparation(request, captchas=False))
    dataset = Dataset(request, listings, on_gpu=hardware.gpus > 0 and not hardware.torch)
    if dataset.right_to_left:
        raise SettingsError("a `generator` cannot draw text that runs from right to left")
    if request.rehearse:
        fonts, texts = rehearsal_sources()
        renderer = renderer_for(
            dataclasses.replace(request, generator="lines", font=fonts, text=texts)
        )
    else:
        renderer = renderer_for(request, (dataset.labels[n] for n in dataset.split.train))
    settings = resolve(request, dataset.stats if request.rehearse else renderer.charset, hardware)
    return settings, MixedCorpus(dataset, renderer, settings)


def _refuse_contradictions(request: TextSettings) -> None:
    draws_words, generator = request.draws_words, f'`generator="{request.generator}"`'
    if callable(request.generator):
        for name in ("data", "unlabelled", "font", "length", "text"):
            if getattr(request, name) is not getattr(TextSettings, name):
                raise SettingsError(f"a `generator` of your own draws every image: drop `{name}`")
    elif request.data is None:
        for name in ("val", "unlabelled"):
            if getattr(request, name) is not None:
                raise SettingsError(f"`{name}` needs `data`: generated data bring their own labels")
    elif not draws_words:
        for name in ("font", "length", "text", "generator"):
            if getattr(request, name) != getattr(TextSettings, name):
                raise SettingsError(
                    f"`{name}` describes generated data: leave it out with `data`, "
                    'or add generated lines with `generator="lines"`'
                )
    if request.unlabelled is not None and (draws_words or request.distributed):
        raise SettingsError("`unlabelled` works on one machine, and without a `generator`")
    if request.rehearse and (draws_words or request.unlabelled is not None or request.data is None):
        raise SettingsError("rehearse needs `data`, without `unlabelled` and a `generator`")
    if request.text and not draws_words:
        raise SettingsError('`text` needs `generator="lines"`, handwriting or photo')
    if request.texture and request.generator != "photo":
        raise SettingsError('`texture` needs `generator="photo"`')
    if draws_words and not architecture(request.model).ctc:
        raise SettingsError(f"{generator} needs a model with CTC, such as lstm_ctc")
    if draws_words and request.length:
        raise SettingsError(f"`length` describes captchas: leave it out with {generator}")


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
