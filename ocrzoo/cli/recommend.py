"""ocrzoo recommend"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ocrzoo.cli.common import ModelFlags, open_model
from ocrzoo.cli.output import print_json, print_message, print_row
from ocrzoo.errors import SettingsError
from ocrzoo.options import option


@dataclass(frozen=True)
class Flags(ModelFlags):
    command = "recommend"

    user: tuple[str, ...] | None = option(
        "give the best items that these users do not have", metavar="ID", several=True
    )
    all: bool = option("do so for every user", False)
    similar: tuple[str, ...] = option(
        "give the items that are most similar to these", (), metavar="ITEM", several=True
    )
    history: tuple[str, ...] = option(
        "give items for a new user, or for one --user, who has just chosen these",
        (),
        metavar="ITEM",
        several=True,
    )
    rated: tuple[str, ...] = option(
        "the same, with ratings or quantities", (), metavar="ITEM=VALUE", several=True
    )
    out: str | None = option(
        "with --all or --user, write the recommendations to this .csv or .parquet file",
        metavar="FILE",
    )
    names: str | None = option("a table of item ids and their titles", metavar="FILE")


def run(args: Flags) -> int:
    for choices in (("user", "all", "similar"), ("history", "rated")):
        if (given := [key for key in choices if getattr(args, key)])[1:]:
            raise SettingsError(f"give --{given[0]} or --{given[1]}, not both")
    has_basket = args.history or args.rated
    if not (has_basket or args.user or args.all or args.similar):
        raise SettingsError("give --user, --all, --history, --rated or --similar")
    if has_basket and (args.all or args.similar):
        raise SettingsError("--history and --rated stand alone, or beside one --user")
    if args.out and (has_basket or args.similar):
        raise SettingsError("--out needs --all or --user, without --history and --rated")
    _, model, options = open_model(args)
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


def _results(args: Flags, model: Any, options: dict[str, Any]) -> Iterator[Any]:
    if args.similar:
        for key in options.keys() & {"popularity", "include_seen"}:
            raise SettingsError(f"`{key}` does not apply to --similar")
        yield from model.similar_items(args.similar, **options)
    elif args.history or args.rated:
        if plain := [pair for pair in args.rated if "=" not in pair]:
            raise SettingsError(f"--rated takes ITEM=VALUE, not {plain[0]!r}")
        basket = args.history or dict(pair.rsplit("=", 1) for pair in args.rated)
        if args.user:
            yield from model.recommend(args.user, history=basket, **options)
        else:
            yield model.recommend_for(basket, **options)
    else:
        yield from model.recommend_each(args.user or model.users.names, **options)


def _print_as_json(result: Any, titles: dict[str, str], popular: bool) -> None:
    items = [
        {k: value for k, value in item._asdict().items() if value is not None}
        | ({"new": True} if item.new else {})
        for item in result.items
    ]
    if titles:
        items = [{**item, "title": titles[str(item["item"])]} for item in items]
    print_json({**result._asdict(), "items": items, **({"popular": True} if popular else {})})


def _print(result: Any, titles: dict[str, str], popular: bool) -> None:
    heading = f"{result._fields[0]} {result[0]}" if result[0] is not None else "new user"
    is_item = result._fields[0] == "item"
    note = "" if result.known else " (no history)" if is_item else " (unknown)"
    note += ": the most popular items" * popular
    name = titles.get(result.item) if is_item else None
    print_row(heading + note, *([name] if name else []))
    for entry in result.items:
        rating = [] if entry.rating is None else [f"predicted rating {entry.rating:.2f}"]
        title = [titles[entry.item]] if titles else []
        print_row(
            f"  {entry.item}", f"score {entry.score:.3f}", *rating, *["new"] * entry.new, *title
        )
