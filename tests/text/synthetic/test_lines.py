"""The generator of printed lines, on the fonts that come with Matplotlib."""

import json
import shutil
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random
from string import ascii_letters

import matplotlib
import numpy as np
import pytest
from fontTools.ttLib import TTFont
from fontTools.ttLib.tables.DefaultTable import DefaultTable
from scipy.ndimage import correlate1d

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.text.charset import UNKNOWN, Charset
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.preprocess.prepare import Preprocess
from ocrzoo.text.synthetic.lines import degrade
from ocrzoo.text.synthetic.lines.render import LineRenderer
from ocrzoo.text.synthetic.renderer import Sources
from ocrzoo.text.synthetic.text_sampler import ASCII, TextSampler
from ocrzoo.text.training.task import TextTask
from ocrzoo.training.feeding import prefetch
from ocrzoo.training.request import make_request
from ocrzoo.training.task import Shard
from tests.helpers import NET, quick, run_command

FONTS = Path(matplotlib.get_data_path(), "fonts/ttf")
WORDS = "the of and office fluffy café naïve über river stone it's lantern window garden market"
STORY = "Der Bär schläft. Er träumt (leise) von 12 Äpfeln,\nund wacht nie vor März auf."


@pytest.fixture
def given(tmp_path):
    (tmp_path / "fonts").mkdir()
    for name in ("DejaVuSerif.ttf", "DejaVuSerif-Italic.ttf", "DejaVuSans.ttf"):
        shutil.copy(FONTS / name, tmp_path / "fonts")
    (tmp_path / "words").write_text("\n".join(WORDS.split()))
    return {"generator": "lines", "font": str(tmp_path / "fonts"), "text": str(tmp_path / "words")}


def sources_of(given):
    return Sources([given["font"]], [given["text"]])


def source_of(**settings):
    from ocrzoo.backend.mxnet import mx

    task = TextTask(make_request({"model": "lstm_ctc", **settings}), [mx.cpu()])
    return task.source, task.corpus.charset


def test_batches_depend_on_the_seed_and_number_alone_and_fit_ctc(given):
    (first, charset), (second, _) = source_of(**given), source_of(**given, workers=2)
    seen = set()
    for number in range(12):
        images, labels = first.make(number)
        np.testing.assert_array_equal(images, second.make(number)[0])
        texts = [charset.decode(row) for row in labels]
        assert all(t == t.strip() != "" and "  " not in t for t in texts)
        assert max(map(frames_needed, texts)) <= images.shape[3] // 4
        seen.add(images.tobytes())
    assert len(seen) == 12


@pytest.mark.parametrize("cache_mb", [0, 100])
def test_processes_mix_real_and_generated_lines_as_the_main_thread_does(
    cache_mb, given, pictures, tmp_path
):
    source, _ = source_of(**given, data=pictures, workers=2, cache_mb=cache_mb, out=tmp_path)
    assert source.holds_gil
    with closing(prefetch(source, 0, 2)) as batches:
        for number in range(6):
            for made, expected in zip(next(batches), source.make(number), strict=True):
                np.testing.assert_array_equal(made, expected)


@pytest.mark.parametrize("kind", ["lines", "fast", "library", "files"])
def test_a_worker_makes_just_its_own_rows_of_the_same_batch(kind, given, pictures):
    settings = {"lines": given, "files": {"data": pictures}}.get(kind, {"generator": kind})
    source, _ = source_of(**settings, batch_size=5, **({"glyphs": 60} if kind == "fast" else {}))
    whole, part = source.make(3), source.make(3, shard=Shard(1, 2))
    for all_rows, own_rows in zip(whole, part, strict=True):
        np.testing.assert_array_equal(all_rows[3:], own_rows[3:])
    assert whole[0][:3].any()
    assert not part[0][:3].any()


