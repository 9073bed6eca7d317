"""Choosing the images that a model is scored on, and reporting the result."""

import logging
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from ocrzoo.errors import DataError, SettingsError, counted
from ocrzoo.formats.templates import EVALUATION, report_file
from ocrzoo.io.folders import some_of
from ocrzoo.io.results import claim
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.installation import need_full
from ocrzoo.text.charset import Charset, parse_length
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.data.held_out import HELD_OUT, find_again, split
from ocrzoo.text.data.listing import Listing, report_faults
from ocrzoo.text.evaluation.html_report import report_page
from ocrzoo.text.evaluation.rows import ROWS_MARK, write_rows
from ocrzoo.text.evaluation.scoring import read_samples
from ocrzoo.text.generators import GENERATORS
from ocrzoo.text.preprocess.prepare import Sample
from ocrzoo.text.reader import PixelReader
from ocrzoo.text.spec import TextSpec

log = logging.getLogger(__name__)

_GENERATED_COUNT = 2000
_SHOWN_CHARS = 10
_GIVE_DATA = "give labelled images with `data`"


def evaluate(
    reader: PixelReader,
    data: Any = None,
    report: str | os.PathLike[str] | None = None,
    skip_bad: bool = False,
    name_labels: bool = False,
    out: str | os.PathLike[str] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """See `Recognizer.evaluate`. `options` describe generated images or the decoder."""
    folder = reader.folder
    assert folder is not None
    inputs = [one for one in (data, options.get("words")) if isinstance(one, str | os.PathLike)]
    tables = [Path(out)] if out else []
    if out and tables[0].suffix.lower() != ".csv":
        raise SettingsError(f"`out` takes a .csv file, not {out}")
    with (
        report_file(report, EVALUATION, inputs, made_from=inputs) as write_report,
        claim(tables, inputs, mark=ROWS_MARK, made_from=inputs) as claimed,
    ):
        if data is None and (skip_bad or name_labels):
            log.warning("`skip_bad=True` and `name_labels=True` apply only to data")
        kind = folder.spec.origin.kind if data is None else "files"
        # For generated captchas, `length` sets their length instead of constraining the decoder.
        keys = ["count", "seed", "font", *(["length"] if kind == "captchas" else [])]
        given = {key: options.pop(key, None) for key in keys}
        generating = {key: value for key, value in given.items() if value not in (None, ())}
        if kind != "files":
            samples, title = generated_samples(folder.spec, **generating)
            results = read_samples(reader, samples, reader.decoder(**options))
        elif generating:
            raise SettingsError("count, font and seed describe generated data, not files")
        else:
            listing = (
                held_out_images(reader, folder) if data is None else find_labels(data, name_labels)
            )
            title = HELD_OUT if data is None else f"images in {listing.path}, with {listing.layout}"
            results = read_samples(reader, listing.samples(), reader.decoder(**options), listing)
            report_faults([listing], skip_bad)
        if unknown := reader.charset.lacks("".join(results.labels)):
            log.warning(
                f"The model cannot read {counted(len(unknown), 'character')} of the labels, which "
                f"count as errors: {some_of(list(map(repr, unknown)), _SHOWN_CHARS)}"
            )
        scores = {"data": title, **results.metrics()}
        if out:
            claimed.write(tables[0], partial(write_rows, results=results))
        if report:
            write_report(report_page(folder.path.resolve().name, scores, results.worst))
    return scores


def generated_samples(
    spec: TextSpec, count: int = 0, seed: int = 0, font: Iterable[str] = (), length: str = ""
) -> tuple[Iterable[Sample], str]:
    """New images of the kind that the model was trained on, and what to call them."""
    need_full("scoring on generated images", _GIVE_DATA)
    origin, count = spec.origin, count or _GENERATED_COUNT
    charset = Charset(origin.charset or spec.charset.chars)
    fonts, texts = tuple(font or origin.fonts or ()), origin.text or ()
    if origin.kind == "captchas":
        from ocrzoo.text.synthetic.captchas.library import genuine_samples
        from ocrzoo.text.synthetic.captchas.style import CaptchaStyle

        length = length or origin.length or ""
        style = CaptchaStyle(charset, *parse_length(length), fonts)
        style.check()
        return genuine_samples(style, seed, count), f"genuine captchas of {length} characters"
    from ocrzoo.text.synthetic.renderer import Sources

    textures = origin.textures or ()
    if absent := [name for name in (*fonts, *texts, *textures) if not Path(name).exists()]:
        raise DataError(f"generating this model's {origin.kind} needs {absent[0]}; or {_GIVE_DATA}")
    generator = GENERATORS[spec.generator_settings()["generator"]]
    renderer = generator.renderer.get()(Sources(fonts, texts, textures), charset)
    return renderer.test_samples(seed, count), f"generated {generator.images}"


def held_out_images(reader: PixelReader, folder: ModelFolder) -> Listing:
    """The images that the model's run validated on, if they can still be identified."""
    settings, held_out = folder.training_settings(), folder.spec.origin.held_out
    path, validation, cause = settings.get("val") or settings.get("data"), None, ""
    if {"data", "val", "generator"} & set(folder.report().get("in_memory", ())):
        raise SettingsError(f"the run had its images in memory, so {_GIVE_DATA}")
    if path and Path(path).exists() and held_out != []:
        listing = find_labels(path, settings["name_labels"], settings.get("unlabelled"))
        if held_out:
            validation = find_again(listing, held_out)
        else:
            validation = listing if settings["val"] else _split_again(reader, folder, listing)
        cause = f"{path} has changed since the run, so "
    if validation is None:
        raise SettingsError(f"{cause}{_GIVE_DATA}")
    return validation


def _split_again(reader: PixelReader, folder: ModelFolder, listing: Listing) -> Listing | None:
    """A folder of version 1 does not list its images. They must give its report's score again."""
    settings, before = folder.training_settings(), folder.report()["metrics"]
    names = list(listing.labels)
    if len(names) != folder.spec.origin.samples + before.get("samples", -1):
        return None
    _, held_out = split(len(names), settings["val_size"], settings["seed"])
    validation = listing.only(names[i] for i in held_out)
    now = read_samples(reader, validation.samples()).metrics()
    return validation if all(now[key] == before[key] for key in ("cer", "by_length")) else None
