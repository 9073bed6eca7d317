"""The structure that ocrzoo read finds in real manuals, invoices and scans (5 minutes).

Headings are scored against the bookmarks of manuals, which `apt-get download` fetches from Debian
12. Bookmarks leave out some headings, so the precision is a lower bound. Running heads and feet are
the rows whose words recur two pages on.
With PART=train it measures on the manuals that settings may be chosen on.
"""

import gzip
import re
import subprocess
from collections import Counter, defaultdict

import numpy as np
import pypdfium2
from common import main
from documents import PART, SETS, read_set, reader
from rapidfuzz import fuzz

MANUALS = {
    "train": {
        "bash-doc": "bashref.pdf",
        "debian-faq-de": "debian-faq.de.pdf",
        "debian-policy": "policy.pdf",
        "glpk-doc": "glpk.pdf",
        "gnuplot-doc": "gnuplot.pdf",
        "phyml": "phyml_manual.pdf",
        "shared-mime-info": "shared-mime-info-spec.pdf",
        "valgrind": "valgrind_manual.pdf",
        "yosys-doc": "manual.pdf",
    },
    "test": {
        "debian-history": "project-history.ru.pdf",
        "developers-reference": "developers-reference.pdf",
        "fontconfig": "fontconfig-user.pdf",
        "hmmer-doc": "Userguide.pdf",
        "maint-guide": "maint-guide.en.pdf",
        "ngspice-doc": "manual.pdf",
        "r-doc-pdf": "R-intro.pdf",
        "sdcc-doc": "sdccman.pdf",
    },
}
# A word of each item, and its amount. These are model-labelled.
INVOICES = {
    "MustangGnuaccountingBeispielRE-20140703_502": {
        "Gestaltung": "160,00", "Luftballon": "316,00", "Liter": "20,00"
    },
    "ZUGFeRD_1p0_BASIC_Einfach": {"Trennblätter": "198,00"},
    "ZUGFeRD_1p0_COMFORT_Einfach": {"Trennblätter": "198,00", "Joghurt": "275,00"},
    "ZUGFeRD_1p0_EXTENDED_Warenrechnung": {
        "Zitronensäure": "100,00", "Gelierzucker": "72,50", "Bierbrau": "180,00",
        "Leergutpfand": "46,50", "Mischpalette": "58,20",
    },
    "acme_invoice-42_ZUGFeRD": {"Amboss": "1.000,00", "Kette": "300", "Transport": "120,00"},
}  # fmt: skip
_PAGES = 12  # of each manual
_DPI = 150
_EDGE = 0.17  # of a page's height, within which its running heads and feet lie
_LABEL = re.compile(r"(chapter|appendix|part|kapitel|глава)?\w{0,3}")  # above a chapter's title


def fetch(package, name, scratch):
    subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
    subprocess.run(["dpkg-deb", "-x", *scratch.glob(f"{package}_*"), scratch / package], check=True)
    path = next(path for path in (scratch / package).rglob(f"{name}*") if not path.is_symlink())
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def letters(text):
    return re.sub(r"[\W\d_]", "", text.lower())


def bookmarks(pdf):
    titles = defaultdict(list)
    for mark in pdf.get_toc():
        if mark.get_dest():
            titles[mark.get_dest().get_index()].append(letters(mark.get_title()))
    return titles


def margin_rows(pdf):
    """The top and the bottom of each row of running heads or feet, as shares of the height."""

    def rows(page):
        text, (width, height) = page.get_textpage(), page.get_size()
        boxes = [text.get_rect(number) for number in range(text.count_rects())]
        boxes.sort(key=lambda box: box[1] + box[3])
        for box in boxes[:1] + boxes[-1:]:
            top, bottom = 1 - box[3] / height, 1 - box[1] / height
            if min(bottom, 1 - top) < _EDGE:
                words = letters(text.get_text_bounded(0, box[1], width, box[3]))
                yield round(top, 2), round(bottom, 2), words

    pages = [set(rows(pdf[number])) for number in range(min(len(pdf), 80))]
    counts = Counter(row[:2] for a, b in zip(pages, pages[2:], strict=False) for row in a & b)
    return [row for row, count in counts.items() if count > max(2, len(pages) / 20)]


def page_counts(page, titles, rows):
    found = [letters(block.text) for block in page.blocks if block.kind == "heading"]
    found = [text for text in found if not _LABEL.fullmatch(text)]
    counts = Counter(titles=len(titles), headings=len(found))
    for title in titles:
        best = max(found, key=lambda text: fuzz.ratio(text, title), default="")
        if best and (fuzz.ratio(best, title) > 80 or best.endswith(title)):
            found.remove(best)
            counts["matched"] += 1
    for block in page.blocks:
        is_left_out = block.kind in ("header", "footer")
        for line in block.printed_lines:
            middle = (line.box.top + line.box.bottom) / 2 / page.height
            is_margin = any(top - 0.006 < middle < bottom + 0.006 for top, bottom in rows)
            kind, amount = ("margins", 1) if is_margin else ("letters", len(letters(line.text)))
            counts.update({kind: amount, f"{kind} left out": amount * is_left_out})
    return counts


def scores(counts):
    return {
        "bookmarks": counts["titles"],
        "heading_precision": counts["matched"] / counts["headings"],
        "heading_recall": counts["matched"] / counts["titles"],
        "heading_f1": 2 * counts["matched"] / (counts["headings"] + counts["titles"]),
        "running_heads_left_out": counts["margins left out"] / counts["margins"],
        "letters_left_out": counts["letters left out"] / counts["letters"],
    }


def chosen_pages(pdf):
    """Their indices, from the first bookmark on, and so without the title and the contents."""
    first = min(number for number in bookmarks(pdf) if number > 0)
    return np.unique(np.linspace(first, len(pdf) - 1, _PAGES + 2)[1:-1].astype(int)).tolist()


def both_ways(content, number):
    picture = pypdfium2.PdfDocument(content)[number].render(_DPI / 72).to_pil()
    return {
        "pdfs": next(reader().read(content, pages=number + 1)),
        "pictures": reader().read_image(picture),
    }


def manuals(scratch, data):
    counts = defaultdict(Counter)
    for package, name in MANUALS[PART].items():
        pdf = pypdfium2.PdfDocument(content := fetch(package, name, scratch))
        titles, rows = bookmarks(pdf), margin_rows(pdf)
        for number in chosen_pages(pdf):
            for way, page in both_ways(content, number).items():
                counts[way] += page_counts(page, titles[number], rows)
    return {way: scores(own) for way, own in counts.items()}


def invoices(scratch, data):
    """Counts the items whose name and amount stand in one row of a table."""
    counts = Counter(items=sum(map(len, INVOICES.values())))
    for file, items in INVOICES.items():
        for way, page in both_ways((data / f"documents/{file}.pdf").read_bytes(), 0).items():
            rows = [line.text for one in page.blocks if one.kind == "table" for line in one.lines]
            counts[way] += sum(
                any(name in row and amount in row for row in rows) for name, amount in items.items()
            )
    return counts


def scans(scratch, data):
    """Their transcriptions do not say what is a running head, so this counts all but numbers."""
    pages = [page for name in SETS for _, page in read_set(data / "pages" / name / PART)]
    blocks = [block for page in pages for block in page.blocks]
    left_out = [block for block in blocks if block.kind in ("header", "footer")]
    counts = (sum(len(letters(block.text)) for block in some) for some in (left_out, blocks))
    return {"pages": len(pages), "letters_left_out": next(counts) / next(counts)}


if __name__ == "__main__":
    main("structure", __doc__, [manuals, invoices, scans], "the folder of pages/ and documents/")
