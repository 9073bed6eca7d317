"""Typeset the pages that page_layout_print is trained on.

python scripts/gather_layout_data.py runs/print runs/layout

It needs `pip install typst`, and the fonts and words of gather_print_data.py.
"""

import argparse
import pickle
from pathlib import Path
from random import Random

import typst
from layout_data.documents import document
from layout_data.figures import write_pictures
from layout_data.labelling import labelled_pages

_DOCUMENTS_IN_A_FILE = 100
_SHARE_READ = 0.1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gathered", type=Path, help="the folder that gather_print_data.py wrote")
    parser.add_argument("out", type=Path)
    parser.add_argument("--files", type=int, default=42, help="of 100 documents each")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    write_pictures(args.out)
    (args.out / "main.typ").touch()
    for number in range(args.files):
        if (path := args.out / f"{number:03}.pickle").exists():
            continue
        compiler, pages = typst.Compiler(args.out / "main.typ", root=args.out), []
        for seed in range(number * _DOCUMENTS_IN_A_FILE, (number + 1) * _DOCUMENTS_IN_A_FILE):
            _, code, kinds = document(rng := Random(seed), args.gathered / "words")
            pdf = compiler.compile(code.encode(), format="pdf", pdf_tags=False)
            pages += labelled_pages(pdf, kinds, rng, _SHARE_READ)
        path.write_bytes(pickle.dumps(pages))
        print(f"{path}: {len(pages)} pages", flush=True)


if __name__ == "__main__":
    main()
