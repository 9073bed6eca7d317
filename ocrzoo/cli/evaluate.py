"""ocrzoo evaluate"""

import argparse

from ocrzoo.cli.common import add_model_arguments, open_model
from ocrzoo.cli.output import print_json, print_metrics


def add_arguments(parser: argparse.ArgumentParser) -> None:
    text = "labelled data; by default the run's validation data, or newly generated images"
    parser.add_argument("--data", metavar="PATH", help=text)
    add_model_arguments(parser, "evaluate")
    parser.epilog = "For generated captchas, --length sets their length instead of the reading's."


def run(args: argparse.Namespace) -> int:
    family, model, options = open_model(args, "evaluate")
    metrics = model.evaluate(args.data, **options)
    print_json(metrics, indent=1) if args.json else print_metrics(family, metrics, details=True)
    return 0
