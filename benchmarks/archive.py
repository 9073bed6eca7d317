"""ocrzoo read on whole archives: a PDF's own text, tables, reruns and kills (15 minutes).

Needs Debian's poppler-utils. PART=train chooses the files as for documents.py.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from itertools import pairwise
from unicodedata import normalize

import documents
import numpy as np
import pikepdf
import pypdfium2
from common import main, measure
from documents import PART, SETS, read_set, word_scores, words_of
from pages import timed
from PIL import Image
from scipy.stats import spearmanr

from ocrzoo import PageReader

READ = [sys.executable, "-m", "ocrzoo", "read"]


def neighbours(cells):
    """Each filled cell with the nearest filled one to its right, and below it (ICDAR 2013)."""
    texts = [re.sub(r"[\W_]", "", cell["text"].lower()) for cell in cells]
    owners = {
        (cell["row"] + down, cell["column"] + across): number
        for number, cell in enumerate(cells)
        for down in range(cell["rows"])
        for across in range(cell["columns"])
        if texts[number]
    }
    pairs = set()
    for axis in (0, 1):
        places = sorted(owners, key=lambda place: (place[axis], place[1 - axis]))
        for one, other in pairwise(places):
            if one[axis] == other[axis] and owners[one] != owners[other]:
                pairs.add((owners[one], owners[other], axis))
    return Counter((texts[one], texts[other], axis) for one, other, axis in pairs)


def table_scores(path, pages):
    """The precision and the recall of one file. `pages` are as in JSON."""
    tables = json.loads(path.with_suffix(".json").read_text())
    true = sum((neighbours(table["cells"]) for table in tables), Counter())
    blocks = (block for page in pages for block in page["blocks"] if block["kind"] == "table")
    found = sum((neighbours(block["cells"]) for block in blocks), Counter())
    matched = (true & found).total()
    return matched / max(1, found.total()), matched / true.total()


def as_pictures(path):
    return (page.render(200 / 72).to_pil() for page in pypdfium2.PdfDocument(path))


def tables(scratch, data):
    found, paths = {}, sorted((data / "reports" / PART).glob("*.pdf"))
    for name, given in ("pdfs", str), ("pictures", lambda path: list(as_pictures(path))):
        read = ([page.to_json() for page in documents.reader().read(given(path))] for path in paths)
        precision, recall = np.mean(list(map(table_scores, paths, read)), axis=0)
        f1 = 2 * precision * recall / (precision + recall)
        found[name] = {"precision": precision, "recall": recall, "f1": f1}
    return found


def own_text(scratch, data):
    """Whole commands on one thread, in turns."""
    paths, seconds = sorted((data / "reports" / PART).glob("*.pdf")), Counter()
    for flags in 2 * [("--redo",), ()]:
        out, taken = timed(*READ, "--json", "--threads", 1, *flags, *paths)
        seconds[flags] += taken / 2
    pages = list(map(json.loads, out.splitlines()))
    truths = [timed("pdftotext", path, "-")[0] for path in paths]
    texts = ["\n".join(one["text"] for one in pages if one["path"] == str(path)) for path in paths]
    truths, texts = ([normalize("NFKC", text) for text in some] for some in (truths, texts))
    return {
        "pages": len(pages),
        "words": word_scores(truths, texts),
        "pages_per_second": len(pages) / seconds[()],
        "over_redo": seconds["--redo",] / seconds[()],
    }


def running_text(scratch, data):
    """The pages that get a table, and how well a page's confidence ranks it."""
    sets = {name: read_set(data / "pages" / name / PART) for name in (*SETS, "handwriting")}

    def right(true, page):
        return (words_of(true) & words_of(page.text)).total() / max(1, words_of(page.text).total())

    def correlation(names):
        pairs = [
            (page.confidence, right(true, page)) for name in names for true, page in sets[name]
        ]
        return spearmanr(pairs).statistic

    return {
        "pages": {name: len(read) for name, read in sets.items()},
        "with_a_table": {name: sum(bool(p.tables) for _, p in read) for name, read in sets.items()},
        "to_check": {name: sum(p.needs_a_look for _, p in read) for name, read in sets.items()},
        "rank_correlation": correlation(sets),
        "rank_correlation_without_handwriting": correlation(SETS),
    }


