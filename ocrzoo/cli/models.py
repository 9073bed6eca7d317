"""ocrzoo models"""

import argparse

from ocrzoo.cli.common import add_import_argument
from ocrzoo.cli.output import print_json
from ocrzoo.models.registry import ARCHITECTURES
from ocrzoo.store.zoo import card, pretrained_names
from ocrzoo.user_models import import_models


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_import_argument(parser)


def run(args: argparse.Namespace) -> int:
    import_models(args.imports)
    rows = [{"name": name, "summary": entry.summary} for name, entry in ARCHITECTURES.items()]
    cards = [card(name) for name in pretrained_names()]
    if args.json:
        print_json({"architectures": rows, "pretrained": cards}, indent=1)
        return 0
    print("Architectures, for train --model:")
    for row in rows:
        print(f"  {row['name']:13} {row['summary']}")
    print("\nPretrained, for predict, evaluate, export and train --init:")
    for one in cards:
        speeds = ", ".join(
            f"{rate:,} in {engine}" for engine, rate in one["images_per_second"].items()
        )
        print(f"  {one['name']}: {one['reads']}")
        print(f"    charset     {one['charset']}")
        print(f"    size        {one['bytes'] / 1e6:.2f} MB")
        scores = f"{one['accuracy']:.2%} of {one['samples']:,} {one['scored_on']}"
        print(f"    accuracy    {scores}; CER {one['cer']:.2%}")
        print(f"    images/s    {speeds} (from PNG bytes; {one['cpu']}, one thread)")
        print(f"    trained on  {one['trained_on']}")
        if scans := one.get("cer_on_scans"):
            errors = ", ".join(f"{name} {cer:.2%}" for name, cer in scans.items())
            print(f"    real scans  CER on their test pages: {errors}")
            print(f"    credit      {one['credit']}")
        print(f"    limits      {one['limits']}")
    return 0
