"""ocrzoo recommend"""

import argparse
from typing import Any

from ocrzoo.cli.common import add_model_arguments, open_model
from ocrzoo.cli.output import print_json, print_row
from ocrzoo.errors import SettingsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--user", metavar="ID", help="list the best items that these users have not rated", **many)
    add("--rated", metavar="ITEM=RATING", help="list items for a new user who rated these", **many)
    add("--similar", metavar="ITEM", help="list the items that are most similar to these", **many)
    add_model_arguments(parser, "recommend")


def run(args: argparse.Namespace) -> int:
    _, model, options = open_model(args, "recommend")
    if args.similar:
        if "popularity" in options:
            raise SettingsError("--popularity does not apply to --similar")
        lists = model.similar_items(args.similar, **options)
    elif args.rated:
        if plain := [pair for pair in args.rated if "=" not in pair]:
            raise SettingsError(f"--rated takes ITEM=RATING, not {plain[0]!r}")
        lists = [model.recommend_for(dict(pair.rsplit("=", 1) for pair in args.rated), **options)]
    else:
        lists = model.recommend(args.user, **options)
    for found in lists:
        if args.json:
            items = [
                {k: v for k, v in one._asdict().items() if v is not None} for one in found.items
            ]
            print_json({**found._asdict(), "items": items})
            continue
        title = f"{found._fields[0]} {found[0]}" if found[0] is not None else "new user"
        print_row(title + ("" if found.known else " (unknown)"))
        for one in found.items:
            rating = [] if one.rating is None else [f"predicted rating {one.rating:.2f}"]
            print_row(f"  {one.item}", f"score {one.score:.3f}", *rating)
    return 0