def test_the_images_say_what_their_labels_say(given):
    lines = list(LineRenderer(sources_of(given)).samples(Random(0), 40))
    readings = ocrzoo.load("lstm_ctc_print").read([image for image, _ in lines])
    from ocrzoo.text.evaluation.metrics import error_rate

    assert error_rate([text for _, text in lines], [one.text for one in readings]) < 0.04


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\n", "utf-8"), ("\r\n\r\n", "utf-8-sig"), ("\r\n", "utf-16")]
)
def test_running_text_is_drawn_as_it_is_however_it_was_saved(ending, encoding, tmp_path):
    (tmp_path / "t").write_bytes(STORY.replace("\n", ending).encode(encoding))
    sampler, plain = TextSampler([str(tmp_path / "t")], None), " ".join(STORY.split()) + " "
    assert sampler.charset == Charset.of([plain])
    assert all(sampler.line(Random(seed), 30) in plain * 2 for seed in range(20))


def test_a_word_list_is_dressed_up_within_the_charset(given):
    def text(charset):
        sampler = TextSampler([given["text"]], charset)
        return "".join(sampler.line(Random(seed), 60) for seed in range(100))

    assert all(map(text(None).__contains__, [", ", ". ", "(", "7", "The", "café", "É"]))
    assert set(text(Charset("theofandrivs 0123"))) <= set("theofandrivs 0123")


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
def test_words_are_drawn_as_often_as_their_counts_say(separator, tmp_path):
    rows = [f"{word}{separator}{count}" for word, count in (("rain", 900), ("snow", 100))]
    (tmp_path / "counts").write_text("\r\n".join(rows))
    text = TextSampler([str(tmp_path / "counts")], Charset("rainsow ")).line(Random(0), 9000)
    assert 4 < text.count("rain") / text.count("snow") < 12


def test_a_charset_with_the_unknown_class_also_gets_what_cannot_be_read(given, tmp_path):
    (tmp_path / "hebrew").write_text("שלום\nעולם\nספר\n", encoding="utf-8")
    texts, charset = [given["text"], str(tmp_path / "hebrew")], Charset(ASCII + UNKNOWN)
    renderer, rng = LineRenderer(Sources([given["font"]], texts), charset), Random(0)
    strips = Preprocess(1, 32, None, prepare=("strip",))
    labels = Counter(renderer.to_train_on(rng, strips, 192)[1] for _ in range(400))
    assert 8 < labels[UNKNOWN] < 50
    assert 2 < labels[""] < 30
    assert not charset.lacks("".join(labels))
    assert not any(UNKNOWN in text or not text for _, text in renderer.samples(rng, 60))


def test_fonts_of_symbols_in_a_folder_are_left_out(given):
    shutil.copy(FONTS / "cmex10.ttf", given["font"])
    Path(given["font"], "emoji.ttf").write_text("not a font that Pillow can size")
    assert len(LineRenderer(sources_of(given)).fonts) == 3


def test_a_harmless_flaw_in_a_font_is_not_mentioned(given, tmp_path):
    with TTFont(FONTS / "DejaVuSans.ttf") as font:
        padded = DefaultTable("post")
        padded.data = font.getTableData("post") + b"\0"
        font["post"] = padded
        font.save(Path(given["font"], "padded.ttf"))
    words = [f"--{key}={value}" for key, value in given.items()]
    done = run_command("generate", *words, "--count", 2, "--out", tmp_path / "out")
    assert done.returncode == 0
    assert "4 fonts" in done.stderr
    assert "stringData" not in done.stderr


def test_bad_fonts_and_text_are_refused_by_name(given, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "blank").write_text(" \n")
    (tmp_path / "chinese").write_text("river 河 stone")
    for font, text, cause in (
        ("empty", "words", "no TrueType"),
        ("absent", "words", "no such file"),
        ("words", "words", "cannot read this as"),
        ("fonts", "blank", "holds no words"),
        ("fonts", "chinese", "no font has '河'"),
    ):
        with pytest.raises(DataError, match=cause):
            LineRenderer(Sources([str(tmp_path / font)], [str(tmp_path / text)])).check_fonts()


