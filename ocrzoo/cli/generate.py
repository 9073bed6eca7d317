"""ocrzoo generate"""

from dataclasses import dataclass
from pathlib import Path

from ocrzoo.cli.output import print_json, print_row
from ocrzoo.cli.parsing import CommandFlags
from ocrzoo.errors import SettingsError
from ocrzoo.options import option

_LENGTH = "3-4"
_KINDS = {"lines": "lines", "photo": "photos"}


@dataclass(frozen=True)
class Flags(CommandFlags):
    out: str = option("a new or empty folder", required=True, metavar="DIR")
    count: int = option("how many", 100, least=1)
    charset: str | None = option("the characters; by default digits, or those of --text")
    length: str | None = option(f"number of characters in a captcha (default: {_LENGTH})")
    font: tuple[str, ...] = option(
        "a font file, or for lines a folder of them", (), metavar="PATH", repeatable=True
    )
    text: tuple[str, ...] = option(
        "running text or a word list to take lines from", (), metavar="PATH", repeatable=True
    )
    texture: tuple[str, ...] = option(
        "a photograph to draw text on, or a folder of them", (), metavar="PATH", repeatable=True
    )
    seed: int = option("the random seed", 0, least=0)
    generator: str = option(
        "captchas from their library or the fast generator, lines of print, or photographs",
        "library",
        choices=("library", "fast", "lines", "photo"),
    )


def run(args: Flags) -> int:
    from ocrzoo.text.charset import DIGITS, Charset, parse_length
    from ocrzoo.text.synthetic.captchas.style import CaptchaStyle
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
        style = CaptchaStyle(charset or Charset(DIGITS), *lengths, tuple(args.font))
        layout = write_captchas(out, style, args.count, args.seed, args.generator == "fast")
    if args.json:
        print_json({"out": args.out, "count": args.count})
    else:
        print_row(f"Wrote {args.count:,} {kind} to {args.out}, with their labels in {layout}")
    return 0
