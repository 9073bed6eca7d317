"""The family of models that find the lines on a page: its parts, its flags and its architecture."""

from dataclasses import dataclass

from ocrzoo.options import option
from ocrzoo.registry import Architecture, Family, Lazy


@dataclass(frozen=True)
class _Predicting:
    """A detector has no flags of its own."""


@dataclass(frozen=True)
class _Evaluating:
    report: str = option("write an HTML page that draws the lines on each page", metavar="FILE")
    skip_bad: bool = option("leave out faulty pages instead of stopping", False)
    count: int = option("pages to generate (default: 50)", least=1)
    seed: int = option("seed of the generated pages (default: 0)", least=0)


PAGES = Family(
    name="pages",
    spec=Lazy("ocrzoo.pages.spec:DetectorSpec"),
    load=Lazy("ocrzoo.pages.detection.detector:LineDetector.load"),
    predict=Lazy("ocrzoo.pages.commands:predict"),
    summary=Lazy("ocrzoo.pages.commands:summary"),
    settings=Lazy("ocrzoo.pages.settings:DetectorSettings"),
    make_task=Lazy("ocrzoo.pages.training.task:DetectorTask"),
    flags={"predict": _Predicting, "evaluate": _Evaluating},
    comparison=Lazy("ocrzoo.pages.comparison:DetectorComparison"),
)

ARCHITECTURES = {
    "line_detector": Architecture(
        Lazy("ocrzoo.models.line_detector:LineDetectorNet"),
        PAGES,
        "Fully convolutional network that finds the lines of text on a page",
    ),
}
