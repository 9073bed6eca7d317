"""ocrzoo generate"""

from dataclasses import dataclass
from pathlib import Path

from ocrzoo.cli.output import print_json, print_row
from ocrzoo.cli.parsing import CommandFlags
from ocrzoo.errors import SettingsError
from ocrzoo.options import option

_LENGTH = "3-4"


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
    seed: int = option("the random seed", 0, least=0)
    generator: str = option(
        "captchas from their library or the fast generator, or lines of print",
        "library",
        choices=("library", "fast", "lines"),
    )


def run(args: Flags) -> int:
    from ocrzoo.text.charset import DIGITS, Charset, parse_length
    from ocrzoo.text.synthetic.captchas.style import Style
    from ocrzoo.text.synthetic.write import write_captchas, write_lines

    out, kind = Path(args.out), "lines" if args.generator == "lines" else "captchas"
    charset = None if args.charset is None else Charset.parse(args.charset)
    if kind == "lines":
        if args.length:
            raise SettingsError("--length describes captchas: leave it out with --generator lines")
        layout = write_lines(out, args.font, args.text, charset, args.count, args.seed)
    else:
        if args.text:
            raise SettingsError("--text needs --generator lines")
        lengths = parse_length(_LENGTH if args.length is None else args.length)
        style = Style(charset or Charset(DIGITS), *lengths, tuple(args.font))
        layout = write_captchas(out, style, args.count, args.seed, args.generator == "fast")
    if args.json:
        print_json({"out": args.out, "count": args.count})
    else:
        print_row(f"Wrote {args.count:,} {kind} to {args.out}, with their labels in {layout}")
    return 0
