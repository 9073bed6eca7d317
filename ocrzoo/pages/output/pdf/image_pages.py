"""An image as a page of a PDF: its picture alone, in about the space that it took before."""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pikepdf
from pikepdf import Dictionary, Name
from PIL import ExifTags, Image, ImageChops, ImageStat

from ocrzoo.formats.jpeg import LONGEST_JPEG, is_common_jpeg, strip_jpeg, strip_jpeg2000
from ocrzoo.imaging.geometry import axes
from ocrzoo.imaging.pixels import orientation, upright_resolution
from ocrzoo.pages.input.pdf.objects import PdfObject
from ocrzoo.pages.input.pdf.rendering import POINTS
from ocrzoo.pages.input.sources import JPEG_FORMATS, PageSource

_SHORTEST, _LONGEST = 3, 14_400  # points: PDF's limits on the side of a page
_PAPER = (8.5, 11.69)  # inches: as wide as Letter and as long as A4
_SCREEN_DPI = 96.5  # cameras and editors state such a resolution, or less, without meaning it
_LARGE_SHEET = 24  # inches: it is not believed where it would make the page longer than this
_COLOURS = {"1": Name.DeviceGray, "L": Name.DeviceGray, "RGB": Name.DeviceRGB}
_MAX_GROWTH, _MAX_RMS_ERROR = 1.3, 4.5  # of a recompressed picture; the error is in grey levels
# For each of EXIF's orientations, the matrix that puts the stored picture upright in a unit square.
_ORIENTATION_MATRICES = {
    1: "1 0 0 1 0 0",
    2: "-1 0 0 1 1 0",
    3: "-1 0 0 -1 1 1",
    4: "1 0 0 -1 0 1",
    5: "0 -1 -1 0 1 1",
    6: "0 -1 1 0 0 1",
    7: "0 1 1 0 0 0",
    8: "0 1 -1 0 1 0",
}


class Picture(NamedTuple):
    """The data of a PDF's picture, the entries of its dictionary, and EXIF's orientation."""

    data: bytes
    entries: dict[str, PdfObject]
    orientation: int = 1

    def draw(self, document: pikepdf.Pdf, page: PdfObject, matrix: list[float]) -> None:
        """Let it be all that the page shows, in the unit square under this matrix."""
        stream = document.make_stream(self.data, Type=Name.XObject, Subtype=Name.Image)
        for key, value in self.entries.items():
            stream[f"/{key}"] = value
        page.Resources = Dictionary(XObject=Dictionary(Scan=stream))
        place = " ".join(f"{value:.4f}" for value in matrix)
        commands = f"q {place} cm {_ORIENTATION_MATRICES[self.orientation]} cm /Scan Do Q"
        page.Contents = document.make_stream(commands.encode())


def image_page(
    document: pikepdf.Pdf, source: PageSource, size: tuple[int, int], dpi: float | None
) -> pikepdf.Page:
    """A page that shows the image, whose upright size this is. It is not yet in the page tree."""
    with source.frame() as stored:
        resolution = _resolution(upright_resolution(stored), size, dpi)
        is_coded = stored.format in (*JPEG_FORMATS, "JPEG2000")
        picture = as_stored(source.file_bytes(), stored) if is_coded else None
        picture = picture or _recompressed(source, stored)
    page = empty_page(document, np.array(size) * POINTS / resolution)
    width, height = map(float, list(page.MediaBox)[2:])
    picture.draw(document, page.obj, [width, 0, 0, height, 0, 0])
    return page


def turn_page(page: pikepdf.Page, angle: float) -> np.ndarray:
    """Turn what it shows anticlockwise, on a page that holds it all. Gives that (3, 3) matrix."""
    matrix, size = np.eye(3), np.array(list(page.MediaBox)[2:], float)
    matrix[:2, :2] = axes(angle).round(6)
    corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * size @ matrix[:2, :2]
    matrix[2, :2] = -corners.min(axis=0)
    scale = min(1, _LONGEST / np.ptp(corners, axis=0).max())
    matrix[:, :2] *= scale
    page.MediaBox = [0, 0, *(scale * np.ptp(corners, axis=0)).tolist()]
    numbers = " ".join(f"{value:.6f}" for value in matrix[:, :2].ravel())
    page.contents_add(f"q {numbers} cm\n".encode(), prepend=True)
    page.contents_add(b"\nQ")
    return matrix


def empty_page(document: pikepdf.Pdf, points: np.ndarray) -> pikepdf.Page:
    """A page of this width and height, as far as PDF allows them."""
    width, height = np.clip(points * min(1, _LONGEST / points.max()), _SHORTEST, _LONGEST).tolist()
    page = Dictionary(Type=Name.Page, MediaBox=[0, 0, width, height])
    return pikepdf.Page(document.make_indirect(page))


def _resolution(
    stated: tuple[float, float] | None, size: tuple[int, int], chosen: float | None
) -> np.ndarray:
    """Across and down. A chosen resolution keeps the proportions of a fax."""
    if chosen:
        return chosen * (np.divide(stated, max(stated)) if stated else np.ones(2))
    if stated and (max(stated) > _SCREEN_DPI or max(size) / max(stated) <= _LARGE_SHEET):
        return np.array(stated)
    on_paper = np.divide(sorted(size), _PAPER).max()
    return np.full(2, max(on_paper, POINTS))


