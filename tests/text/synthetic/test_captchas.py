import itertools
import json
import random
import secrets
from contextlib import closing

import captcha.image
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from scipy.stats import ks_2samp

import ocrzoo
from ocrzoo.imaging.images import RESAMPLE
from ocrzoo.seeds import Stream
from ocrzoo.text.charset import Charset
from ocrzoo.text.preprocess.prepare import Preprocess
from ocrzoo.text.synthetic.captchas import bank, compose
from ocrzoo.text.synthetic.captchas.bank import ROWS
from ocrzoo.text.synthetic.captchas.compose import FastCaptchas
from ocrzoo.text.synthetic.captchas.library import (
    PART_SIZE,
    genuine_captchas,
    genuine_parts,
    genuine_samples,
    quick_painter,
    seeded_library,
)
from ocrzoo.text.synthetic.captchas.style import HEIGHT, WIDTH, CaptchaStyle
from ocrzoo.training.feeding import prefetch
from tests.helpers import quick, resolved


def as_plane(image):
    return np.pad(np.asarray(image, np.float32), ((0, ROWS - HEIGHT), (0, 0))).T.flatten()


def as_rows(plane):
    return plane.reshape(-1, ROWS).T[:HEIGHT]


def statistics(images):
    ink = images.max(axis=(1, 2, 3), keepdims=True) - images.astype(float)
    columns = ink.sum(axis=(1, 2))
    return {
        "brightness": images.mean(axis=(1, 2, 3)),
        "contrast": ink.std(axis=(1, 2, 3)),
        "across": np.abs(np.diff(ink, axis=3)).mean(axis=(1, 2, 3)) / ink.std(axis=(1, 2, 3)),
        "down": np.abs(np.diff(ink, axis=2)).mean(axis=(1, 2, 3)) / ink.std(axis=(1, 2, 3)),
        "centre": columns @ np.arange(images.shape[3]) / columns.sum(axis=1),
    }


@pytest.mark.parametrize(
    ("chars", "lengths", "channels"), [("0123456789", (3, 4), 1), ("aWg1j", (5, 9), 3)]
)
def test_fast_images_are_distributed_like_genuine_ones(chars, lengths, channels):
    style, rng = CaptchaStyle(Charset(chars), *lengths), np.random.default_rng(0)
    prepare = Preprocess(channels, 32, 96)
    genuine = statistics(
        np.stack([prepare(image) for image, _ in genuine_captchas(style, rng, 500)])
    )
    fast = statistics(FastCaptchas(style, (channels, 32, 96), rng, 3000).draw(rng, 2000)[0])
    for name in genuine:
        assert ks_2samp(genuine[name], fast[name]).pvalue > 0.001, name


def test_a_glyph_is_the_librarys_given_the_same_dice():
    class Dice(random.Random):  # the library's calls, answered from one list
        def getrandbits(self, bits):
            return int(self.random() * 2**bits)

        def randrange(self, stop):
            return stop // 2

        def choice(self, fonts):
            return fonts[1]

    for seed, char in enumerate("07Wg"):
        painter = seeded_library(Dice(seed)).ImageCaptcha()
        draw, font = ImageDraw.Draw(Image.new("RGB", (1, 1))), painter.truefonts[1]
        theirs = painter._draw_character(char, draw, (90, 90, 90, 238)).getchannel("A")
        ours = bank.distort(bank._upright(char, font), bank._cell(char, font), random.Random(seed))
        np.testing.assert_allclose(np.asarray(ours, float), np.asarray(theirs), atol=1)


def test_the_filters_are_pillows():
    rng, page = np.random.default_rng(0), np.zeros(WIDTH * ROWS, np.float32)
    wide = Image.fromarray(rng.random((HEIGHT, 333), np.float32))
    compose.squeeze(as_plane(wide), 333, -1.0, page)
    np.testing.assert_allclose(as_rows(page), wide.resize((WIDTH, HEIGHT)), atol=1e-4)

    image = Image.fromarray(rng.integers(256, size=(HEIGHT, WIDTH), dtype=np.uint8))
    compose.smooth(as_plane(image), page)
    np.testing.assert_allclose(as_rows(page), image.filter(ImageFilter.SMOOTH), atol=0.51)


