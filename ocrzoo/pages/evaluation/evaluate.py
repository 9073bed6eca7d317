"""Choosing the pages that a detector or a reader is scored on, and reporting the result."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from rapidfuzz.distance import Levenshtein

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.io.results import PathLike
from ocrzoo.pages.data.scans import HELD_OUT, Scans, TruePage, digest
from ocrzoo.pages.evaluation.drawing import LEGEND
from ocrzoo.pages.evaluation.scoring import PageResult, line_scores, score_detector, score_page
from ocrzoo.seeds import Stream
from ocrzoo.store.folder import ModelFolder
from ocrzoo.system.installation import need_full
from ocrzoo.system.parallel import ordered_map
from ocrzoo.text.evaluation.html_report import report_file

if TYPE_CHECKING:
    from ocrzoo.pages.detection.detector import LineDetector
    from ocrzoo.pages.reader import PageReader

_GENERATED_COUNT = 50
_MOST_DRAWN = 200  # pages in a report; each takes some 150 kB


def evaluate_detector(
    detector: LineDetector,
    data: PathLike | None,
    report: PathLike | None = None,
    skip_bad: bool = False,
    **generating: int,
) -> dict[str, Any]:
    """See `LineDetector.evaluate`. `generating` may have `count` and `seed`."""
    folder = detector.folder
    assert folder is not None
    if data is None and (generating or not folder.spec.pages or not folder.report()):
        pages, title = _generated(folder, **generating), "generated pages"
    elif generating:
        raise SettingsError("--count and --seed describe generated pages, not files")
    elif data is None:
        pages, title = _held_out(folder), HELD_OUT
    else:
        pages, title = Scans(data, skip_bad), f"pages in {data}"
    results = score_detector(detector, pages, _MOST_DRAWN if report else 0)
    return _summed(results, title, folder.path.resolve().name, report)


def evaluate_reader(
    reader: PageReader, data: PathLike, report: PathLike | None = None, skip_bad: bool = False
) -> dict[str, Any]:
    """See `PageReader.evaluate`."""

    def scored(numbered: tuple[int, TruePage]) -> PageResult:
        number, page = numbered
        read, drawn = reader.read_image(page.image), bool(report) and number < _MOST_DRAWN
        return score_page(page, [line.parts for line in read.lines], drawn, read.text)

    results = ordered_map(scored, enumerate(Scans(data, skip_bad)), reader.threads)
    folders = reader.recognizer.folder, reader.detector.folder
    names = " with ".join(folder.path.resolve().name for folder in folders if folder)
    return _summed(results, f"whole pages in {data}", names, report)


def _generated(
    folder: ModelFolder, count: int = _GENERATED_COUNT, seed: int = 0
) -> Iterable[TruePage]:
    need_full("scoring on generated pages", "give ALTO or PAGE files with --data PATH")
    from ocrzoo.pages.synthetic.pages import whole_pages
    from ocrzoo.pages.synthetic.stock import Stock

    spec = folder.spec
    if absent := [name for name in (*spec.fonts, *spec.text) if not Path(name).exists()]:
        raise DataError(f"generating this model's pages needs {absent[0]}; or give --data PATH")
    return whole_pages(Stock(spec.fonts, spec.text), seed, Stream.TEST, count)


def _held_out(folder: ModelFolder) -> Scans:
    used, wanted = folder.training_settings(), set(folder.spec.held_out)
    if wanted and Path(path := used["val"] or used["data"]).exists():
        scans = Scans(path, skip_bad=True)
        scans.pages = {scan: page for scan, page in scans.pages.items() if digest(scan) in wanted}
        if set(map(digest, scans.pages)) == wanted:
            return scans
    raise SettingsError("the run's validation pages are not there: give others with --data PATH")


def _summed(
    results: Iterable[PageResult], title: str, model: str, report: PathLike | None
) -> dict[str, Any]:
    counts, pages, shown = [], [], []
    with report_file(report) as write_report:
        for result in results:
            counts.append(result.counts)
            pages.append({"path": result.name, **line_scores([result.counts])})
            del pages[-1]["samples"]
            if result.picture:
                result.picture.save(picture := io.BytesIO(), "jpeg", quality=70)
                image = base64.b64encode(picture.getvalue()).decode()
                edits = _edits(result.truth, result.text)
                shown.append({**pages[-1], "image": image, "edits": edits})
        scores = {"data": title, **line_scores(counts), "pages": pages}
        if report:
            write_report(_report_page(model, scores, shown))
    return scores


def _report_page(model: str, scores: dict[str, Any], shown: list[dict[str, Any]]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    templates.filters["percent"] = "{:.2%}".format
    shown = sorted(shown, key=lambda page: -page.get("cer", 1 - page["f1"]))
    template = templates.get_template("report.html")
    return template.render(model=model, scores=scores, shown=shown, legend=LEGEND)


def _edits(truth: str, text: str) -> list[tuple[str, str, bool]]:
    """Runs of true words and of the words that were read for them, and whether they are equal."""
    true, read = truth.split(), text.split()
    return [
        (
            " ".join(true[s.src_start : s.src_end]),
            " ".join(read[s.dest_start : s.dest_end]),
            s.tag == "equal",
        )
        for s in Levenshtein.opcodes(true, read)
    ]