def as_stored(data: bytes, stored: Image.Image) -> Picture | None:
    """PDF takes JPEG and JPEG 2000 as they are, so nothing of their quality is lost."""
    if stored.format == "JPEG2000":
        if stored.mode not in ("L", "RGB"):
            return None
        return Picture(strip_jpeg2000(data), _entries(stored, Name.JPXDecode))
    if not is_common_jpeg(data):
        return None
    entries = _entries(stored, Name.DCTDecode)
    if stored.mode == "CMYK":  # JPEG stores the inks inverted
        entries["Decode"] = [1, 0] * 4
    return Picture(strip_jpeg(data), entries, orientation(stored))


def _recompressed(source: PageSource, stored: Image.Image) -> Picture:
    """A lossless image stays lossless. Any other gets the best coding that is about as small."""
    image = _in_fewest_channels(source.open())
    size = _lossy_size(source, stored)
    for picture in _lossy_pictures(image, _MAX_GROWTH * size) if size else ():
        with Image.open(io.BytesIO(picture.data)) as decoded:
            if max(ImageStat.Stat(ImageChops.difference(image, decoded)).rms) <= _MAX_RMS_ERROR:
                return picture
    return lossless_picture(image)


def _lossy_size(source: PageSource, stored: Image.Image) -> float:
    """The bytes of the page in its file, or 0 if it is stored without loss."""
    if stored.format == "TIFF":
        tags = stored.getexif()
        counts = tags.get(ExifTags.Base.StripByteCounts) or tags.get(ExifTags.Base.TileByteCounts)
        is_lossy = stored.info.get("compression") in ("jpeg", "tiff_jpeg", "webp")
        return float(np.sum(counts or 0)) * is_lossy
    if stored.format not in (*JPEG_FORMATS, "JPEG2000", "WEBP", "AVIF", "HEIF"):
        return 0
    data = source.file_bytes()
    return 0 if stored.format == "WEBP" and b"VP8L" in data else len(data) / source.pages


def _lossy_pictures(image: Image.Image, size: float) -> Iterator[Picture]:
    """JPEG is quicker to show. JPEG 2000 is better in little space, and gets more if it must."""
    for quality in (95, 90, 85, 75):
        if (picture := jpeg_picture(image, quality)) and len(picture.data) <= size:
            yield picture
    raw = image.width * image.height * len(image.getbands())
    for factor in (1, 1.5, 2, 3):
        ratio = max(1, raw / (factor * size))
        data = _saved(image, "jpeg2000", irreversible=True, mct=1, quality_layers=[ratio])
        yield Picture(strip_jpeg2000(data), _entries(image, Name.JPXDecode))


def jpeg_picture(image: Image.Image, quality: int) -> Picture | None:
    """None if the image is too long for a JPEG."""
    if max(image.size) > LONGEST_JPEG:
        return None
    image = _in_fewest_channels(image)
    data = _saved(image, "jpeg", quality=quality, optimize=True)
    return Picture(data, _entries(image, Name.DCTDecode))


def lossless_picture(image: Image.Image) -> Picture:
    """From an image of mode L or RGB. PDF knows the compression of PNG, and that of a fax."""
    image = _in_fewest_channels(image)
    colours = [colour for _, colour in image.getcolors() or ()]
    if image.mode == "L" and set(colours) <= {0, 255}:
        image = image.convert("1")
        return min(_png_picture(image), _fax_picture(image), key=lambda one: len(one.data))
    if 0 < len(colours) <= (16 if image.mode == "L" else 256):
        indexed = image.convert("RGB").quantize(len(colours), dither=Image.Dither.NONE)
        if indexed.convert(image.mode).tobytes() == image.tobytes():
            return _png_picture(indexed)
    return _png_picture(image)


def _in_fewest_channels(image: Image.Image) -> Image.Image:
    if image.mode != "RGB":
        return image
    red, green, blue = image.split()
    return red if red == green == blue else image


def _png_picture(image: Image.Image) -> Picture:
    png, chunks, at = _saved(image, "png"), {b"IDAT": bytearray()}, 8
    while at < len(png):
        length, name = struct.unpack_from(">I4s", png, at)
        chunks.setdefault(name, bytearray()).extend(png[at + 8 : at + 8 + length])
        at += 12 + length
    bits, channels = chunks[b"IHDR"][8], len(image.getbands())
    entries = _entries(image, Name.FlateDecode, bits)
    entries["DecodeParms"] = Dictionary(
        Predictor=15, Columns=image.width, Colors=channels, BitsPerComponent=bits
    )
    if image.mode == "P":
        palette = bytes(chunks[b"PLTE"])
        entries["ColorSpace"] = [Name.Indexed, Name.DeviceRGB, len(palette) // 3 - 1, palette]
    return Picture(bytes(chunks[b"IDAT"]), entries)


def _fax_picture(image: Image.Image) -> Picture:
    tiff = _saved(ImageChops.invert(image), "tiff", compression="group4", strip_size=2**31 - 1)
    with Image.open(io.BytesIO(tiff)) as stored:
        tags = stored.getexif()
        start, length = tags[ExifTags.Base.StripOffsets], tags[ExifTags.Base.StripByteCounts]
    entries = _entries(image, Name.CCITTFaxDecode, bits=1)
    entries["DecodeParms"] = Dictionary(K=-1, Columns=image.width, Rows=image.height)
    return Picture(tiff[start : start + length], entries)


def _entries(image: Image.Image, coding: Name, bits: int = 8) -> dict[str, PdfObject]:
    colours = _COLOURS.get(image.mode, Name.DeviceCMYK)
    size = {"Width": image.width, "Height": image.height, "BitsPerComponent": bits}
    return {**size, "ColorSpace": colours, "Filter": coding}


def _saved(image: Image.Image, kind: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
