"""Licence plates, with default runs on one thread that never see every third image (30 minutes).

The folder holds photos/cars, with PPOCRLabel's Label.txt, and photos/plates, with a labels.txt.
"""

import json
import shutil

from common import main, ocrzoo, pick, train
from photos import plain
from PIL import Image

from ocrzoo import PageReader
from ocrzoo.text.data.discovery import find_labels

_LETTERS = 0.45  # of a Brazilian plate's width


def cars_of(data):
    """Each photograph's row of Label.txt, and its plate."""
    for row in (data / "photos/cars/Label.txt").read_text().splitlines():
        name, boxes = row.split("\t")
        yield data / "photos/cars" / name, row, plain(json.loads(boxes)[0]["transcription"])


def texts_of(reader, cars):
    return [(plain(next(reader.read(path)).text), plate) for path, _, plate in cars]


def pretrained(scratch, data):
    texts = texts_of(PageReader(threads=1), cars_of(data))
    return {"photos": len(texts), "with_the_plate": sum(plate in text for text, plate in texts)}


def own_models(scratch, data):
    cars, folder = list(cars_of(data)), scratch / "train"
    test, training = cars[::3], [car for number, car in enumerate(cars) if number % 3]
    folder.mkdir()
    for path, _, _ in training:
        shutil.copy(path, folder)
    (folder / "Label.txt").write_text("\n".join(row for _, row, _ in training))
    seconds = {
        model: train(scratch / model, f"--model {model} --threads 1", "--data", folder).wall
        for model in ("line_detector", "lstm_ctc")
    }
    texts = texts_of(PageReader(scratch / "lstm_ctc", scratch / "line_detector", threads=1), test)
    return {
        "photos": len(test),
        "with_the_plate": sum(plate in text for text, plate in texts),
        "with_the_plate_alone": sum(plate == text for text, plate in texts),
        "seconds": seconds,
    }


def stacked(image):
    """Its letters above its digits."""
    cut, (width, height) = round(_LETTERS * image.width), image.size
    both = Image.new("RGB", (width - cut, 2 * height))
    both.paste(image.crop((0, 0, cut, height)).resize((width - cut, height)))
    both.paste(image.crop((cut, 0, width, height)), (0, height))
    return both


def two_rows(scratch, data):
    """In `mixed`, every second plate has one row. start.py has the figure for one row alone."""
    found, labels = {}, find_labels(data / "photos/plates").labels
    for name, step in ("stacked", 1), ("mixed", 2):
        for number, (path, label) in enumerate(labels.items()):
            folder = scratch / name / ("train" if number % 3 else "test")
            folder.mkdir(parents=True, exist_ok=True)
            with Image.open(path) as image:
                (image if number % step else stacked(image)).save(folder / f"{number}.png")
            (folder / f"{number}.txt").write_text(label)
        run = train(
            scratch / "m", "--model lstm_ctc --threads 1", "--data", scratch / name / "train"
        )
        scored = ocrzoo("evaluate", scratch / "m", "--data", scratch / name / "test")
        found[name] = pick(run.out["settings"], "init", "prepare")
        found[name] |= pick(scored.out, "samples", "accuracy")
    return found


if __name__ == "__main__":
    main("plates", __doc__, [pretrained, own_models, two_rows], "the folder of those sets")
