"""Choosing the images that a model is scored on, and reporting the result."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.installation import need_full
from ocrzoo.text.charset import Charset, parse_length
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.data.held_out import HELD_OUT, find_again, split
from ocrzoo.text.data.listing import Listing, report_faults
from ocrzoo.text.evaluation.html_report import report_file, report_page
from ocrzoo.text.evaluation.scoring import Results, read_samples
from ocrzoo.text.preprocess.images import Sample
from ocrzoo.text.reader import PixelReader
from ocrzoo.text.spec import TextSpec

log = logging.getLogger(__name__)

_GENERATED_COUNT = 2000


class TestSet(NamedTuple):
    samples: Iterable[Sample]
    title: str
    listing: Listing | None = None  # for files: it collects the faults of those that are broken


def evaluate(
    reader: PixelReader,
    data: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    skip_bad: bool = False,
    name_labels: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """See `Recognizer.evaluate`. `options` describe generated images or the decoder."""
    assert reader.folder is not None
    with report_file(report, data, options.get("words")) as write_report:
        title, results = _read(reader, reader.folder, data, skip_bad, name_labels, options)
        scores = {"data": title, **results.metrics()}
        if report:
            write_report(report_page(reader.folder.path.resolve().name, scores, results.worst))
    return scores


def _read(
    reader: PixelReader,
    folder: ModelFolder,
    data: str | os.PathLike[str] | None,
    skip_bad: bool,
    name_labels: bool,
    options: dict[str, Any],
) -> tuple[str, Results]:
    """What to call the images, and their readings."""
    if data is None and (skip_bad or name_labels):
        log.warning("--skip-bad and --name-labels are not used without --data")
    kind = folder.spec.origin.kind if data is None else "files"
    # For generated captchas, `length` sets their length instead of constraining the decoder.
    keys = ["count", "seed", "font", *(["length"] if kind == "captchas" else [])]
    generating = {key: own for key in keys if (own := options.pop(key, None)) not in (None, ())}
    if kind != "files":
        test = _generated(folder.spec, **generating)
    elif generating:
        raise SettingsError("--count, --font and --seed describe generated data, not files")
    elif data is None:
        test = _files(_validation_listing(reader, folder), HELD_OUT)
    else:
        listing = find_labels(data, name_labels)
        test = _files(listing, f"images in {data}, with {listing.layout}")
    results = read_samples(reader, test.samples, reader.search(**options), test.listing)
    report_faults([test.listing] if test.listing else [], skip_bad)
    if unknown := reader.charset.lacks("".join(results.labels)):
        log.warning(
            "The labels hold %r, which the model cannot read; they count as errors", unknown
        )
    return test.title, results


def _generated(
    spec: TextSpec, count: int = 0, seed: int = 0, font: Iterable[str] = (), length: str = ""
) -> TestSet:
    """New images of the kind that the model was trained on."""
    need_full("scoring on generated images", "give labelled images with --data PATH")
    origin, count = spec.origin, count or _GENERATED_COUNT
    charset = Charset(origin.charset or spec.charset.chars)
    fonts, texts = tuple(font or origin.fonts or ()), origin.text or ()
    if origin.kind == "captchas":
        from ocrzoo.text.synthetic.captchas.library import genuine_samples
        from ocrzoo.text.synthetic.captchas.style import Style

        style = Style(charset, *parse_length(length := length or origin.length or ""), fonts)
        style.check()
        samples = genuine_samples(style, seed, count)
        return TestSet(samples, f"genuine captchas of {length} characters")
    from ocrzoo.text.synthetic.lines.render import LineRenderer

    if absent := [name for name in (*fonts, *texts) if not Path(name).exists()]:
        raise DataError(f"generating this model's lines needs {absent[0]}; or give --data PATH")
    renderer = LineRenderer(fonts, texts, charset, all_drawn=False)
    return TestSet(renderer.test_samples(seed, count), "generated lines")


def _files(listing: Listing, title: str) -> TestSet:
    return TestSet(listing.samples(), title, listing)


def _validation_listing(reader: PixelReader, folder: ModelFolder) -> Listing:
    """The images that the model's run validated on, if they can still be identified."""
    used, held_out = folder.training_settings(), folder.spec.origin.held_out
    path, found, cause = used.get("val") or used.get("data"), None, ""
    if path and Path(path).exists() and held_out != []:
        listing = find_labels(path, used["name_labels"], used.get("unlabelled"))
        if held_out:
            found = find_again(listing, held_out)
        else:
            found = listing if used["val"] else _split_again(reader, folder, listing)
        cause = f"{path} has changed since the run, so "
    if found is None:
        raise SettingsError(f"{cause}say which labelled images to score this model on: --data PATH")
    return found


def _split_again(reader: PixelReader, folder: ModelFolder, listing: Listing) -> Listing | None:
    """A folder of version 1 does not list its images. They must give its report's score again."""
    used, before, names = folder.training_settings(), folder.report()["metrics"], [*listing.labels]
    if len(names) != folder.spec.origin.samples + before.get("samples", -1):
        return None
    found = listing.only(names[i] for i in split(len(names), used["val_size"], used["seed"])[1])
    now = read_samples(reader, found.samples()).metrics()
    return found if all(now[key] == before[key] for key in ("cer", "by_length")) else None
