"""ocrzoo generate"""

import argparse
from pathlib import Path
from typing import Any

from ocrzoo.cli.output import print_json, print_row
from ocrzoo.errors import SettingsError
from ocrzoo.registry.flags import at_least

_LENGTH = "3-4"
_KINDS = {"lines": "lines", "photo": "photos"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, kinds = parser.add_argument, ("library", "fast", "lines", "photo")
    many: dict[str, Any] = {"metavar": "PATH", "action": "append", "default": []}
    add("--out", metavar="DIR", required=True, help="a new or empty folder")
    add("--count", type=at_least(1), metavar="N", default=100, help="how many (default: 100)")
    add("--charset", metavar="CHARS", help="the characters; by default digits, or those of --text")
    add("--length", metavar="N", help=f"number of characters in a captcha (default: {_LENGTH})")
    add("--font", help="a font file, or for lines a folder of them; repeatable", **many)
    add("--text", help="running text or a word list to take lines from; repeatable", **many)
    add("--texture", help="a photograph to draw text on, or a folder of them; repeatable", **many)
    add("--seed", type=at_least(0), metavar="N", default=0, help="the random seed (default: 0)")
    text = "captchas from their library (the default) or the fast generator, lines or photos"
    add("--generator", choices=kinds, default="library", help=text)


def run(args: argparse.Namespace) -> int:
    from ocrzoo.text.charset import DIGITS, Charset, parse_length
    from ocrzoo.text.synthetic.captchas.style import Style
    from ocrzoo.text.synthetic.write import write_captchas, write_lines, write_photos

    out, kind = Path(args.out), _KINDS.get(args.generator, "captchas")
    charset = None if args.charset is None else Charset.parse(args.charset)
    if args.length and kind != "captchas":
        flag = f"--generator {args.generator}"
        raise SettingsError(f"--length describes captchas: leave it out with {flag}")
    if args.texture and kind != "photos":
        raise SettingsError("--texture needs --generator photo")
    if kind == "lines":
        layout = write_lines(out, args.font, args.text, charset, args.count, args.seed)
    elif kind == "photos":
        sources = args.font, args.text, args.texture
        layout = write_photos(out, *sources, charset, args.count, args.seed)
    else:
        if args.text:
            raise SettingsError("--text needs --generator lines or photo")
        lengths = parse_length(_LENGTH if args.length is None else args.length)
        style = Style(charset or Charset(DIGITS), *lengths, tuple(args.font))
        layout = write_captchas(out, style, args.count, args.seed, args.generator == "fast")
    if args.json:
        print_json({"out": args.out, "count": args.count})
    else:
        print_row(f"Wrote {args.count:,} {kind} to {args.out}, with their labels in {layout}")
    return 0
