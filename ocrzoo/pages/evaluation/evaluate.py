"""Choosing the pages that a detector or a reader is scored on, and reporting the result."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PIL import Image
from rapidfuzz.distance import Levenshtein

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.formats.templates import EVALUATION, data_url, render, report_file
from ocrzoo.io.results import PathLike
from ocrzoo.pages.data.scans import HELD_OUT, Scans, TruePage, digest
from ocrzoo.pages.evaluation.drawing import LEGEND
from ocrzoo.pages.evaluation.scoring import (
    FindLines,
    PageResult,
    line_scores,
    score_detector,
    score_page,
)
from ocrzoo.pages.page import Page
from ocrzoo.seeds import Stream
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.installation import need_full
from ocrzoo.system.parallel import ordered_map

_GENERATED_COUNT = 50
_MAX_DRAWN = 200  # pages in a report; each takes some 150 kB
_GIVE_PAGES = "give labelled pages with `data`"


def evaluate_detector(
    find_lines: FindLines,
    folder: ModelFolder,
    data: PathLike | None,
    report: PathLike | None = None,
    skip_bad: bool = False,
    **generator_options: int,
) -> dict[str, Any]:
    """See `LineDetector.evaluate`. `generator_options` may have `count` and `seed`."""
    if data is None and (generator_options or not folder.spec.pages or not folder.report()):
        pages, title = generated_pages(folder, **generator_options), "generated pages"
    elif generator_options:
        raise SettingsError("count and seed describe generated pages, not files")
    elif data is None:
        pages, title = _held_out(folder), HELD_OUT
    else:
        pages, title = Scans(data, skip_bad, _classes(folder)), f"pages in {data}"
    results = score_detector(find_lines, pages, _MAX_DRAWN if report else 0)
    return _summarise(results, title, folder.name, report)


def evaluate_reader(
    read_image: Callable[[Image.Image], Page],
    model_names: str,
    threads: int,
    data: PathLike,
    report: PathLike | None = None,
    skip_bad: bool = False,
) -> dict[str, Any]:
    """See `PageReader.evaluate`."""

    def scored(numbered: tuple[int, TruePage]) -> PageResult:
        number, page = numbered
        read, drawn = read_image(page.image), bool(report) and number < _MAX_DRAWN
        return score_page(page, [line.parts for line in read.lines], drawn, read.text)

    results = ordered_map(scored, enumerate(Scans(data, skip_bad)), threads)
    return _summarise(results, f"whole pages in {data}", model_names, report)


def generated_pages(
    folder: ModelFolder, count: int = _GENERATED_COUNT, seed: int = 0
) -> Iterable[TruePage]:
    need_full("scoring on generated pages", _GIVE_PAGES)
    from ocrzoo.pages.synthetic.pages import whole_pages
    from ocrzoo.pages.synthetic.text_source import TextSource

    spec = folder.spec
    if absent := [
        name for name in (*spec.fonts, *spec.text, *spec.textures) if not Path(name).exists()
    ]:
        raise DataError(f"generating this model's pages needs {absent[0]}; or {_GIVE_PAGES}")
    return whole_pages(TextSource(spec.fonts, spec.text, spec.textures), seed, Stream.TEST, count)


def _classes(folder: ModelFolder) -> list[str]:
    return list(folder.training_settings().get("classes") or ())


def _held_out(folder: ModelFolder) -> Scans:
    settings, wanted = folder.training_settings(), set(folder.spec.held_out)
    path = wanted and (settings["val"] or settings["data"])
    if path and Path(path).exists():
        scans = Scans(path, True, _classes(folder))
        scans.pages = {scan: page for scan, page in scans.pages.items() if digest(scan) in wanted}
        if set(map(digest, scans.pages)) == wanted:
            return scans
    raise SettingsError(f"the run's validation pages are not there: {_GIVE_PAGES}")


def _summarise(
    results: Iterable[PageResult], title: str, model: str, report: PathLike | None
) -> dict[str, Any]:
    counts, pages, shown = [], [], []
    with report_file(report, EVALUATION) as write_report:
        for result in results:
            counts.append(result.counts)
            pages.append({"path": result.name, **line_scores([result.counts])})
            del pages[-1]["samples"]
            if result.picture:
                image = data_url(result.picture, "jpeg", quality=70)
                edits = _edits(result.truth, result.text)
                shown.append({**pages[-1], "image": image, "edits": edits})
        scores = {"data": title, **line_scores(counts), "pages": pages}
        if report:
            shown.sort(key=lambda page: -page.get("cer", 1 - page["f1"]))
            values = {"model": model, "scores": scores, "shown": shown, "legend": LEGEND}
            write_report(render("pages/evaluation/report.html", **values))
    return scores


def _edits(truth: str, text: str) -> list[tuple[str, str, bool]]:
    """Runs of true words and of the words that were read for them, and whether they are equal."""
    true, read = truth.split(), text.split()
    return [
        (
            " ".join(true[edit.src_start : edit.src_end]),
            " ".join(read[edit.dest_start : edit.dest_end]),
            edit.tag == "equal",
        )
        for edit in Levenshtein.opcodes(true, read)
    ]
