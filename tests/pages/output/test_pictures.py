"""Images in a PDF, and beside ALTO: they look the same, and hold nothing but the picture."""

import struct

import numpy as np
import pikepdf
import pytest
from pikepdf import Name
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

from ocrzoo.formats.jpeg import is_cut_jpeg, strip_jpeg, strip_jpeg2000
from ocrzoo.formats.transcriptions.transcription import read_transcription
from ocrzoo.imaging.images import open_image
from ocrzoo.pages.input.sources import find_pages
from ocrzoo.pages.output.pdf.searchable import SearchablePdf
from ocrzoo.pages.page import Page
from tests.pages.drawing import FIRST, letter
from tests.pages.pdfs import add_page, everything_in, pdf_texts, picture, rendered, saved, xobjects

CAMERA = b"Snapomatic"
TURN = Image.Transpose
# For each orientation, what the camera did to the upright picture.
STORED = {
    2: TURN.FLIP_LEFT_RIGHT,
    3: TURN.ROTATE_180,
    4: TURN.FLIP_TOP_BOTTOM,
    5: TURN.TRANSPOSE,
    6: TURN.ROTATE_90,
    7: TURN.TRANSVERSE,
    8: TURN.ROTATE_270,
}


def exif(orientation=1):
    tags = Image.Exif()
    tags.update({ExifTags.Base.Make: CAMERA.decode(), ExifTags.Base.Orientation: orientation})
    tags[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAreaInformation: CAMERA}
    return tags.tobytes()


def segment(marker, content):
    return struct.pack(">BBH", 0xFF, marker, len(content) + 2) + content


def photo(mode="RGB"):
    """A letter on tinted, grainy paper."""
    grain = np.random.default_rng(0).normal(0, 4, (360, 700, 1))
    pixels = np.array(letter())[:, :, None] * [0.9, 0.85, 0.7] + 10 + grain
    return Image.fromarray(pixels.clip(0, 255).astype("u1")).convert(mode)


def jpeg_with_everything(image=None, **options):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + CAMERA
    options = {"exif": exif(), "comment": CAMERA, "icc_profile": profile, **options}
    data = saved(image or photo(), "jpeg", **options)
    thumbnail = segment(0xE0, b"JFXX\0\x10" + saved(letter().reduce(20), "jpeg", comment=CAMERA))
    others = b"".join(segment(marker, CAMERA) for marker in (0xE1, 0xE5, 0xEB, 0xED))
    scan = data.rindex(b"\xff\xda")
    return data[:scan] + thumbnail + others + data[scan:] + CAMERA


def jp2_with_everything():
    data = saved(photo(), "jpeg2000", comment=CAMERA, tile_size=(512, 512), quality_layers=[20])
    box, at = struct.pack(">I4s", 8 + len(CAMERA), b"xml ") + CAMERA, data.index(b"jp2c") - 4
    return data[:at] + box + data[at:] + box


def png_with_everything():
    texts = PngImagePlugin.PngInfo()
    texts.add_text("comment", CAMERA.decode())
    return saved(photo(), "png", exif=exif(), pnginfo=texts) + CAMERA


FROM_A_CAMERA = {
    "plain.jpg": jpeg_with_everything,
    "progressive.jpg": lambda: jpeg_with_everything(progressive=True),
    "cmyk.jpg": lambda: jpeg_with_everything(photo("CMYK")),
    "turned.jpg": lambda: jpeg_with_everything(photo().transpose(STORED[6]), exif=exif(6)),
    "two.jpg": lambda: saved(photo(), "mpo", save_all=True, append_images=[photo()], exif=exif()),
    "wrong-ending.png": jpeg_with_everything,
    "wrong-ending.jpg": png_with_everything,
    "a.png": png_with_everything,
    "a.jp2": jp2_with_everything,
    "a.j2k": lambda: saved(photo(), "jpeg2000", no_jp2=True, comment=CAMERA, quality_layers=[20]),
    "a.webp": lambda: saved(photo(), "webp", exif=exif(), xmp=CAMERA),
    "a.tif": lambda: saved(photo(), "tiff", exif=exif(), description=CAMERA.decode()),
    "a.gif": lambda: saved(letter(), "gif", comment=CAMERA),
}


def into_a_pdf(path, **options):
    """The PDF that `read` would write, without the time that reading takes."""
    with SearchablePdf(**options) as pdf:
        for source in pdf.prepare(find_pages(path, None, pytest.fail), pytest.fail):
            pdf.add(source, Page(source.path, source.number, *source.open().size, ()))
        pdf.save(out := path.with_name("out.pdf"))
    return out