def _small_scans(folder, data, count):
    """The tops of pages, in ten folders."""
    scans = sorted((data / "pages/books/train").glob("*.jpg"))
    for number in range(count):
        path = folder / f"{number % 10}/{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if number < len(scans):
            with Image.open(scans[number]) as scan:
                scan.crop((0, scan.height // 4, scan.width, scan.height // 3)).save(path)
        else:
            shutil.copy(folder / f"{number % len(scans) % 10}/{number % len(scans)}.jpg", path)


def rerun(scratch, data):
    _small_scans(scratch / "in", data, 1000)
    command = [*READ, scratch / "in", "--out", f"{scratch}/out/", "--format", "pdf,text,json"]
    first, second = (measure(command, lines=True) for _ in range(2))
    thirds = [first.memory_mb[len(first.memory_mb) * part // 6] for part in (1, 3, 5)]
    return {
        "first_seconds": first.wall,
        "second_seconds": second.wall,
        "mb_early_midway_late": thirds,
    }


def long_pdf(scratch, data):
    """CPU time for each of the last 200 pages of a PDF, once its pages are counted."""
    _small_scans(scratch / "in", data, 1)
    Image.open(scratch / "in/0/0.jpg").save(scratch / "one.pdf", resolution=150)
    seconds = {}
    for count in (200, 2000, 6000):
        with pikepdf.open(scratch / "one.pdf") as pdf:
            first = pdf.pages[0]
            for _ in range(count - 1):
                pdf.pages.append(pikepdf.Page(pdf.make_indirect(pikepdf.Dictionary(first.obj))))
            pdf.save(scratch / f"{count}.pdf")
        seconds[count] = []
    reader = PageReader(threads=1)
    for _ in range(3):
        for count, turns in seconds.items():
            pages = reader.read(scratch / f"{count}.pdf", f"{count - 199}-")
            started = time.process_time()
            assert sum(1 for _ in pages) == 200
            turns.append((time.process_time() - started) / 200)
    return {f"ms_with_{count}_pages": 1000 * min(turns) for count, turns in seconds.items()}


def crowded_folder(scratch, data):
    """Seconds for 200 new files, into an empty folder and beside 100,000 results."""
    _small_scans(scratch / "in", data, 200)
    (scratch / "crowded").mkdir()
    for number in range(100_000):
        (scratch / f"crowded/old-{number}.txt").touch()
    return {
        name: measure([*READ, scratch / "in", "--out", f"{scratch}/{name}/"], lines=True).wall
        for name in ("empty", "crowded")
    }


def kills(scratch, data):
    """Each run is killed at a random moment, and then run again."""
    _small_scans(scratch / "in", data, 10)
    shutil.copy(data / "reports/train/eu-010.pdf", scratch / "in")

    def command(out):
        return [*READ, scratch / "in", "--out", f"{scratch}/{out}/", "--format", "pdf,text,json"]

    def contents(out):
        paths = (path for path in (scratch / out).rglob("*") if path.parent.name != ".ocrzoo")
        return {
            path.relative_to(scratch / out): path.is_file() and path.read_bytes() for path in paths
        }

    seconds, source, same, cut_short = (
        measure(command("whole"), lines=True).wall,
        random.Random(0),
        0,
        0,
    )
    for number in range(20):
        process = subprocess.Popen(command(number), stderr=subprocess.DEVNULL)
        time.sleep(seconds * source.uniform(0.3, 1))
        process.kill()
        process.wait()
        cut_short += 0 < len(contents(str(number))) != len(contents("whole"))
        measure(command(number), lines=True)
        same += contents(str(number)) == contents("whole")
    return {"kills": 20, "amid_the_results": cut_short, "same_as_an_unbroken_run": same}


if __name__ == "__main__":
    parts = [tables, own_text, running_text, rerun, long_pdf, crowded_folder, kills]
    main("archive", __doc__, parts, "a folder with pages/ and reports/, as in docs/performance.md")