def test_a_small_image_is_the_full_one_after_preprocessing():
    def draw(shape):
        style, rng = CaptchaStyle(Charset("0123456789"), 1, 20), np.random.default_rng(0)
        return FastCaptchas(style, shape, rng, 100).draw(np.random.default_rng(1), 20)[0]

    for full, small in zip(draw((3, HEIGHT, WIDTH)), draw((1, 32, 112)), strict=True):
        expected = Image.fromarray(full.transpose(1, 2, 0)).convert("L").resize((112, 32), RESAMPLE)
        np.testing.assert_allclose(small[0].astype(int), expected, atol=4)


def test_painting_blends_like_numpy():
    rng = np.random.default_rng(0)
    parts, page = (
        bank.draw_bank(CaptchaStyle(Charset("8"), 1, 1), rng, 1),
        np.ones(40 * ROWS, np.float32),
    )
    compose.paint(parts, np.array([0, 1]), np.array([-3, 20]), 40.0, page)
    clear = np.ones((100, ROWS))
    for glyph, left in ((0, 7), (1, 30)):
        cover = parts.glyphs.values[slice(*parts.glyphs.starts[glyph : glyph + 2])].reshape(
            -1, ROWS
        )
        clear[left : left + len(cover)] *= 1 - (cover >= 3) * 40 * 1.97 / 255
    np.testing.assert_allclose(page.reshape(40, ROWS), 1 - clear[10:50], atol=1e-6)


@pytest.mark.parametrize("generator", ["fast", "library"])
def test_no_image_repeats_and_workers_change_nothing(generator):
    _, corpus = resolved(**quick("lstm_ctc", generator=generator, epoch_size=24))
    with closing(prefetch(corpus.source, 0, 2)) as batches:
        images = np.concatenate([batch[0] for batch in itertools.islice(batches, 6)])
    np.testing.assert_array_equal(images[16:24], corpus.source.make(2)[0])
    tested = [corpus.preprocess(sample.image) for sample in corpus.test(8)]
    everything = [*images, *corpus.validation[0], *tested]
    assert len({image.tobytes() for image in everything}) == 48 + 8 + 8
    assert captcha.image.secrets is secrets


def test_gpus_get_larger_batches_and_more_workers():
    on_cpu, on_gpus = (resolved(*machine, generator="library")[0] for machine in ((0, 2), (2, 16)))
    assert (on_cpu.batch_size, on_cpu.workers) == (64, 1)
    assert (on_gpus.batch_size, on_gpus.workers) == (2 * 512, 15)


def test_training_on_fast_captchas_reads_genuine_ones(learned):
    metrics = json.loads((learned / "report.json").read_text())["metrics"]
    assert metrics["samples"] == 200
    assert metrics["accuracy"] > 0.8


def test_captcha_cnn_learns_labels_of_mixed_length(tmp_path):
    settings = quick("captcha_cnn", steps=300, batch_size=32, glyphs=1500, test_size=100)
    report = ocrzoo.train(
        **settings | {"widths": "16,32,32", "hidden": 16}, length="1-3", out=tmp_path
    )
    assert [group["accuracy"] > 0.6 for group in report["metrics"]["by_length"]] == [True] * 3


def test_the_quick_painter_draws_the_librarys_own_pixels():
    style = CaptchaStyle(Charset("0123456789AW"), 1, 8)
    plain, quick = (
        seeded_library(random.Random(3)).ImageCaptcha(),
        quick_painter(style, random.Random(3)),
    )
    for text in ["0", "W1A", "1234567890", "77", "AW05"] * 8:
        assert plain.generate_image(text).tobytes() == quick.generate_image(text).tobytes()


def test_test_images_are_the_same_whether_or_not_some_were_drawn_ahead():
    style = CaptchaStyle(Charset("0123456789"), 3, 4)
    first = [draw() for draw in genuine_parts(style, 5, Stream.TEST, PART_SIZE)]
    ahead, plain = (
        [(one.label, one.image.tobytes()) for one in genuine_samples(style, 5, 70, drawn)]
        for drawn in (first, [])
    )
    assert ahead == plain
    assert len(set(plain)) == 70
