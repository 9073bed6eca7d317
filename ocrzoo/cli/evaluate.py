"""ocrzoo evaluate"""

import argparse
from typing import Any

from ocrzoo.cli.common import add_model_arguments, given_flags, open_model
from ocrzoo.cli.output import print_json, print_metrics
from ocrzoo.cli.read import open_reader
from ocrzoo.errors import SettingsError
from ocrzoo.pages.family import PAGES
from ocrzoo.registry.family import Family


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "labelled data; by default the run's validation data, or newly generated images"
    parser.add_argument("--data", metavar="PATH", help=text)
    text = "read the pages of ALTO or PAGE files as ocrzoo read does, instead of their cut lines"
    parser.add_argument("--whole-pages", action="store_true", help=text)
    text = "with --whole-pages, the model that finds the lines (default: line_detector_print)"
    parser.add_argument("--detector", metavar="MODEL", help=text)
    add_model_arguments(parser, "evaluate")
    parser.epilog = "For generated captchas, --length sets their length instead of the reading's."


def run(args: argparse.Namespace) -> int:
    if args.detector and not args.whole_pages:
        raise SettingsError("--detector needs --whole-pages")
    family, model, options = (
        _page_reader(args) if args.whole_pages else open_model(args, "evaluate")
    )
    metrics = model.evaluate(args.data, **options)
    print_json(metrics, indent=1) if args.json else print_metrics(family, metrics, details=True)
    return 0


def _page_reader(args: argparse.Namespace) -> tuple[Family, Any, dict[str, Any]]:
    if not args.data:
        raise SettingsError("--whole-pages needs --data with ALTO or PAGE files")
    given = given_flags(args, "evaluate")
    for key in given.keys() - {"report", "skip_bad"}:
        raise SettingsError(f"{given[key]} does not apply to --whole-pages")
    return PAGES, open_reader(args), {key: getattr(args, key) for key in given}
