"""lstm_ctc_print beside Tesseract, and as a start for fine-tuning (6 minutes).

Needs Debian's tesseract-ocr, wamerican and fonts-{paratype,vollkorn,cabin,yrsa-rasa,go}.
Set OLD to a checkout of the release to compare with.
"""

import os
import random
import sys
from pathlib import Path

from common import HERE, ONE_THREAD, main, measure, ocrzoo, pick, tesseract, train

from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.synthetic.lines.fonts import LOOKALIKES
from ocrzoo.text.synthetic.lines.text_sampler import ASCII

MODEL = "lstm_ctc_print"
FONTS = Path("/usr/share/fonts")
UNSEEN = (
    "truetype/paratype",
    "truetype/vollkorn",
    "opentype/cabin",
    "truetype/fonts-yrsa-rasa",
    "fonts-go",
)
WORDS = "/usr/share/dict/american-english"
STRAIGHT = str.maketrans({fancy: char for char, forms in LOOKALIKES.items() for fancy in forms})
TIMED_READ = """
import glob, json, sys, time, ocrzoo
reader, files = ocrzoo.load(sys.argv[1]), glob.glob(sys.argv[2] + "/*.png")
reader.read(files[:1])
started = time.perf_counter()
reader.read(files)
print(json.dumps(len(files) / (time.perf_counter() - started)))
"""


def generating(out):
    """English in ASCII, all of which Tesseract's English model can write."""
    fonts = [word for name in UNSEEN for word in ("--font", FONTS / name)]
    words = ["--text", WORDS, "--charset", ASCII, "--count", 1000, "--out", out]
    return ["generate", "--generator", "lines", *fonts, *words]


def unseen_fonts(scratch, data):
    ocrzoo(*generating(lines := scratch / "lines"))
    ocrzoo("export", MODEL, "--format", "onnx", "--out", scratch / "onnx")
    scored = ocrzoo("evaluate", scratch / "onnx", "--data", lines, env=ONE_THREAD)
    speed = measure([sys.executable, "-c", TIMED_READ, scratch / "onnx", lines], ONE_THREAD).out
    theirs = tesseract(find_labels(lines).labels, "eng", scratch, lambda t: t.translate(STRAIGHT))
    return {
        **pick(scored.out, "samples", "accuracy", "cer", "wer", "ece"),
        "lines_per_second": speed,
        "lines_per_second_with_start_up": scored.out["samples"] / scored.wall,
        "tesseract": theirs,
    }


def against_old(scratch, data):
    """This release beside the checkout that OLD names, on lines from the latter's generator."""
    homes, lines = {"new": HERE.parent, "old": os.environ["OLD"]}, scratch / "lines"

    def run(side, *words):
        env = {**ONE_THREAD, "PYTHONPATH": str(homes[side])}
        return measure(["env", "-C", scratch, sys.executable, *words], env).out

    run("old", "-m", "ocrzoo", *generating(lines), "--json")
    cer, speeds = {}, {side: [] for side in homes}
    for side in homes:
        run(side, "-m", "ocrzoo", "export", MODEL, "--format", "onnx", "--out", side, "--json")
        cer[side] = run(side, "-m", "ocrzoo", "evaluate", side, "--data", lines, "--json")["cer"]
    for side in [*homes, *reversed(homes)] * 2:
        speeds[side].append(run(side, "-c", TIMED_READ, side, lines))
    return {
        "cer": cer,
        "lines_per_second": speeds,
        "ratio": sum(speeds["new"]) / sum(speeds["old"]),
    }


def input_wait(scratch, data):
    flags = f"--model lstm_ctc --generator lines --text {WORDS} --steps 200 --val-every 200"
    run = train(scratch, flags, "--font", FONTS / UNSEEN[0], "--set", "test_size=8")
    return pick(run.out, "samples_per_second", "input_wait")


def fine_tuning(scratch, data):
    chosen = random.Random(0).sample(list(find_labels(data / "train").labels.items()), 200)
    (scratch / "list.txt").write_text("".join(f"{path}\t{label}\n" for path, label in chosen))
    cer = {}
    for name, flags in (("pretrained", f"--init {MODEL}"), ("fresh", "--model lstm_ctc")):
        train(scratch / name, f"{flags} --max-seconds 120", "--data", scratch / "list.txt")
        cer[name] = ocrzoo("evaluate", scratch / name, "--data", data / "test").out["cer"]
    return {"cer": cer, "ratio": cer["pretrained"] / cer["fresh"]}


if __name__ == "__main__":
    parts = [unseen_fonts, against_old, input_wait, fine_tuning]
    main("print_lines", __doc__, parts, "a folder of scanned lines, with train/ and test/")
