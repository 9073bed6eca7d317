"""What the commands print for a line detector, and for the scores of whole pages."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ocrzoo.errors import DataError, failures_of
from ocrzoo.imaging.pages import grey_page
from ocrzoo.io.folders import Counts
from ocrzoo.pages.detection.detector import LineDetector
from ocrzoo.pages.input.sources import find_pages
from ocrzoo.pages.layout.order import rows_in_order


def predict(
    detector: LineDetector, inputs: Sequence[str], on_error: Callable[[object], None]
) -> Iterator[tuple[dict[str, Any], tuple[object, ...]]]:
    """The box of each line of each page. A page that cannot be read goes to `on_error`."""
    counts = Counts(on_error)
    for source in find_pages(inputs, None, counts.fail, counts.skip):
        try:
            with failures_of(source.name):
                image = grey_page(source.open())
                lines = detector.find(image)
        except DataError as error:
            counts.fail(error)
            continue
        counts.read += 1
        for line in (line for row in rows_in_order(lines) for line in row):
            box = line.box(image.size)
            result = {"path": source.path, "page": source.number, "box": box}
            cells = source.path, source.number, *box, f"{line.score:.2f}"
            yield {**result, "score": round(line.score, 4)}, cells
    counts.report("page")


def summary(metrics: dict[str, Any], details: bool) -> list[str]:
    """The error rates if the text was read, and how well the lines were found."""
    rates = [
        f"  {key.upper()}         {metrics[key]:.2%}" for key in ("cer", "wer") if key in metrics
    ]
    return [
        *rates,
        f"  recall      {metrics['recall']:.2%} of the {metrics['lines']:,} true lines were found",
        f"  precision   {metrics['precision']:.2%} of the lines that were found are true ones",
    ]