def test_the_kernels_agree_with_numpy():
    rng = np.random.default_rng(0)
    page, taps = rng.integers(256, size=(9, 30), dtype=np.uint8), rng.random(7, np.float32)
    expected = page.astype(np.float32)
    for axis in (0, 1):
        expected = correlate1d(expected, taps, axis, mode="constant")
    np.testing.assert_allclose(degrade.blur(page, taps), expected, rtol=1e-4)

    fine, coarse = rng.standard_normal((2, 256, 256), np.float32)
    look = np.array([0.6, 2, 0.1, 0.2, 30, 230, 5], np.float32)
    dark, edge, spot = expected / expected.max(), fine[:9, :30], coarse[:9, :30]
    dark = dark + np.minimum(4 * dark, 1) * 0.1 * edge + dark * 0.2 * spot
    grey = 230 - 200 * np.clip((dark - 0.35) * 2, 0, 1) + 5 * edge
    np.testing.assert_allclose(
        degrade.threshold(expected, look, fine, coarse, 0, 0), grey, atol=1.01
    )

    glyph, target = page[:4, :5].copy(), np.zeros((3, 6), np.uint8)
    boxes = np.array([[0, 1, -2, 5, 4]], np.int32)
    degrade.stamp(target, glyph.ravel(), boxes, np.array([2.0]), np.array([1.0]), np.ones(1))
    np.testing.assert_array_equal(target, np.pad(glyph[1:, :3], ((0, 0), (3, 0))))


def test_boxes_and_raised_digits_are_drawn_in_fonts_that_lack_them(given):
    font = str(FONTS / "cmr10.ttf")
    renderer = LineRenderer(
        Sources([font], [given["text"]]), Charset(ascii_letters + "0123456789 ☐☒⁴₂")
    )
    renderer.check_fonts()
    assert {*"☐☒⁴₂"} <= set("".join(text for _, text in renderer.samples(Random(0), 600)))
    (glyphs,) = renderer.fonts
    tops, heights = ({c: glyphs.boxes[glyphs.rows[c], at] for c in "4⁴2₂"} for at in (2, 4))
    assert tops["⁴"] + heights["⁴"] < tops["4"] / 3
    assert tops["₂"] + heights["₂"] > tops["2"] + heights["2"] + 2


@pytest.mark.parametrize("generator", ["lines", "handwriting"])
def test_from_generated_lines_to_a_scored_model(generator, given, cli, tmp_path):
    given["generator"] = generator
    ocrzoo.train(**quick("lstm_ctc", **given, **NET, steps=3), out=tmp_path / "model")
    status, out, _ = cli("evaluate", tmp_path / "model", "--count", 6, "--json")
    assert (status, json.loads(out)["samples"]) == (0, 6)
    words = [word for key, value in given.items() for word in (f"--{key}", value)]
    assert cli("generate", *words, "--out", tmp_path / "files", "--count", 5)[0] == 0
    assert ocrzoo.load(tmp_path / "model").evaluate(tmp_path / "files")["samples"] == 5


def test_real_and_generated_lines_share_batches(given, pictures, tmp_path):
    real = {path.name.split("_")[0] for path in pictures.iterdir()}
    source, charset = source_of(**given, data=pictures, data_share=0.5, batch_size=9)
    batches = [[charset.decode(row) for row in source.make(n)[1]] for n in range(4)]
    assert [len(batch) for batch in batches] == [6, 9, 6, 9]
    assert real.issuperset(batches[0][::2] + batches[2][::2])
    assert not real.issuperset(batches[0][1::2])
    ocrzoo.train("lstm_ctc", **given, **NET, data=pictures, steps=4, val_size=2, out=tmp_path / "m")
    assert ocrzoo.load(tmp_path / "m").evaluate(count=5)["data"] == "generated lines"


def test_fewer_generated_lines_are_spread_among_the_real_ones(given, pictures):
    real = {path.name.split("_")[0] for path in pictures.iterdir()}
    mix = {"data_share": 1, "generated_ratio": 0.5, "batch_size": 12}
    source, charset = source_of(**given, data=pictures, **mix)
    images, labels = source.make(0)
    assert [charset.decode(row) in real for row in labels] == [True, False, True] * 2
    assert len(images) == 6


@pytest.mark.parametrize("word", ["שלום", "مرحبا", "किताब"])
def test_a_script_that_cannot_be_typeset_is_never_drawn(word, tmp_path, caplog):
    (path := tmp_path / "text.txt").write_text(f"rain on {word} roofs", encoding="utf-8")
    assert word not in TextSampler([str(path)], None).line(Random(0), 99)
    assert f"such as {word}" in caplog.text
    path.write_text(f"{word} {word} 12", encoding="utf-8")
    with pytest.raises(DataError, match="joins or reorders"):
        TextSampler([str(path)], None)
