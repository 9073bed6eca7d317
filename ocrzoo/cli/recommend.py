"""ocrzoo recommend"""

from __future__ import annotations

import argparse
from typing import Any

from ocrzoo.cli import common
from ocrzoo.cli.output import print_row
from ocrzoo.errors import SettingsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_arguments(parser)
    whom = parser.add_mutually_exclusive_group(required=True)
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    whom.add_argument("--user", metavar="ID", help="the best unseen items for these users", **many)
    whom.add_argument("--rated", metavar="ITEM=RATING", help="for a new user with these", **many)
    whom.add_argument("--similar", metavar="ITEM", help="the items most like these", **many)
    common.add_ranking_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if common.family(args) != "ratings":
        raise SettingsError(f"{args.model} reads text; recommend needs an mf model")
    model, options = common.load_model(args), common.options(args, common.RANKING)
    if args.similar:
        common.refuse(args, ["popularity"])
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
            common.print_json({**found._asdict(), "items": items})
            continue
        title = f"{found._fields[0]} {found[0]}" if found[0] is not None else "new user"
        print_row(title + ("" if found.known else " (unknown)"))
        for one in found.items:
            rating = [] if one.rating is None else [f"predicted rating {one.rating:.2f}"]
            print_row(f"  {one.item}", f"score {one.score:.3f}", *rating)
    return 0
