"""What ocrzoo read gets right and what it admits: languages, tables, confidence (20 minutes).

Needs `pip install django`, Debian's tesseract-ocr with -ces and -deu, and the fonts of
languages.py. With PART=train it measures on the pages that settings may be chosen on.
"""

import functools
import json
import os
import re
import shutil
from collections import Counter
from pathlib import Path

import languages
import numpy as np
import pypdfium2
from common import main, train
from pages import tesseract, truth_of

import ocrzoo
from ocrzoo.pages.evaluation.scoring import plain_text
from ocrzoo.text.confidence.calibration import right_words
from ocrzoo.text.evaluation.metrics import error_rate

PART = os.environ.get("PART", "test")
SETS = ("books", "columns", "typescripts", "archives")
_NUMBER = re.compile(r"[-+(]?\d[\d.,]*[%)]?")
_DPI = 200


@functools.cache
def reader():
    return ocrzoo.PageReader(threads=1)


@functools.cache
def read_set(folder):
    """For each scan, its true text and what was read."""
    truth = truth_of(folder)
    return list(zip(truth.values(), reader().read(list(truth)), strict=True))


def words_of(text):
    return Counter(re.findall(r"\w+", plain_text(text)))


def word_scores(truths, texts):
    """Of words as runs of letters and digits, in any order on their page."""
    pairs = [(words_of(one), words_of(other)) for one, other in zip(truths, texts, strict=True)]
    true, found = (sum(pair[side].total() for pair in pairs) for side in (0, 1))
    matched = sum((one & other).total() for one, other in pairs)
    return {"recall": matched / true, "f1": 2 * matched / (true + found)}


def is_german(text):
    words = words_of(text)
    return words["und"] + words["der"] > words["se"] + words["na"]


def clean_pages(scratch, data):
    """The CER of each language, with quotes and dashes as they are printed."""
    found = {}
    for language in languages.EUROPEAN:
        drawn = (languages.page(language, font, seed=PART) for font in languages.UNSEEN_FONTS)
        images, truths = zip(*filter(None, drawn), strict=True)
        found[language] = error_rate(truths, [page.text for page in reader().read(list(images))])
    return {"worst": max(found.values()), "mean": np.mean(list(found.values())), "cer": found}


def other_scripts(scratch, data):
    """How many pages have a warning, and how many letters were invented for them."""
    found = {}
    for language, fonts in languages.OTHER_SCRIPTS.items():
        drawn = (languages.page(language, font, 20, f"{PART} {n}") for font in fonts for n in "ab")
        images, truths = zip(*filter(None, drawn), strict=True)
        pages = list(reader().read(list(images)))
        extra = [
            words_of(page.text) - words_of(true) for page, true in zip(pages, truths, strict=True)
        ]
        found[language] = {
            "pages": len(pages),
            "warned": sum(bool(page.warnings) for page in pages),
            "invented_characters": sum(len("".join(words.elements())) for words in extra),
            "characters": sum(map(len, truths)),
        }
    return found


def archives(scratch, data):
    found, read = {}, read_set(data / "pages/archives" / PART)
    for language in "ces", "deu":
        own = [(true, page) for true, page in read if is_german(true) == (language == "deu")]
        truths, paths = [true for true, _ in own], [page.path for _, page in own]
        found[language] = {
            "pages": len(own),
            "ocrzoo": word_scores(truths, [page.text for _, page in own]),
            "tesseract": word_scores(truths, tesseract(paths, scratch, language)[0]),
        }
    return found


def _words_and_truth(lines, true):
    """Each word's confidence, and whether its letters and digits are those of a true word."""

    def plain(word):
        return "".join(filter(str.isalnum, plain_text(word)))

    words = [word for line in lines for word in line.words if plain(word.text)]
    label = " ".join(map(plain, true.split()))
    right = right_words([plain(word.text) for word in words], label)
    # A word is right too if it is only out of order.
    spare = Counter(label.split()) - Counter(
        plain(w.text) for w, ok in zip(words, right, strict=True) if ok
    )
    for number in np.flatnonzero(~right):
        right[number] = spare[plain(words[number].text)] > 0
        spare[plain(words[number].text)] -= 1
    return zip([word.confidence for word in words], right, strict=True)