def inches(path):
    with pikepdf.open(path) as pdf:
        return [float(side) / 72 for side in list(pdf.pages[0].MediaBox)[2:]]


def difference(out, image):
    (page,) = rendered(out, image.width / inches(out)[0])
    return np.abs(page - np.array(image.convert("L"))).mean()


@pytest.mark.parametrize("name", FROM_A_CAMERA)
def test_no_camera_data_leave(name, cli, tmp_path):
    (path := tmp_path / name).write_bytes(FROM_A_CAMERA[name]())
    assert CAMERA in path.read_bytes()
    out = into_a_pdf(path)
    assert CAMERA not in everything_in(out)
    assert difference(out, open_image(path)) < (6 if "cmyk" in name else 3)  # viewers mix inks
    assert cli("read", path, "--format", "alto", "--out", tmp_path / "alto")[0] == 0
    page = read_transcription(str(next((tmp_path / "alto").glob("*.xml"))))
    copy = tmp_path / "alto" / page.image_name
    assert CAMERA not in copy.read_bytes()
    with Image.open(copy) as image:
        assert image.size == page.size == (700, 360)
        assert not {"icc_profile", "mp"} & image.info.keys()
        assert (
            np.abs(np.array(image.convert("RGB"), int) - open_image(path).convert("RGB")).mean() < 2
        )


@pytest.mark.parametrize(
    ("make", "coding"), [(jpeg_with_everything, "/DCTDecode"), (jp2_with_everything, "/JPXDecode")]
)
def test_no_camera_data_leave_with_a_picture_in_a_pdf(make, coding, cli, tmp_path):
    pdf = pikepdf.new()
    scan = picture(pdf, photo(), make(), Filter=Name(coding), Metadata=pdf.make_stream(CAMERA))
    add_page(pdf, resources=xobjects(Scan=scan))
    pdf.save(path := tmp_path / "in.pdf")
    out = tmp_path / "out.pdf"
    assert "Camera data" in cli("read", path, "--out", out)[2]
    assert CAMERA not in everything_in(out)
    np.testing.assert_array_equal(rendered(out), rendered(path))
    assert "Camera data" not in cli("read", out, "--out", tmp_path / "again.pdf")[2]


def test_taking_the_picture_out_changes_no_pixel():
    for data, strip in (
        (jpeg_with_everything(), strip_jpeg),
        (jp2_with_everything(), strip_jpeg2000),
    ):
        assert open_image(strip(data)).tobytes() == open_image(data).tobytes()
        assert strip(strip(data)) == strip(data)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_is_known_to_be_cut_however_it_ends(mode):
    data = saved(photo(mode), "jpeg")
    assert not any(is_cut_jpeg(own, 360) for own in (data, data[:-2], data[:-4], data + bytes(99)))
    for length in np.random.default_rng(0).integers(1000, 0.9 * len(data), 10):
        for end in (b"", b"\xff\xd9", bytes(len(data) - length)):
            assert is_cut_jpeg(data[:length] + end, 360)


@pytest.mark.parametrize("orientation", STORED)
def test_a_turned_jpeg_is_upright_in_a_pdf_and_is_not_compressed_again(orientation, tmp_path):
    stored = letter().transpose(STORED[orientation])
    stored.save(path := tmp_path / "a.jpg", exif=exif(orientation), dpi=(150, 150))
    out = into_a_pdf(path)
    assert difference(out, letter()) < 1.5
    assert path.read_bytes()[-5000:] in out.read_bytes()


def test_a_turned_jpeg_gets_an_upright_copy_in_its_own_folder(cli, tmp_path):
    letter().transpose(STORED[8]).save(path := tmp_path / "a.jpg", exif=exif(8))
    before = path.read_bytes()
    assert cli("read", path, "--format", "alto", "--out", tmp_path)[0] == 0
    page = read_transcription(str(tmp_path / "a.xml"))
    assert Image.open(tmp_path / page.image_name).size == page.size == (700, 360)
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["fax.tif", "fax.png", "fax.jpg"])
def test_the_resolutions_of_a_fax_turn_with_its_pixels(name, cli, tmp_path):
    fax = letter().resize((1400, 360), Image.Resampling.BICUBIC).transpose(STORED[6])
    tags = {"tiffinfo": {274: 6}} if name == "fax.tif" else {"exif": exif(6)}
    fax.save(path := tmp_path / name, dpi=(100, 200), **tags)
    out = tmp_path / "out.pdf"
    assert cli("read", path, "--out", out)[0] == 0
    assert (pdf_texts(out), inches(out)) == ([FIRST], pytest.approx([7, 3.6], abs=0.01))
    cli("read", path, "--format", "hocr", "--out", tmp_path / "hocr")
    with Image.open(tmp_path / "hocr" / name) as copy:
        assert (copy.size, copy.info["dpi"]) == ((1400, 360), pytest.approx((200, 100), abs=0.1))


