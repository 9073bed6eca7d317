"""ocrzoo generate"""

from dataclasses import dataclass
from pathlib import Path

from ocrzoo.cli.output import print_json, print_row
from ocrzoo.cli.parsing import CommandFlags
from ocrzoo.errors import SettingsError
from ocrzoo.options import option
from ocrzoo.text.generators import GENERATORS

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
    texture: tuple[str, ...] = option(
        "a photograph to draw text on, or a folder of them", (), metavar="PATH", repeatable=True
    )
    seed: int = option("the random seed", 0, least=0)
    generator: str = option(
        "captchas from their library or the fast generator, printed lines, handwriting or photos",
        "library",
        choices=("library", "fast", *GENERATORS),
    )


def run(args: Flags) -> int:
    from ocrzoo.seeds import Stream, random_for
    from ocrzoo.text.charset import DIGITS, Charset, parse_length
    from ocrzoo.text.synthetic.captchas.style import CaptchaStyle
    from ocrzoo.text.synthetic.write import write_captchas, write_samples

    out, generator = Path(args.out), GENERATORS.get(args.generator)
    charset = None if args.charset is None else Charset.parse(args.charset)
    if args.length and generator:
        flag = f"--generator {args.generator}"
        raise SettingsError(f"--length describes captchas: leave it out with {flag}")
    if args.texture and args.generator != "photo":
        raise SettingsError("--texture needs --generator photo")
    if generator:
        from ocrzoo.text.synthetic.renderer import Sources

        renderer = generator.renderer.get()(Sources(args.font, args.text, args.texture), charset)
        layout = write_samples(
            out, renderer.samples(random_for(args.seed, Stream.FILES), args.count)
        )
    else:
        if args.text:
            raise SettingsError("--text needs --generator lines, handwriting or photo")
        lengths = parse_length(_LENGTH if args.length is None else args.length)
        style = CaptchaStyle(charset or Charset(DIGITS), *lengths, tuple(args.font))
        layout = write_captchas(out, style, args.count, args.seed, args.generator == "fast")
    if args.json:
        print_json({"out": args.out, "count": args.count})
    else:
        kind = generator.images if generator else "captchas"
        print_row(f"Wrote {args.count:,} {kind} to {args.out}, with their labels in {layout}")
    return 0
