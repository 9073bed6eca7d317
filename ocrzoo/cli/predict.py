"""ocrzoo predict"""

from __future__ import annotations

import argparse
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ocrzoo.cli import common
from ocrzoo.cli.output import print_message, print_row
from ocrzoo.errors import DataError

_CHUNK = 100_000
_HINTS_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_arguments(parser)
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="+", help="images or folders of them; for mf, tables"
    )
    common.add_decoding_arguments(parser)
    common.add_table_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if common.family(args) == "text":
        common.refuse(args, common.TABLE)
        return _read_images(common.load_model(args), args)
    common.refuse(args, common.DECODING)
    return _rate_pairs(common.load_model(args), args)


def _rate_pairs(recommender: Any, args: argparse.Namespace) -> int:
    from ocrzoo.ratings.reading import read_pairs

    options = common.options(args, common.TABLE)
    tables = [read_pairs(name, **options, is_known=recommender.knows) for name in args.inputs]
    for pairs in tables:
        for start in range(0, len(pairs), _CHUNK):
            part = pairs[start : start + _CHUNK]
            users = [pairs.user_ids.names[row] for row in part.users.tolist()]
            items = [pairs.item_ids.names[row] for row in part.items.tolist()]
            for one in recommender.predict(users, items):
                if args.json:
                    common.print_json(one._asdict())
                else:
                    known = "known" if one.known else "unknown"
                    print_row(one.user, one.item, f"{one.rating:.4f}", known)
    return 0


def _read_images(recognizer: Any, args: argparse.Namespace) -> int:
    from ocrzoo.text.files.listing import walk
    from ocrzoo.text.images import is_image_name

    search = recognizer.search(**common.options(args, common.DECODING))
    waiting: deque[str] = deque()
    failures = hints = 0

    def fail(message: object) -> None:
        nonlocal failures
        failures += 1
        print_message(f"error: {message}")

    def prepared() -> Iterator[Any]:
        for name in args.inputs:
            paths = [name]
            if os.path.isdir(name):
                paths = list(filter(is_image_name, walk(Path(name), fail)))
            if not paths:
                fail(f"{name} holds no images")
            for path in paths:
                try:
                    pixels = recognizer.prepare(path)
                except DataError as error:
                    fail(error)
                else:
                    waiting.append(path)
                    yield pixels

    for (text, confidence), hint in recognizer.read_with_hints(prepared(), search):
        path = waiting.popleft()
        if args.json:
            found = {"path": path, "text": text, "confidence": round(confidence, 6)}
            common.print_json({**found, "hint": hint} if hint else found)
        else:
            print_row(path, text, f"{confidence:.4f}")
        if hint and (hints := hints + 1) <= _HINTS_SHOWN:
            print_message(f"warning: {path}: {hint}")
    if hints > _HINTS_SHOWN:
        more = f"{hints - _HINTS_SHOWN:,} more images are unlike the model's training data"
        print_message(f"warning: {more}; --json gives a hint for each")
    return 1 if failures else 0
