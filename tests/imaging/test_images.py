import io

import numpy as np
import pytest
from PIL import Image, ImageOps
from scipy.ndimage import map_coordinates

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.imaging.images import open_image
from ocrzoo.text.data.statistics import needs_colour
from ocrzoo.text.preprocess.prepare import Preprocess
from ocrzoo.text.synthetic.warping import warp
from ocrzoo.text.training.corpora import augment
from ocrzoo.text.training.corpora.batching import PixelCache
from tests.helpers import draw_text

GREY = draw_text("4071", mode="L", ink=40)
PIXELS = np.asarray(GREY)


def saved(image, kind="png", **options):
    image.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(GREY.transpose(Image.Transpose.ROTATE_90), exif=exif)


def on_glass():
    alpha = (255 - PIXELS.astype(float)) * 255 / 215
    return Image.merge(
        "LA", [Image.fromarray(p.round().astype(np.uint8)) for p in (40 * (alpha > 0), alpha)]
    )


FORMS = {
    "grey": saved(GREY),
    "palette": saved(GREY.convert("P")),
    "rgb": saved(GREY.convert("RGB"), "bmp"),
    "cmyk": saved(GREY.convert("CMYK"), "tiff"),
    "16-bit": saved(Image.fromarray(PIXELS.astype(np.uint16) * 257)),
    "float": saved(Image.fromarray(PIXELS / np.float32(255)), "tiff"),
    "exif": turned(),
    "transparent": saved(on_glass()),
    "rgba": on_glass().convert("RGBA"),
    "keyed": saved(Image.fromarray(np.where(PIXELS == 255, 0, PIXELS)), transparency=0),
    "array": PIXELS,
    "float array": PIXELS[:, :, None] / 255,
    "int array": np.dstack([PIXELS] * 3).astype(int),
    "overshoot": np.where(np.arange(PIXELS.size).reshape(PIXELS.shape), PIXELS / 255, 1.001),
    "12 bits in 16": saved(Image.fromarray((PIXELS * (4095 / 255)).astype(np.uint16))),
    "32-bit": saved(Image.fromarray(PIXELS.astype(np.int32) * 2**23), "tiff"),
    "floats to 255": PIXELS.astype(float),
    "grey and opacity": np.asarray(on_glass()),
    "damaged exif": saved(GREY, exif=b"Exif\0\0II*\0\xff\xff"),
}


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("form", FORMS)
def test_one_picture_in_any_form_gives_the_same_pixels(form, channels):
    prepare = Preprocess(channels, 32, None)
    np.testing.assert_allclose(prepare(open_image(FORMS[form])).astype(int), prepare(GREY), atol=1)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (b"", "not an image"),
        (saved(GREY)[:200], "truncated"),
        ("nowhere.png", "No such file"),
        (np.zeros((5, 32, 80)), r"shape \(5, 32, 80\)"),
        (np.full((8, 8), np.nan), "pixel values"),
        (None, "expected a path"),
        (saved(Image.new("1", (8000, 7000))), "50,000,000 pixels"),
        (Image.new("L", (3000, 10)), "limit is 8192"),
    ],
    ids=range(8),
)
def test_a_bad_image_is_refused_with_its_cause(source, message):
    with pytest.raises(DataError, match=message):
        Preprocess(1, 32, None)(open_image(source))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["tiff", "png"])
def test_a_turned_file_is_the_same_by_path_as_bytes_and_opened(kind, orientation, tmp_path):
    exif, path = Image.Exif(), tmp_path / f"a.{kind}"
    exif[0x0112] = orientation
    GREY.save(path, exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(GREY, exif=exif))))
    with Image.open(path) as opened:
        for source in (path, path.read_bytes(), opened):
            np.testing.assert_array_equal(open_image(source), expected)


def test_ink_that_would_vanish_is_kept():
    ink = PIXELS < 128
    white_on_glass = np.dstack([np.full_like(PIXELS, 255)] * 3 + [255 * ink.astype(np.uint8)])
    for source in (white_on_glass, (~ink).astype(np.uint8), ~ink, np.where(ink, -1.0, 1.0)):
        np.testing.assert_array_equal(open_image(source).convert("L"), 255 * ~ink)


