"""ocrzoo predict"""

from dataclasses import dataclass

from ocrzoo.cli.common import ModelFlags, open_model
from ocrzoo.cli.output import print_json, print_message, print_row
from ocrzoo.options import option


@dataclass(frozen=True)
class Flags(ModelFlags):
    command = "predict"

    inputs: tuple[str, ...] = option(
        "images or folders of images; for a model of ratings, tables of user and item",
        positional=True,
        required=True,
        metavar="INPUT",
    )


def run(args: Flags) -> int:
    family, model, options = open_model(args)
    failures = []

    def fail(message: object) -> None:
        failures.append(True)
        print_message(f"error: {message}")

    for content, cells in family.predict.get()(model, args.inputs, fail, **options):
        print_json(content) if args.json else print_row(*cells)
    return 1 if failures else 0