def sure_words(read, model=None):
    """For what `read_set` gives, or one reader's part of it. Also the pages that have a warning."""
    texts = [
        ([one for one in page.lines if model in (None, one.model)], true) for true, page in read
    ]
    sure, right = np.array([one for text in texts for one in _words_and_truth(*text)]).T
    return {
        "share_of_sure_words": np.mean(sure >= 0.9),
        "wrong_among_them": 1 - right[sure >= 0.9].mean(),
        "mean_confidence": sure.mean(),
        "right": right.mean(),
        "pages": len(read),
        "pages_with_a_warning": sum(bool(page.warnings) for _, page in read),
    }


def confidence(scratch, data):
    return {name: sure_words(read_set(data / "pages" / name / PART)) for name in SETS}


def numbers_in_tables(folder):
    """For each page with tables: what was read, and each numeric cell's text and its reading."""
    for path in sorted(folder.glob("*.pdf")):
        tables, document = (
            json.loads(path.with_suffix(".json").read_text()),
            pypdfium2.PdfDocument(path),
        )
        for number in sorted({table["page"] for table in tables}):
            image = document[number - 1].render(_DPI / 72).to_pil()
            (page,) = reader().read(image)
            words = [word for line in page.lines for word in line.words]
            middles = np.array([np.reshape(word.box, (2, 2)).mean(axis=0) for word in words])
            # The cells of a turned page count from the height that it has before it is turned.
            middles = middles * (72 / _DPI, -72 / _DPI) + (
                0,
                document[number - 1].get_mediabox()[3],
            )
            pairs = []
            for cell in (
                cell for table in tables if table["page"] == number for cell in table["cells"]
            ):
                if _NUMBER.fullmatch(true := "".join(cell["text"].split())):
                    low, high = np.add(cell["box"], (-2, -2, 2, 2)).reshape(2, 2)
                    inside = np.flatnonzero(((low < middles) & (middles < high)).all(axis=1))
                    pairs.append((true, plain_text("".join(words[n].text for n in inside))))
            yield f"{path.name} {number}", page, pairs


def tables(scratch, data):
    """A number is right if the words within its cell are exactly its text."""
    _, pages, by_page = zip(*numbers_in_tables(data / "reports" / PART), strict=True)
    pairs = [pair for some in by_page for pair in some]
    digits = [(true, read) for true, read in pairs if len(true) == 1]
    return {
        "numbers": len(pairs),
        "read_exactly": np.mean([true == read for true, read in pairs]),
        "single_digits": len(digits),
        "single_digits_read": np.mean([true == read for true, read in digits]),
        "pages": len(pages),
        "pages_with_a_warning": sum(bool(page.warnings) for page in pages),
    }


def copy_transcribed(scans, folder):
    folder.mkdir()
    for scan in map(Path, scans):
        for path in scan, scan.with_suffix(".xml"):
            shutil.copy(path, folder)
    return folder


def fine_tuning(scratch, data):
    """Words found before and after a default fine-tune on ten Czech pages."""
    truth = truth_of(data / "pages/archives/train")
    scans = [scan for scan, text in sorted(truth.items()) if not is_german(text)]
    czech = copy_transcribed(scans[::4][:10], scratch / "czech")
    run = train(scratch / "model", "--init lstm_ctc_print --threads 1", "--data", czech)
    test = truth_of(data / "pages/archives" / PART)
    sets = {"german": {scan: text for scan, text in test.items() if is_german(text)}}
    sets["czech"] = {scan: text for scan, text in test.items() if not is_german(text)}
    sets = {name: list(pages.items()) for name, pages in sets.items()}
    for language in "de", "ru", "el":
        drawn = (languages.page(language, font, seed=PART) for font in languages.UNSEEN_FONTS)
        sets[f"clean_{language}"] = list(filter(None, drawn))
    found = {"seconds": run.wall, "steps": run.out["steps"]}
    for name, pages in sets.items():
        images, truths = zip(*pages, strict=True)
        found[name] = [
            word_scores(truths, [page.text for page in own.read(list(images))])["recall"]
            for own in (reader(), ocrzoo.PageReader(scratch / "model", threads=1))
        ]
    return found


if __name__ == "__main__":
    parts = [clean_pages, other_scripts, archives, confidence, tables, fine_tuning]
    main(
        "documents", __doc__, parts, "a folder with pages/ and reports/, as in docs/performance.md"
    )
