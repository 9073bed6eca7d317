"""Gather the real pages that line_detector_print is trained on, as links.

python scripts/link_pages.py PAGES runs/detector-pages

PAGES is as for cut_print_lines.py, with handwriting/train too. The same pages go to validation.
"""

import argparse
from pathlib import Path

from cut_print_lines import SETS, is_for_validation

from ocrzoo.pages.data.scans import Scans


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    for name in (*SETS, "handwriting"):
        pages = Scans(args.pages.absolute() / name / "train").pages
        for number, scan in enumerate(sorted(pages)):
            held = is_for_validation(number)
            if name == "handwriting" and (held or number % 4):  # a little of it is enough
                continue
            (folder := args.out / ("val" if held else "train") / name).mkdir(
                parents=True, exist_ok=True
            )
            for path in map(Path, (scan, pages[scan].path)):
                (folder / path.name).symlink_to(path)


if __name__ == "__main__":
    main()
