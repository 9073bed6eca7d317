"""The family of models that find the lines on a page: its parts, its flags and its architecture."""

from ocrzoo.registry.family import Architecture, Family, Lazy
from ocrzoo.registry.flags import Flag, at_least

_EVALUATING = (
    Flag("--report", "write an HTML page that draws the lines on each page", metavar="FILE"),
    Flag("--skip-bad", "leave out faulty pages instead of stopping", action="store_true"),
    Flag("--count", "pages to generate (default: 50)", metavar="N", type=at_least(1)),
    Flag("--seed", "seed of the generated pages (default: 0)", metavar="N", type=at_least(0)),
)

PAGES = Family(
    name="pages",
    spec=Lazy("ocrzoo.pages.spec:DetectorSpec"),
    load=Lazy("ocrzoo.pages.detection.detector:LineDetector.load"),
    predict=Lazy("ocrzoo.pages.commands:predict"),
    summary=Lazy("ocrzoo.pages.commands:summary"),
    request=Lazy("ocrzoo.pages.training.request:DetectorRequest"),
    make_task=Lazy("ocrzoo.pages.training.task:DetectorTask"),
    flags={"predict": (), "evaluate": _EVALUATING},
    trial=Lazy("ocrzoo.pages.trial:DetectorTrial"),
)

ARCHITECTURES = {
    "line_detector": Architecture(
        Lazy("ocrzoo.models.line_detector:LineDetectorNet"),
        PAGES,
        "Fully convolutional network that finds the lines of text on a page",
    ),
}
