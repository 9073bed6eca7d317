"""ocrzoo evaluate"""

from dataclasses import dataclass
from typing import Any

from ocrzoo.cli.common import ModelFlags, open_model
from ocrzoo.cli.output import print_json, print_metrics
from ocrzoo.cli.read import open_reader
from ocrzoo.errors import SettingsError
from ocrzoo.options import option
from ocrzoo.pages.family import PAGES
from ocrzoo.registry import Family


@dataclass(frozen=True)
class Flags(ModelFlags):
    command = "evaluate"
    epilog = "For generated captchas, --length sets their length instead of the reading's."

    data: str | None = option(
        "labelled data; by default the run's validation data, or newly generated images",
        metavar="PATH",
    )
    whole_pages: bool = option(
        "read the pages of ALTO or PAGE files as ocrzoo read does, instead of their cut lines",
        False,
    )
    detector: str | None = option(
        "with --whole-pages, the model that finds the lines (default: line_detector_print)",
        metavar="MODEL",
    )


def run(args: Flags) -> int:
    if args.detector and not args.whole_pages:
        raise SettingsError("--detector needs --whole-pages")
    family, model, options = _page_reader(args) if args.whole_pages else open_model(args)
    metrics = model.evaluate(args.data, **options)
    print_json(metrics, indent=1) if args.json else print_metrics(family, metrics, details=True)
    return 0


def _page_reader(args: Flags) -> tuple[Family, Any, dict[str, Any]]:
    if not args.data:
        raise SettingsError("--whole-pages needs --data with ALTO or PAGE files")
    for key in sorted(args.given.keys() - {"report", "skip_bad"}):
        raise SettingsError(f"`{key}` does not apply to --whole-pages")
    return PAGES, open_reader(args, args.model, args.detector), dict(args.given)
