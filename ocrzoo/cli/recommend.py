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
    add("--user", metavar="ID", help="give the best items that these users do not have", **many)
    add("--all", action="store_true", help="do so for every user")
    add("--history", metavar="ITEM", help="give items for a new user who chose these", **many)
    add("--rated", metavar="ITEM=RATING", help="give items for a new user who rated these", **many)
    add("--similar", metavar="ITEM", help="give the items that are most similar to these", **many)
    text = "with --all or --user, write the recommendations to this .csv or .parquet file"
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
    # Ranking by the predicted rating gives an unknown user the best rated items instead.
    has_popular = not args.similar and bool(model.spec.ranking) and "popularity" not in options
    for result in _results(args, model, options):
        (_print_as_json if args.json else _print)(result, titles, has_popular and not result.known)
    return 0


def _results(args: argparse.Namespace, model: Any, options: dict[str, Any]) -> Iterator[Any]:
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


def _print_as_json(result: Any, titles: dict[str, str], popular: bool) -> None:
    items = [
        {k: value for k, value in item._asdict().items() if value is not None}
        for item in result.items
    ]
    if titles:
        items = [{**item, "title": titles[item["item"]]} for item in items]
    print_json({**result._asdict(), "items": items, **({"popular": True} if popular else {})})


def _print(result: Any, titles: dict[str, str], popular: bool) -> None:
    heading = f"{result._fields[0]} {result[0]}" if result[0] is not None else "new user"
    note = "" if result.known else " (unknown)" + ": the most popular items" * popular
    name = titles.get(result[0]) if result._fields[0] == "item" else None
    print_row(heading + note, *([name] if name else []))
    for entry in result.items:
        rating = [] if entry.rating is None else [f"predicted rating {entry.rating:.2f}"]
        title = [titles[entry.item]] if titles else []
        print_row(f"  {entry.item}", f"score {entry.score:.3f}", *rating, *title)
