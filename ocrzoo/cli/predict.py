"""ocrzoo predict"""

import argparse

from ocrzoo.cli.common import add_model_arguments, open_model
from ocrzoo.cli.output import print_json, print_message, print_row


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser, "predict")
    text = "images or folders of images; for a model of ratings, tables of user and item"
    parser.add_argument("inputs", metavar="INPUT", nargs="+", help=text)


def run(args: argparse.Namespace) -> int:
    family, model, options = open_model(args, "predict")
    failures = []

    def fail(message: object) -> None:
        failures.append(True)
        print_message(f"error: {message}")

    for content, cells in family.predict(model, args.inputs, fail, **options):
        print_json(content) if args.json else print_row(*cells)
    return 1 if failures else 0
