"""ocrzoo models"""

from __future__ import annotations

import argparse

from ocrzoo.cli.common import print_json
from ocrzoo.models.registry import ARCHITECTURES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It has no flags of its own."""


def run(args: argparse.Namespace) -> int:
    rows = [{"name": name, "summary": entry.summary} for name, entry in ARCHITECTURES.items()]
    if args.json:
        print_json({"architectures": rows}, indent=1)
        return 0
    print("Architectures, for train --model:")
    for row in rows:
        print(f"  {row['name']:20}{row['summary']}")
    return 0