@pytest.mark.parametrize("name", ["a.pdf", "a.jpg", "exif.jpg"])
def test_a_page_image_keeps_its_resolution(name, cli, tmp_path):
    tags = Image.Exif()
    tags.update({282: 150, 283: 150, 296: 2})
    stated = {"exif": tags} if name == "exif.jpg" else {"dpi": (150, 150)}
    letter().save(tmp_path / name, **stated)
    cli("read", tmp_path / name, "--format", "alto", "--out", tmp_path / "alto")
    (copy,) = (tmp_path / "alto").glob("*g")
    assert Image.open(copy).info["dpi"] == pytest.approx((150, 150), abs=0.1)


@pytest.mark.parametrize("kind", ["<u2", ">u2", "<f4"])
def test_a_deep_tiff_in_which_0_is_white_looks_as_it_should(kind, tmp_path):
    ink = np.array(ImageOps.invert(letter())) * (1 / 255 if kind == "<f4" else 257.0)
    data, order = saved(Image.fromarray(ink.astype(kind)), "tiff"), kind[0]
    black, white = (struct.pack(f"{order}HHIH", 262, 3, 1, value) for value in (1, 0))
    assert black in data
    (path := tmp_path / "a.tif").write_bytes(data.replace(black, white, 1))
    assert difference(into_a_pdf(path), letter()) < 1


LOSSY = {
    "a.jp2": {"quality_layers": [30]},
    "a.webp": {"quality": 80},
    "b.webp": {"quality": 40},
    "a.tif": {"compression": "jpeg", "quality": 70},
}


@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("name", LOSSY)
def test_a_lossy_image_takes_about_the_same_space_in_a_pdf(name, mode, tmp_path):
    photo(mode).save(path := tmp_path / name, **LOSSY[name])
    out = into_a_pdf(path)
    assert out.stat().st_size < 1.4 * path.stat().st_size + 1500
    assert difference(out, open_image(path)) < 3


@pytest.mark.parametrize(
    ("name", "make", "options"),
    [
        ("a.png", photo, {}),
        ("palette.png", lambda: photo().quantize(200), {}),
        ("few.png", lambda: letter().quantize(4), {}),
        ("bits.png", lambda: photo("1"), {}),
        ("fax.tif", lambda: letter().convert("1", dither=0), {"compression": "group4"}),
        ("a.webp", lambda: photo("L"), {"lossless": True}),
    ],
)
def test_a_lossless_image_keeps_every_pixel_and_its_size(name, make, options, tmp_path):
    make().save(path := tmp_path / name, **options)
    out = into_a_pdf(path)
    assert out.stat().st_size < 1.4 * path.stat().st_size + 1500
    with pikepdf.open(out) as pdf:
        stored = pikepdf.PdfImage(pdf.pages[0].Resources.XObject.Scan).as_pil_image()
        assert stored.convert("RGB").tobytes() == make().convert("RGB").tobytes()
    assert difference(out, make()) < 1


@pytest.mark.parametrize(
    ("size", "stated", "chosen", "expected"),
    [
        ((762, 1000), None, None, (8.5, 11.15)),
        ((1000, 762), None, None, (11.15, 8.5)),
        ((2480, 3508), None, None, (8.27, 11.69)),
        ((1700, 2200), None, None, (8.5, 11)),
        ((144, 72), None, None, (2, 1)),
        ((3000, 4000), (72, 72), None, (8.5, 11.33)),
        ((762, 1000), (300, 300), None, (2.54, 3.33)),
        ((762, 1000), None, 100, (7.62, 10)),
        ((800, 500), (400, 200), 100, (8, 10)),
    ],
)
def test_a_page_has_a_likely_size(size, stated, chosen, expected, tmp_path):
    Image.new("L", size, 200).save(tmp_path / "a.jpg", **({"dpi": stated} if stated else {}))
    assert inches(into_a_pdf(tmp_path / "a.jpg", dpi=chosen)) == pytest.approx(expected, abs=0.01)


def test_the_command_takes_a_resolution(cli, tmp_path):
    letter().save(tmp_path / "a.png")
    assert cli("read", tmp_path / "a.png", "--dpi", 100, "--out", tmp_path / "out.pdf")[0] == 0
    assert inches(tmp_path / "out.pdf") == pytest.approx([7, 3.6])
