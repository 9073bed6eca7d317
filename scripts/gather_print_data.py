"""Gather what lstm_ctc_print and line_detector_print are trained on: words, fonts and real pages.

python scripts/gather_print_data.py PAGES runs/print

PAGES has books/, columns/, typescripts/, archives/ and handwriting/, each with ALTO files and their
scans in train/. docs/pretrained.md names their sources, and the packages to install first.
The folder invented_words is the one that ships in ocrzoo/text/synthetic/lines.
"""

import argparse
from pathlib import Path

from print_data.fonts import link_fonts
from print_data.invented import write_invented
from print_data.pages import copy_pages
from print_data.words import write_words


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    write_words(args.out / "words")
    write_invented(args.out / "words", args.out / "invented_words")
    link_fonts(args.out / "fonts")
    copy_pages(args.pages.absolute(), args.out)


if __name__ == "__main__":
    main()
