"""Gather the words, fonts and real pages of the readers of print and handwriting, and the detector.

python scripts/gather_print_data.py DATA runs/print

DATA has pages/ with a folder for each set of transcribed pages, and fraktur-lines/. Each has its
training files in train/. docs/pretrained.md names their sources, and the packages to install first.
The folder invented_words is the one that ships in ocrzoo/text/synthetic/lines.
"""

import argparse
from pathlib import Path

from print_data.fonts import GROUPS, link_fonts
from print_data.google_fonts import write_fonts
from print_data.invented import write_invented
from print_data.pages import copy_fraktur, copy_handwriting, copy_pages
from print_data.start import FOR_HANDWRITING, FOR_PRINT, write_earlier, write_reader_start
from print_data.typeset import write_typeset
from print_data.words import write_words


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--root", type=Path, default=Path("/"), help="where Debian's packages lie")
    parser.add_argument("--npm", type=Path, default=Path("runs/npm"), help="where npm's lie")
    args = parser.parse_args()
    data, root = args.data.absolute(), args.root.absolute()
    write_words(args.out / "words", root)
    write_invented(args.out / "words", args.out / "invented_words")
    link_fonts(args.out / "fonts", root)
    for group in GROUPS:
        write_fonts(args.out / "fonts" / group, args.npm)
    copy_pages(data / "pages", args.out)
    copy_fraktur(data / "fraktur-lines", args.out)
    copy_handwriting(data / "pages", args.out)
    write_typeset(args.out / "detector/train/typeset", args.out / "words")
    write_reader_start(args.out / "start", FOR_PRINT)
    write_reader_start(args.out / "handwriting/start", FOR_HANDWRITING)
    write_earlier(args.out / "detector/start", "line_detector_print")


if __name__ == "__main__":
    main()
