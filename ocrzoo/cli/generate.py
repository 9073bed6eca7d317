"""ocrzoo generate"""

from __future__ import annotations

import argparse
from pathlib import Path

from ocrzoo.cli.common import at_least, print_json
from ocrzoo.text.settings import DEFAULT_LENGTHS, DIGITS, parse_length


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", required=True, help="a new or empty folder")
    parser.add_argument("--count", type=at_least(1), metavar="N", default=100, help="default: 100")
    parser.add_argument("--charset", metavar="CHARS", default=DIGITS, help="default: digits")
    parser.add_argument(
        "--length", default=DEFAULT_LENGTHS["lstm_ctc"], help="default: %(default)s"
    )
    parser.add_argument("--font", metavar="FILE", action="append", default=[], help="repeatable")
    parser.add_argument("--seed", type=at_least(0), metavar="N", default=0)
    parser.add_argument(
        "--generator", choices=("library", "fast"), default="library", help="default: library"
    )


def run(args: argparse.Namespace) -> int:
    from ocrzoo.text.captchas.style import Style
    from ocrzoo.text.captchas.write import write_captchas
    from ocrzoo.text.charset import Charset

    style = Style(Charset.parse(args.charset), *parse_length(args.length), tuple(args.font))
    layout = write_captchas(Path(args.out), style, args.count, args.seed, args.generator == "fast")
    if args.json:
        print_json({"out": args.out, "count": args.count})
    else:
        print(f"Wrote {args.count:,} captchas to {args.out}, with their labels in {layout}")
    return 0
