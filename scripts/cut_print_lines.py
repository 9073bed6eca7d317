"""Cut the real lines that lstm_ctc_print is trained on, and spell their labels in its charset.

python scripts/cut_print_lines.py PAGES runs/print-lines

PAGES has the folders books/train, columns/train and typescripts/train, with ALTO files and their
scans; docs/pretrained.md names their sources. Every seventh page goes to validation.
"""

import argparse
import re
from pathlib import Path

from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.synthetic.lines.fonts import LONG_S, LOOKALIKES

SETS = ("books", "columns", "typescripts")
# The transcribers write a hyphen at a line's end as a not sign.
PLAIN = {fancy: char for char, forms in LOOKALIKES.items() for fancy in forms}
PLAIN = str.maketrans({**PLAIN, LONG_S: "s", "\N{NOT SIGN}": "-", "\N{HORIZONTAL ELLIPSIS}": "..."})


def spelling(label):
    """Without the _ that marks an underlined word, which a reader must not learn to add."""
    return " ".join(re.sub(r"(?<!\w)_(?=[^\s_])", "", label.translate(PLAIN)).split())


def is_for_validation(page_number):
    return page_number % 7 == 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    charset = ModelFolder.open("lstm_ctc_print").spec.charset
    for name in SETS:
        listing, left_out = find_labels(args.pages / name / "train"), 0
        pages = sorted(set(map(listing.group, listing.labels)))
        for number, sample in enumerate(listing.samples()):
            label = spelling(sample.label)
            if charset.lacks(label) or re.search(r"[_^]|\[\[|><", label):  # the transcribers' marks
                left_out += 1
                continue
            held = is_for_validation(pages.index(listing.group(sample.name)))
            (folder := args.out / ("val" if held else "train") / name).mkdir(
                parents=True, exist_ok=True
            )
            sample.image.save(folder / f"{number:05}.png")
            (folder / f"{number:05}.gt.txt").write_text(label + "\n", encoding="utf-8")
        print(f"{name}: {len(listing.labels) - left_out} lines; {left_out} have other characters")


if __name__ == "__main__":
    main()
