"""The evaluation as one self-contained HTML page."""

import base64
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
from rapidfuzz.distance import Levenshtein

from ocrzoo.imaging.images import open_image
from ocrzoo.io.results import PathLike, claim
from ocrzoo.text.evaluation.scoring import ScoredSample

_MARK = b": evaluation</title>\n<style>"  # tells our own pages from other files


@contextmanager
def report_file(report: PathLike | None, *given: object) -> Iterator[Callable[[str], None]]:
    """Claim the file of `--report`, if there is one, and give a function that writes its page.

    Those of the `given` arguments that are paths are the run's inputs.
    """
    targets = [Path(report)] if report else []
    inputs = [path for path in given if isinstance(path, str | os.PathLike)]

    def write(page: str) -> None:
        content = page.encode(errors="replace")  # file names need not be valid Unicode
        claimed.write(targets[0], partial(Path.write_bytes, data=content))

    inputs = list(inputs)
    with claim(targets, inputs, mark=_MARK, flag="`report`", made_from=inputs) as claimed:
        yield write


def report_page(model: str, scores: dict[str, Any], worst: Sequence[ScoredSample]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    templates.filters["percent"] = "{:.2%}".format
    shown = {"curve": _rejection_curve(scores["rejection"]), "mistakes": list(map(_mistake, worst))}
    return templates.get_template("report.html").render(model=model, scores=scores, **shown)


def _mistake(result: ScoredSample) -> dict[str, Any]:
    image = open_image(result.sample.image)
    image.thumbnail((1100, 64))
    picture = io.BytesIO()
    image.save(picture, format="png")
    label, text = result.sample.label, result.reading.text
    spans = Levenshtein.opcodes(label, text)
    return {
        "name": result.sample.name,
        "image": "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode(),
        "confidence": result.reading.confidence,
        "label": [(label[s.src_start : s.src_end], s.tag != "equal") for s in spans],
        "read": [(text[s.dest_start : s.dest_end], s.tag != "equal") for s in spans],
    }


def _rejection_curve(points: list[dict[str, float]]) -> dict[str, Any]:
    """The points and the ticks of the chart, in a plot of 100 by 100 with y pointing down."""
    lowest = min(point["accuracy"] for point in points)
    span = next(span for span in (0.01, 0.02, 0.04, 0.1, 0.2, 0.4, 1) if 1 - span <= lowest)
    return {
        "points": [(100 * p["rejected"], 100 * (1 - p["accuracy"]) / span) for p in points],
        "ticks": [(place, f"{100 - span * place:g}%") for place in range(0, 101, 25)],
    }
