"""ocrzoo models"""

from collections.abc import Iterator
from typing import Any

from ocrzoo.cli.common import ImportFlags
from ocrzoo.cli.output import print_json
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.store.zoo import card, pretrained_names
from ocrzoo.user_models import import_models

Flags = ImportFlags


def run(args: Flags) -> int:
    import_models(args.imports)
    rows = [{"name": name, "summary": entry.summary} for name, entry in ARCHITECTURES.items()]
    cards = [card(name) for name in pretrained_names()]
    if args.json:
        print_json({"architectures": rows, "pretrained": cards}, indent=1)
        return 0
    print("Architectures, for train --model:")
    for row in rows:
        print(f"  {row['name']:13} {row['summary']}")
    print("\nPretrained, for read, predict, evaluate, export and train --init:")
    for one in cards:
        print(f"  {one['name']}: {one['reads']}")
        for title, text in _facts(one):
            print(f"    {title:11} {text}")
    return 0


def _facts(one: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The entries that a card has, in words."""
    if "charset" in one:
        yield "charset", one["charset"]
    yield "size", f"{one['bytes'] / 1e6:.2f} MB"
    tested = f"{one['samples']:,} {one['scored_on']}"
    if "accuracy" in one:
        yield "accuracy", f"{one['accuracy']:.2%} of {tested}; CER {one['cer']:.2%}"
        speeds = ", ".join(f"{rate:,} in {name}" for name, rate in one["images_per_second"].items())
        yield "images/s", f"{speeds} (from PNG bytes; {one['cpu']}, one thread)"
    else:
        yield (
            "lines",
            f"recall {one['recall']:.2%} and precision {one['precision']:.2%} on {tested}",
        )
    yield "trained on", one["trained_on"]
    for metric in ("cer", "f1"):
        if scans := one.get(f"{metric}_on_scans"):
            scores = ", ".join(f"{name} {score:.2%}" for name, score in scans.items())
            yield "real scans", f"{metric.upper()} on their test pages: {scores}"
    if "credit" in one:
        yield "credit", one["credit"]
    yield "limits", one["limits"]
