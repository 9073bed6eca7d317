"""lstm_ctc_print on snippets and on real scans, beside Tesseract (10 minutes).

Needs Debian's tesseract-ocr with -fra, wamerican and fonts-{paratype,vollkorn,cabin,yrsa-rasa,go}.
"""

import re

from common import main, tesseract_texts
from languages import FONTS
from snippets import KINDS, MORE_KINDS, write_snippets

import ocrzoo
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.evaluation.metrics import error_rate
from ocrzoo.text.synthetic.glyphs import LONG_S, LOOKALIKES

MODEL = "lstm_ctc_print"
# Training has not seen these families.
UNSEEN = (
    "truetype/paratype/PTS55F.ttf",
    "truetype/paratype/PTS75F.ttf",
    "truetype/paratype/PTF55F.ttf",
    "truetype/paratype/PTM55F.ttf",
    "truetype/vollkorn/Vollkorn-Regular.ttf",
    "opentype/cabin/Cabin-Regular.otf",
    "truetype/fonts-yrsa-rasa/Yrsa-Regular.ttf",
    "fonts-go/Go-Regular.ttf",
    "fonts-go/Go-Mono.ttf",
)
PLAIN = {fancy: char for char, forms in LOOKALIKES.items() for fancy in forms}
PLAIN |= {LONG_S: "s", "\N{NOT SIGN}": "-", "«": '"', "»": '"'}


def plain(text):
    """One spelling of quotes, dashes, spaces and the long s."""
    return " ".join(re.sub("-+", "-", text.translate(str.maketrans(PLAIN))).split())


def side_by_side(labels, language, scratch):
    """Tesseract gets the better of its two modes for one line."""
    truth = [plain(label) for label in labels.values()]

    def scores(texts):
        texts = list(map(plain, texts))
        return {
            "accuracy": sum(map(str.__eq__, texts, truth)) / len(truth),
            "cer": error_rate(truth, texts),
        }

    ours = scores(reading.text for reading in ocrzoo.load(MODEL).read(list(labels)))
    theirs = [scores(tesseract_texts(labels, language, scratch, mode)) for mode in (7, 13)]
    best = {
        "accuracy": max(one["accuracy"] for one in theirs),
        "cer": min(one["cer"] for one in theirs),
    }
    return {"samples": len(truth), "ocrzoo": ours, "tesseract": best}


def snippets(scratch, data):
    found = {}
    for kind in KINDS + MORE_KINDS:
        write_snippets(scratch / kind, kind, [FONTS / name for name in UNSEEN], 300, seed=1)
        found[kind] = side_by_side(find_labels(scratch / kind).labels, "eng", scratch)
    return found


def scans(scratch, data):
    """Both readers get the same cut lines."""
    found = {}
    for name in ("books", "columns", "typescripts"):
        labels = {}
        for number, sample in enumerate(find_labels(data / name / "test").samples()):
            sample.image.save(path := scratch / f"{name}{number}.png")
            labels[str(path)] = sample.label
        found[name] = side_by_side(labels, "fra", scratch)
    return found


if __name__ == "__main__":
    sets = "a folder with books/, columns/ and typescripts/, each with ALTO files in test/"
    main("crops", __doc__, [snippets, scans], sets)