@pytest.mark.parametrize("kind", ["tiff", "gif", "png"])
def test_further_pages_are_reported(kind, caplog):
    content = saved(GREY, kind, save_all=True, append_images=[GREY.rotate(9), GREY.rotate(20)])
    ocrzoo.load("lstm_ctc_print").prepare(content)
    assert "has 3 pages or frames, and only the first is read" in caplog.text


def test_colour_is_kept_only_where_grey_would_lose_something():
    coded = draw_text("4071", ink="red")
    coded.paste(draw_text("8", ink="blue"), (50, 0))
    assert needs_colour(coded)
    assert needs_colour(draw_text("4071", ink=(255, 0, 0), paper=(0, 130, 0)))
    assert not needs_colour(draw_text("4071", ink="navy", paper="ivory"))


def test_augmentation_is_seeded_and_at_zero_changes_nothing():
    def run(seed, factor=1.0):
        strength = augment.LINES.scaled(factor)
        images, shape = dict.fromkeys((0, 1), PIXELS[None]), (2, 1, *PIXELS.shape)
        return augment.augment(images, shape, strength, np.random.default_rng(seed))

    np.testing.assert_array_equal(run(0), run(0))
    assert not np.array_equal(*run(0))
    assert not np.array_equal(run(0), run(1))
    np.testing.assert_array_equal(run(0, 0.0)[0, 0], PIXELS)


def test_the_warp_is_bilinear_sampling_along_an_interpolated_grid():
    moves = augment.draw_moves(1, 36, 64, augment.CAPTCHAS, np.random.default_rng(0))[0]
    warp(PIXELS, moves, out := np.empty((36, 64), np.float32))
    y, x = np.mgrid[:36, :64] + 0.5
    knots = [y * (moves.shape[1] - 1) / 36, x * (moves.shape[2] - 1) / 64]
    dx, dy = (map_coordinates(plane, knots, order=1) for plane in moves)
    where = [y + dy - 0.5, (x + dx) * GREY.width / 64 - 0.5]
    expected = map_coordinates(PIXELS.astype(float), where, order=1, mode="nearest")
    np.testing.assert_allclose(out, expected, atol=0.05)


@pytest.mark.parametrize("stroke", [0.5, -0.5])
def test_wear_matches_numpy(stroke):
    plane, noise = PIXELS.astype(np.float32), np.linspace(-1, 1, 4096, dtype=np.float32)
    look = np.float32([stroke, 0.5, -0.2, 0.1, 5])
    augment.degrade(plane, look, noise, 0, out := np.empty_like(PIXELS))
    edged = np.pad(plane, 1, "edge")
    around = np.stack([edged[:-2, 1:-1], edged[2:, 1:-1], edged[1:-1, :-2], edged[1:-1, 2:]])
    extreme = (np.min if stroke > 0 else np.max)([plane, *around], axis=0)
    value = plane + 0.5 * (extreme - plane) + 0.3 * (around.mean(axis=0) - plane)
    value = 0.8 * value + 0.2 * plane.mean() + 6.4 + 5 * noise[: plane.size].reshape(plane.shape)
    np.testing.assert_allclose(out, value.clip(0, 255), atol=0.51)


@pytest.mark.parametrize(("limit", "on_disk"), [(1 << 20, False), (100, True), (0, True)])
def test_the_cache_gives_back_what_it_took(limit, on_disk, tmp_path):
    rng = np.random.default_rng(0)
    images = [rng.integers(256, size=(1, 4, width), dtype=np.uint8) for width in (16, 48, 32)]
    cache = PixelCache(images, limit, str(tmp_path))
    assert (cache.on_disk, list(tmp_path.iterdir())) == (on_disk, [])
    for number, image in enumerate(images):
        np.testing.assert_array_equal(cache[number], image)
