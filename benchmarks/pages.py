"""ocrzoo read beside Tesseract and RapidOCR, on turned pages, and on a long PDF (20 minutes).

Needs Debian's tesseract-ocr with -fra, -ces and -deu. Times are of whole commands on one thread.
"""

import json
import os
import statistics
import subprocess
import sys
import time

import pikepdf
from common import HERE, ONE_THREAD, PEERS, main, measure
from PIL import Image

from ocrzoo.pages.data.scans import Scans
from ocrzoo.pages.evaluation.scoring import plain_text
from ocrzoo.text.evaluation.metrics import error_rate

SETS = ("books", "columns", "typescripts")
READ = [sys.executable, "-m", "ocrzoo", "read", "--json"]


def truth_of(folder):
    pages = Scans(folder).pages.items()
    return {scan: "\n".join(one.text for one in page.lines) for scan, page in pages}


def timed(*command, env=ONE_THREAD):
    started, words = time.perf_counter(), list(map(str, command))
    done = subprocess.run(words, env={**os.environ, **env}, capture_output=True, check=True)
    return done.stdout.decode(), time.perf_counter() - started


def ours(paths, scratch):
    out, seconds = timed(*READ, "--threads", 1, *paths)
    return [json.loads(line)["text"] for line in out.splitlines()], seconds


def tesseract(paths, scratch, language="fra"):
    (scratch / "list.txt").write_text("\n".join(map(str, paths)))
    out, seconds = timed("tesseract", scratch / "list.txt", "-", "-l", language)
    return out.split("\f")[: len(paths)], seconds


def rapidocr(paths, scratch):
    out, seconds = timed(PEERS, HERE / "peers.py", "rapidocr_pages", *paths)
    return json.loads(out)["texts"], seconds


def scores(truth, texts, seconds):
    wanted, read = list(map(plain_text, truth.values())), list(map(plain_text, texts))
    pages = [error_rate([one], [text]) for one, text in zip(wanted, read, strict=True)]
    return {
        "cer": error_rate(wanted, read),
        "cer_of_the_median_page": statistics.median(pages),
        "pages_cer": [round(cer, 4) for cer in pages],
        "seconds_a_page": seconds / len(truth),
    }


def accuracy(scratch, data):
    found = {}
    for name in SETS:
        truth = truth_of(data / name / "test")
        readers = {"ocrzoo": ours, "tesseract": tesseract}
        own = {key: scores(truth, *read(list(truth), scratch)) for key, read in readers.items()}
        ratio = own["tesseract"]["seconds_a_page"] / own["ocrzoo"]["seconds_a_page"]
        found[name] = {"pages": len(truth), **own, "speed_over_tesseract": ratio}
    return found


def with_rapidocr(scratch, data):
    truths = {name: truth_of(data / name / "test") for name in (*SETS, "archives")}
    return {name: scores(truth, *rapidocr(list(truth), scratch)) for name, truth in truths.items()}


def unseen(scratch, data):
    """Czech and German typescripts, from other documents than those of training and tuning."""
    truth = truth_of(data / "archives/test")
    readings = {
        "ocrzoo": ours(list(truth), scratch),
        "tesseract": tesseract(list(truth), scratch, "ces+deu"),
    }
    return {"pages": len(truth), **{key: scores(truth, *one) for key, one in readings.items()}}


def turned(scratch, data):
    """The CER of each set, by the angle."""
    found = {name: {} for name in SETS}
    for name in SETS:
        truth = truth_of(data / name / "test")
        paths = [scratch / f"{number}.tif" for number in range(len(truth))]
        for angle in (0, 3, 90, 180):
            for scan, path in zip(truth, paths, strict=True):
                page = Image.open(scan)
                page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255).save(path)
            found[name][angle] = scores(truth, *ours(paths, scratch))["cer"]
    return found


def long_pdf(scratch, data):
    """500 scanned pages of books, each with an image of its own, into a searchable PDF."""
    timed(*READ, data / "books/test", "--out", scratch / "scans.pdf", env={})
    document = pikepdf.new()
    while len(document.pages) < 500:
        document.pages.extend(
            (copy := pikepdf.open(scratch / "scans.pdf")).pages[: 500 - len(document.pages)]
        )
    for page in document.pages:  # without their text
        page.Contents = page.Contents[1]
    document.save(scratch / "long.pdf")
    copy.close()
    run = measure([*READ, scratch / "long.pdf", "--out", scratch / "out.pdf"], lines=True)
    thirds = [run.memory_mb[len(run.memory_mb) * part // 6] for part in (1, 3, 5)]
    return {
        "file_mb": (scratch / "long.pdf").stat().st_size // 10**6,
        "pages_per_second": len(run.out) / run.wall,
        "peak_mb_with_workers": max(run.memory_mb),
        "mb_early_midway_late": thirds,
    }


if __name__ == "__main__":
    sets = (
        "a folder with books/, columns/, typescripts/ and archives/, each with ALTO files in test/"
    )
    main("pages", __doc__, [accuracy, with_rapidocr, unseen, turned, long_pdf], sets)
