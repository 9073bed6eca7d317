"""lstm_ctc_print on snippets, on real scans and as a start for handwriting (25 minutes).

Needs Debian's tesseract-ocr with -fra, wamerican and fonts-{paratype,vollkorn,cabin,yrsa-rasa,go}.
"""

import re

from common import main, ocrzoo, pick, tesseract_texts, train
from languages import FONTS
from snippets import KINDS, MORE_KINDS, write_snippets

import ocrzoo as library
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

    ours = scores(reading.text for reading in library.load(MODEL).read(list(labels)))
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


def handwriting(scratch, data):
    folder = data / "handwriting"
    run = train(scratch, f"--init {MODEL} --max-seconds 900", "--data", folder / "train")
    scored = ocrzoo("evaluate", scratch, "--data", folder / "test").out
    return {
        **pick(run.out, "steps", "samples_per_second"),
        "validation_cer": run.out["metrics"]["cer"],
        "test": pick(scored, "samples", "accuracy", "cer", "wer"),
    }


if __name__ == "__main__":
    sets = (
        "a folder with books/, columns/, typescripts/ and handwriting/, each with train/ and test/"
    )
    main("crops", __doc__, [snippets, scans, handwriting], sets)
