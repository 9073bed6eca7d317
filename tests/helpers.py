import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from captcha.image import DEFAULT_FONTS
from PIL import Image, ImageDraw, ImageFont

import ocrzoo
from ocrzoo.backend.devices import gpu_count
from ocrzoo.backend.nvidia import ask_nvidia
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.store.folder import ModelFolder
from ocrzoo.store.ownership import CHECKPOINT
from ocrzoo.text.training.corpora.opening import find_data, open_corpus
from ocrzoo.text.training.start import choose_start
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.loop import Budget
from ocrzoo.training.request import make_request
from ocrzoo.training.signals import Interrupted

ROOT = Path(__file__).parent.parent
# Without NVIDIA's driver, the tests of MXNet alone need not wait for PyTorch to load.
GPUS = max(map(gpu_count, ("torch", "mxnet"))) if ask_nvidia().cards else 0
TEXT_MODELS = [name for name, entry in ARCHITECTURES.items() if entry.family.name == "text"]
NET = {"widths": "8,20,20", "hidden": 10}
TINY = {**NET, "glyphs": 60, "val_size": 8, "test_size": 8, "batch_size": 8, "val_every": 1000}
RATINGS = {"users": 60, "items": 40, "epoch_size": 1000, "factor_size": 4, "threads": 1}
DETECTOR = {
    "widths": "4,4,4,4",
    "font": DEFAULT_FONTS[0],
    "text": str(ROOT / "LICENSE"),
    "val_size": 1,
    "test_size": 1,
    "batch_size": 2,
    "val_every": 1000,
}


def quick(model, **changes):
    """Settings for a run of a moment."""
    own = {"text": TINY, "ratings": RATINGS, "pages": DETECTOR}[ARCHITECTURES[model].family.name]
    return {"model": model, "steps": 12, **own, **changes}


def flags(settings):
    return [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]


def user_environment(**variables):
    """The environment without the single thread that conftest.py asks for."""
    return {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")} | variables


def run_command(*words, **options):
    """Run ocrzoo as a user does: in its own process, with its default threads."""
    command = [sys.executable, "-m", "ocrzoo", *map(str, words)]
    options = {"env": user_environment(), "timeout": 240, **options}
    return subprocess.run(command, capture_output=True, text=True, **options)


def weights(folder):
    return ModelFolder.open(folder).weights()


def assert_same_weights(first, second):
    first, second = weights(first), weights(second)
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def likeness(first, second):
    """The correlation of two images of dark text, once each is cropped to its ink."""
    greys = (image.convert("L") for image in (first, second))
    inks = (grey.crop(grey.point(lambda level: level < 128).getbbox()) for grey in greys)
    return np.corrcoef([np.ravel(ink.resize((96, 12))) for ink in inks])[0, 1]


def draw_text(text, size=None, ink="black", paper="white", mode="RGB"):
    image = Image.new(mode, size or (20 + 17 * len(text), 36), paper)
    ImageDraw.Draw(image).text((8, 0), text, ink, ImageFont.truetype(DEFAULT_FONTS[0], 28))
    return image


def interrupt(monkeypatch, settings, out, step=6):
    """Train until Ctrl-C comes during `step`."""
    rate = Budget.lr_scale

    def pressed(self, number, seconds):
        if number == step and (out / CHECKPOINT).exists():
            signal.raise_signal(signal.SIGINT)
        return rate(self, number, seconds)

    with monkeypatch.context() as patch:
        patch.setattr(Budget, "lr_scale", pressed)
        with pytest.raises(Interrupted) as stop:
            ocrzoo.train(**settings, out=out)
    return stop.value.report


def resolved(gpus=0, cores=2, **values):
    """The settings and the corpus of a text model's run on such a machine."""
    hardware = Hardware(gpus, cores, min(cores, 8), one_cpu=not gpus)
    request, listings = find_data(make_request({"model": "lstm_ctc", **values}))
    request, _ = choose_start(request, listings, hardware, lambda *_: 0.5)  # no candidate is better
    return open_corpus(request, listings, hardware)[:2]
