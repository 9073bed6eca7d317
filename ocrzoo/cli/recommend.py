"""ocrzoo recommend"""

import argparse
from collections.abc import Iterator
from typing import Any

from ocrzoo.cli.common import add_model_arguments, open_model
from ocrzoo.cli.output import print_json, print_message, print_row
from ocrzoo.errors import SettingsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--user", metavar="ID", help="list the best items that these users do not have", **many)
    add("--all", action="store_true", help="do so for every user")
    add("--history", metavar="ITEM", help="list items for a new user who chose these", **many)
    add("--rated", metavar="ITEM=RATING", help="list items for a new user who rated these", **many)
    add("--similar", metavar="ITEM", help="list the items that are most similar to these", **many)
    text = "with --all or --user, write the lists to this .csv or .parquet file"
    parser.add_argument("--out", metavar="FILE", help=text)
    parser.add_argument("--names", metavar="FILE", help="a table of item ids and their titles")
    add_model_arguments(parser, "recommend")


def run(args: argparse.Namespace) -> int:
    if args.out and not (args.all or args.user):
        raise SettingsError("--out needs --all or --user")
    _, model, options = open_model(args, "recommend")
    if args.out:
        rows = model.write_lists(args.out, args.user, args.names, **options)
        users = len(args.user or model.users)
        if args.json:
            print_json({"out": args.out, "users": users, "rows": rows})
        print_message(f"Wrote {rows:,} rows for {users:,} users to {args.out}")
        return 0
    from ocrzoo.ratings.data.items import read_titles

    titles = {}
    if args.names:
        titles = dict(zip(model.items.names, read_titles(args.names, model.items), strict=True))
    # Lists by the predicted rating give an unknown user the best rated items instead.
    has_popular = not args.similar and model.ranker is not None and "popularity" not in options
    for found in _lists(args, model, options):
        (_print_as_json if args.json else _print)(found, titles, has_popular and not found.known)
    return 0


def _lists(args: argparse.Namespace, model: Any, options: dict[str, Any]) -> Iterator[Any]:
    if args.similar:
        for key in options.keys() & {"popularity", "include_seen"}:
            raise SettingsError(f"--{key.replace('_', '-')} does not apply to --similar")
        yield from model.similar_items(args.similar, **options)
    elif args.rated:
        if plain := [pair for pair in args.rated if "=" not in pair]:
            raise SettingsError(f"--rated takes ITEM=RATING, not {plain[0]!r}")
        yield model.recommend_for(dict(pair.rsplit("=", 1) for pair in args.rated), **options)
    elif args.history:
        yield model.recommend_for(args.history, **options)
    else:
        yield from model.recommend_each(args.user or model.users.names, **options)


def _print_as_json(found: Any, titles: dict[str, str], popular: bool) -> None:
    items = [
        {key: own for key, own in one._asdict().items() if own is not None} for one in found.items
    ]
    if titles:
        items = [{**one, "title": titles[one["item"]]} for one in items]
    print_json({**found._asdict(), "items": items, **({"popular": True} if popular else {})})


def _print(found: Any, titles: dict[str, str], popular: bool) -> None:
    heading = f"{found._fields[0]} {found[0]}" if found[0] is not None else "new user"
    note = "" if found.known else " (unknown)" + ": the most popular items" * popular
    own = titles.get(found[0]) if found._fields[0] == "item" else None
    print_row(heading + note, *([own] if own else []))
    for one in found.items:
        rating = [] if one.rating is None else [f"predicted rating {one.rating:.2f}"]
        title = [titles[one.item]] if titles else []
        print_row(f"  {one.item}", f"score {one.score:.3f}", *rating, *title)
