"""ocrzoo generate"""

from __future__ import annotations

import argparse
from pathlib import Path

from ocrzoo.cli.common import at_least, print_json
from ocrzoo.cli.output import print_row
from ocrzoo.errors import SettingsError
from ocrzoo.text.settings import DEFAULT_LENGTHS, DIGITS, parse_length

_LENGTH = DEFAULT_LENGTHS["lstm_ctc"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", required=True, help="a new or empty folder")
    parser.add_argument("--count", type=at_least(1), metavar="N", default=100, help="default: 100")
    parser.add_argument("--charset", metavar="CHARS", help="default: digits, or those of --text")
    parser.add_argument("--length", help=f"characters in a captcha (default: {_LENGTH})")
    for flag, what in (("--font", "a font, or for lines a folder"), ("--text", "text for lines")):
        parser.add_argument(
            flag, metavar="PATH", action="append", default=[], help=f"{what}; repeatable"
        )
    parser.add_argument("--seed", type=at_least(0), metavar="N", default=0)
    parser.add_argument(
        "--generator",
        choices=("library", "fast", "lines"),
        default="library",
        help="default: library",
    )


def run(args: argparse.Namespace) -> int:
    from ocrzoo.text.captchas.style import Style
    from ocrzoo.text.charset import Charset
    from ocrzoo.text.write import write_captchas, write_lines

    out, kind = Path(args.out), "lines" if args.generator == "lines" else "captchas"
    charset = None if args.charset is None else Charset.parse(args.charset)
    if kind == "lines":
        if args.length:
            raise SettingsError("--length describes captchas: leave it out with --generator lines")
        layout = write_lines(out, args.font, args.text, charset, args.count, args.seed)
    else:
        if args.text:
            raise SettingsError("--text goes with --generator lines")
        lengths = parse_length(_LENGTH if args.length is None else args.length)
        style = Style(charset or Charset(DIGITS), *lengths, tuple(args.font))
        layout = write_captchas(out, style, args.count, args.seed, args.generator == "fast")
    if args.json:
        print_json({"out": args.out, "count": args.count})
    else:
        print_row(f"Wrote {args.count:,} {kind} to {args.out}, with their labels in {layout}")
    return 0
