"""Training on files: scanned lines beside Tesseract, self-training, and memory (35 minutes).

Needs Debian's tesseract-ocr and tesseract-ocr-script-frak.
"""

import random
from pathlib import Path

import matplotlib
import numpy as np
from common import ONE_THREAD, main, ocrzoo, pick, tesseract, train
from PIL import Image, ImageDraw, ImageFont

from ocrzoo.text.data.discovery import find_labels

SCORES = ("samples", "accuracy", "cer", "wer", "ece")
RUN = ("steps", "seconds", "samples_per_second", "input_wait")


def lines(scratch, data):
    """Speeds are those of whole commands on one thread, start-up included."""
    model = Path("runs/fraktur").absolute()  # kept, for a look at its mistakes
    run = train(model, "--model lstm_ctc --max-seconds 900", "--data", data / "train")
    scored = ocrzoo("evaluate", model, "--data", data / "test", env=ONE_THREAD)
    labels = find_labels(data / "test").labels
    return {
        **pick(run.out, *RUN),
        "peak_mb": run.peak_mb,
        "validation_cer": run.out["metrics"]["cer"],
        "test": pick(scored.out, *SCORES),
        "lines_per_second": len(labels) / scored.wall,
        "lines_per_second_once_loaded": scored.out["samples_per_second"],
        "tesseract": tesseract(labels, "Fraktur", scratch),
    }


def draw_captcha(source, font):
    """Unlike the built-in generator: serif letters on a wave, struck through."""
    text = "".join(source.choices("2345678bcdefgmnpwxy", k=5))
    ink, x = Image.new("L", (200, 50)), source.randint(14, 40)
    draw = ImageDraw.Draw(ink)
    for char in text:
        draw.text((x, source.randint(0, 7)), char, 255, font)
        x += font.getlength(char) - source.randint(1, 3)
    for _ in range(2):
        points = [(at, source.randint(10, 42)) for at in range(0, 201, 50)]
        draw.line(points, 255, source.randint(1, 2), "curve")
    phase, pixels = source.uniform(0, 7), np.array(ink)
    for column in range(200):
        pixels[:, column] = np.roll(pixels[:, column], round(3 * np.sin(column / 14 + phase)))
    paper = np.linspace(185, 250, 200) * np.ones((50, 1))
    return Image.fromarray((paper * (1 - pixels / 255)).astype(np.uint8)), text


def write_captchas(folder, seed, **counts):
    """A folder for each count. The names are the labels, except in the folder "unlabelled"."""
    font_file = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSerif-Bold.ttf")
    source, font = random.Random(seed), ImageFont.truetype(font_file, 32)
    for part, count in counts.items():
        (folder / part).mkdir()
        for number in range(count):
            image, text = draw_captcha(source, font)
            image.save(folder / part / f"{text * (part != 'unlabelled')}_{number}.png")


def self_training(scratch, data):
    """The share that is read exactly, for each seed of the images and of the run."""
    found = {}
    for seed in (7, 8, 9):
        (home := scratch / str(seed)).mkdir()
        write_captchas(home, seed, train=50, unlabelled=800, test=2000)
        flags = f"--model lstm_ctc --max-seconds 300 --threads 1 --seed {seed}"
        train(home / "m", flags, "--data", home / "train", "--unlabelled", home / "unlabelled")
        scored = ocrzoo("evaluate", home / "m", "--data", home / "test", "--threads", 1)
        found[seed] = scored.out["accuracy"]
    return found


def many_lines(scratch, data):
    """100,000 lines, as links to the training lines."""
    labels, listed = list(find_labels(data / "train").labels.items()), []
    for number in range(100_000):
        path, label = labels[number % len(labels)]
        (scratch / f"{number}.jpg").symlink_to(path)
        listed.append(f"{number}.jpg\t{label}\n")
    (scratch / "list.txt").write_text("".join(listed))
    run = train(
        scratch / "model",
        "--model lstm_ctc --steps 400 --val-every 400",
        "--data",
        scratch / "list.txt",
    )
    return {"peak_mb": run.peak_mb}


if __name__ == "__main__":
    main(
        "own_data",
        __doc__,
        [self_training, many_lines, lines],
        "a folder with train/ and test/",
    )
