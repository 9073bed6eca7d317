"""The evaluation as one self-contained HTML page."""

from collections.abc import Sequence
from typing import Any

from rapidfuzz.distance import Levenshtein

from ocrzoo.formats.templates import data_url, render
from ocrzoo.imaging.images import open_image
from ocrzoo.text.evaluation.scoring import ScoredSample


def report_page(model: str, scores: dict[str, Any], worst: Sequence[ScoredSample]) -> str:
    shown = {"curve": _rejection_curve(scores["rejection"]), "mistakes": list(map(_mistake, worst))}
    return render("text/evaluation/report.html", model=model, scores=scores, **shown)


def _mistake(result: ScoredSample) -> dict[str, Any]:
    image = open_image(result.sample.image)
    image.thumbnail((1100, 64))
    label, text = result.sample.label, result.reading.text
    spans = Levenshtein.opcodes(label, text)
    return {
        "name": result.sample.name,
        "image": data_url(image, "png"),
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
