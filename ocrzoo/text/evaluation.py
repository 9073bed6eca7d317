"""Scoring a recognizer on labelled files or on genuine captchas."""

from __future__ import annotations

import heapq
import logging
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.store.ownership import refuse_foreign_file
from ocrzoo.text import metrics
from ocrzoo.text.captchas.corpus import genuine_samples
from ocrzoo.text.captchas.style import Style
from ocrzoo.text.charset import Charset
from ocrzoo.text.corpus import Sample
from ocrzoo.text.files.held_out import HELD_OUT, find_again, split
from ocrzoo.text.files.layouts import find_labels
from ocrzoo.text.files.listing import Listing, settle
from ocrzoo.text.recognizer import Reading, Recognizer, Search
from ocrzoo.text.settings import parse_length

log = logging.getLogger(__name__)

_PAGE_MARK = b": evaluation</title>\n<style>"
_KEPT = 60  # images of each kind that stay in memory for pictures


class Result(NamedTuple):
    sample: Sample
    reading: Reading


@dataclass
class Results:
    labels: list[str] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    first: list[Result] = field(default_factory=list)
    worst: list[Result] = field(default_factory=list)  # most edits first, then most confident
    seconds: float = 0.0  # in the network and the decoder

    def metrics(self) -> dict[str, Any]:
        texts, confidences = zip(*self.readings, strict=True)
        scores = metrics.score(self.labels, texts, confidences)
        return {**scores, "samples_per_second": len(texts) / self.seconds}


def evaluate(
    recognizer: Recognizer,
    data: str | os.PathLike[str] | None = None,
    *,
    count: int | None = None,
    seed: int | None = None,
    font: Sequence[str] = (),
    skip_bad: bool = False,
    name_labels: bool = False,
    report: str | os.PathLike[str] | None = None,
    length: int | str | None = None,
    allow: str | None = None,
    words: Iterable[str] | None = None,
    beam: int | None = None,
) -> dict[str, Any]:
    """Metrics on `data`, or else on the kind of data that the model was trained on.

    `length` holds the decoder to that length; for generated captchas it sets their length instead.
    """
    assert recognizer.folder is not None
    if report:
        refuse_foreign_file(Path(report), "--report", _PAGE_MARK)
    with recognizer.folder.reading() as described:
        origin = described["data"]
        kind = origin["kind"] if data is None else "files"
        fonts = tuple(font or origin["fonts"]) if kind != "files" else ()
        lengths = (length or origin["length"]) if kind == "captchas" else ""
        texts = origin["text"] if kind == "lines" else []
    charset, listing = Charset(origin.get("charset", recognizer.charset.chars)), None
    if data is None and (skip_bad or name_labels):
        log.warning("--skip-bad and --name-labels are not used without --data")
    if kind == "captchas":
        style = Style(charset, *parse_length(lengths), fonts)
        style.check()
        samples: Iterable[Sample] = genuine_samples(style, seed or 0, count or 2000)
        title, length = f"genuine captchas of {lengths} characters", None
    elif kind == "lines":
        from ocrzoo.text.lines.corpus import line_samples
        from ocrzoo.text.lines.press import Press

        if absent := [name for name in (*fonts, *texts) if not Path(name).exists()]:
            raise DataError(f"generating this model's lines needs {absent[0]}; or give --data PATH")
        press = Press(fonts, texts, charset, all_drawn=False)
        samples, title = line_samples(press, seed or 0, count or 2000), "generated lines"
    else:
        if count or font or seed is not None:
            raise SettingsError("--count, --font and --seed describe generated data, not files")
        if data is None:
            listing, title = _validation_listing(recognizer), HELD_OUT
        else:
            listing = find_labels(data, name_labels)
            title = f"images in {data}, with {listing.layout}"
        samples = _samples(listing)
    results = read_samples(
        recognizer, samples, recognizer.search(length, allow, words, beam), listing
    )
    if listing:
        settle([listing], skip_bad)
    scores = {"data": title, **results.metrics()}
    if unknown := recognizer.charset.lacks("".join(results.labels)):
        log.warning(
            "The labels hold %r, which the model cannot read; they count as errors", unknown
        )
    if report:
        from ocrzoo.text.page import write_page

        write_page(Path(report), recognizer.folder.path.resolve().name, scores, results.worst)
    return scores


def read_samples(
    recognizer: Recognizer,
    samples: Iterable[Sample],
    search: Search | None = None,
    listing: Listing | None = None,
) -> Results:
    """Read every sample. With a `listing`, broken images become its faults."""
    results = Results()
    waiting: deque[Sample] = deque()
    preparing = 0.0

    def prepared() -> Iterator[np.ndarray]:
        nonlocal preparing
        resumed = time.perf_counter()
        for sample in samples:
            try:
                pixels = recognizer.prepare(sample.image)
            except DataError as error:
                if listing is None:
                    raise
                listing.drop(sample.name, error.__cause__)
                continue
            waiting.append(sample)
            preparing += time.perf_counter() - resumed
            yield pixels
            resumed = time.perf_counter()

    rule = recognizer.preprocess
    blank = np.zeros((rule.channels, rule.height, rule.width or rule.step), np.uint8)
    list(recognizer.read_pixels([blank]))  # warm up
    worst: list[tuple[int, float, int, Result]] = []
    started = time.perf_counter()
    for number, reading in enumerate(recognizer.read_pixels(prepared(), search)):
        result = Result(waiting.popleft(), reading)
        results.labels.append(result.sample.label)
        results.readings.append(reading)
        if number < _KEPT:
            results.first.append(result)
        if edits := Levenshtein.distance(result.sample.label, reading.text):
            keep = heapq.heappush if len(worst) < _KEPT else heapq.heappushpop
            keep(worst, (edits, reading.confidence, -number, result))
    results.seconds = time.perf_counter() - started - preparing
    results.worst = [entry[-1] for entry in sorted(worst, reverse=True)]
    return results


def _samples(listing: Listing) -> list[Sample]:
    return [Sample(name, name, label) for name, label in listing.labels.items()]


def _validation_listing(recognizer: Recognizer) -> Listing:
    """The images that the model's run validated on, if they can still be told."""
    assert recognizer.folder is not None
    used, origin = recognizer.folder.training_settings(), recognizer.folder.description["data"]
    source, found, cause = used.get("val") or used.get("data"), None, ""
    if source and Path(source).exists() and origin.get("held_out") != []:
        listing = find_labels(source, used["name_labels"])
        if "held_out" in origin:
            found = find_again(listing, origin["held_out"])
        else:
            found = listing if used["val"] else _split_again(recognizer, listing)
        cause = f"{source} has changed since the run, so "
    if found is None:
        raise SettingsError(f"{cause}say which labelled images to score this model on: --data PATH")
    return found


def _split_again(recognizer: Recognizer, listing: Listing) -> Listing | None:
    """A folder of version 1 does not list its images. They must give its report's score again."""
    assert recognizer.folder is not None
    report, names = recognizer.folder.report(), list(listing.labels)
    used, before = report["settings"], report["metrics"]
    if len(names) != recognizer.folder.description["data"]["samples"] + before.get("samples", -1):
        return None
    _, held = split(len(names), used["val_size"], used["seed"])
    found = Listing(
        listing.source, listing.layout, {names[i]: listing.labels[names[i]] for i in held}
    )
    now = read_samples(recognizer, _samples(found)).metrics()
    return found if all(now[key] == before[key] for key in ("cer", "by_length")) else None
