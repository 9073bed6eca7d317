"""Gather what lstm_ctc_photo is trained on: words, fonts, and photographs to use as textures.

python scripts/gather_photo_data.py runs/photo

First install the Debian packages in print_data/packages.txt and photo_data/packages.txt, or unpack
them into a folder and give that as --root; and `pip install wordfreq faker babel`.
"""

import argparse
from pathlib import Path

from photo_data.fonts import GROUPS, LEFT_OUT
from photo_data.textures import write_textures
from photo_data.words import write_words
from print_data.fonts import link_fonts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--root", type=Path, default=Path("/"), help="where the packages lie")
    args = parser.parse_args()
    root = args.root.absolute()
    link_fonts(args.out / "fonts", root, GROUPS, LEFT_OUT)
    write_textures(args.out / "textures", root)
    write_words(args.out / "words", root)


if __name__ == "__main__":
    main()
