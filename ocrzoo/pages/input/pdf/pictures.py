"""The pictures in a PDF. PDFium paints what it can of a damaged one, and says nothing."""

import io
import math
from contextlib import suppress

import pikepdf
import pypdfium2 as pdfium
from pikepdf import Name
from PIL import Image

from ocrzoo.errors import DataError
from ocrzoo.formats.jpeg import is_common_jpeg, is_cut_jpeg, strip_jpeg, strip_jpeg2000
from ocrzoo.limits import MAX_PIXELS
from ocrzoo.pages.input.pdf.files import open_pdf
from ocrzoo.pages.input.pdf.objects import PdfObject, as_list, entry

JPEG, JPEG_2000, FAX, JBIG2 = "/DCTDecode", "/JPXDecode", "/CCITTFaxDecode", "/JBIG2Decode"
_CODECS = {"/DCT": JPEG, "/CCF": FAX, **{one: one for one in (JPEG, JPEG_2000, FAX, JBIG2)}}
_CHANNELS = {"/DeviceRGB": 3, "/CalRGB": 3, "/Lab": 3, "/DeviceCMYK": 4}
_FAX_END = "000000000001" * 2
UNDECODABLE = "a picture on it cannot be decoded"


def pixel_size(picture: PdfObject) -> tuple[int, int]:
    return int(picture.get("/Width", 0)), int(picture.get("/Height", 0))


def check_size(width: int, height: int) -> None:
    if width * height > 2 * MAX_PIXELS:
        raise DataError(f"it holds an image of more than {2 * MAX_PIXELS:,} pixels")


def check_picture(picture: PdfObject) -> None:
    """Raise a DataError unless the picture is there in full."""
    try:
        check_size(*pixel_size(picture))
        is_cut = _is_cut(picture)
    except (DataError, MemoryError):
        raise
    except Exception as error:  # the decoders fail on damaged data with errors of any type
        raise DataError(UNDECODABLE) from error
    if is_cut:
        raise DataError("a picture on it is cut short")


def codec(picture: PdfObject) -> str | None:
    """The picture's last filter, if that is one for images and not a general compression."""
    filters = as_list(picture.get("/Filter"))[-1:]
    return next((full_name for name, full_name in _CODECS.items() if filters == [Name(name)]), None)


def coded_data(picture: PdfObject) -> bytes:
    """The data that the picture's codec takes, or its samples if it has none."""
    count = len(as_list(picture.get("/Filter"))) - bool(codec(picture))
    if not count:
        return bytes(picture.read_raw_bytes())
    with pikepdf.new() as scratch:
        copy = scratch.make_stream(picture.read_raw_bytes())
        copy.Filter = [Name(str(one)) for one in as_list(picture.Filter)[:count]]
        settings = _filter_settings(picture, scratch)[:count]
        copy.DecodeParms = [one if len(one) else None for one in settings]  # as ASCII85 needs
        return bytes(copy.read_bytes(pikepdf.StreamDecodeLevel.specialized))


def decode_bilevel(picture: PdfObject, data: bytes) -> Image.Image:
    """The samples that PDFium makes of these data, with the picture's fax or JBIG2 codec."""
    with pikepdf.new() as scratch:
        settings = _filter_settings(picture, scratch)[-1:]
        copy = scratch.make_stream(data, Subtype=Name.Image, Filter=[Name(str(codec(picture)))])
        copy.Width, copy.Height = pixel_size(picture)
        copy.ColorSpace, copy.BitsPerComponent, copy.DecodeParms = Name.DeviceGray, 1, settings
        page = scratch.add_blank_page()
        page.Contents = scratch.make_stream(b"%s Do" % bytes(page.add_resource(copy, Name.XObject)))
        file = io.BytesIO()
        scratch.save(file)
    with open_pdf(file.getvalue()) as document:
        shown = document[0]
        try:
            image: Image.Image = next(shown.get_objects()).get_bitmap().to_pil()
        except pdfium.PdfiumError as error:
            raise DataError(UNDECODABLE) from error
        return image.convert("1", dither=Image.Dither.NONE)


def _filter_settings(picture: PdfObject, scratch: pikepdf.Pdf) -> list[pikepdf.Dictionary]:
    """A copy of those of each filter. `copy_foreign` would load all pages of the picture's file."""
    copies = [pikepdf.Dictionary() for _ in as_list(picture.Filter)]
    for copy, settings in zip(copies, as_list(picture.get("/DecodeParms")), strict=False):
        for key, value in settings.items() if isinstance(settings, pikepdf.Dictionary) else ():
            if isinstance(value, pikepdf.Stream):
                copy[key] = scratch.make_stream(value.read_bytes())
            elif isinstance(value, int):
                copy[key] = value
    return copies


def remove_camera_data(document: pikepdf.Pdf) -> int:
    """Leave each picture with its pixels alone. Gives the number of those that had more."""
    count = 0
    for picture in document.objects:
        if isinstance(picture, pikepdf.Stream) and "/Width" in picture:
            has_xmp = "/Metadata" in picture
            if has_xmp:
                del picture["/Metadata"]
            count += _strip(picture) or has_xmp
    return count


def _strip(picture: PdfObject) -> bool:
    kind, data, stripped = codec(picture), b"", b""
    with suppress(Exception):  # it is damaged, which has failed any page that shows it
        if kind in (JPEG, JPEG_2000):
            data = coded_data(picture)
        if kind == JPEG_2000:
            stripped = strip_jpeg2000(data)
        elif is_common_jpeg(data):
            stripped = strip_jpeg(data)
    if not stripped or stripped.startswith(data.rstrip()):
        return False
    last = (as_list(picture.get("/DecodeParms")) or [None])[-1]
    settings = last if isinstance(last, pikepdf.Dictionary) else None
    picture.write(stripped, filter=Name(str(kind)), decode_parms=settings)
    return True


def _is_cut(picture: PdfObject) -> bool:
    data, kind = coded_data(picture), codec(picture)
    if kind == JPEG:
        return is_cut_jpeg(data, pixel_size(picture)[1])
    if kind == JPEG_2000:
        strip_jpeg2000(data)
        return False
    if kind == JBIG2:
        decode_bilevel(picture, data)
        return not data
    if kind == FAX:
        return _is_cut_fax(picture, data)
    width, height = pixel_size(picture)
    row = math.ceil(width * _channels(picture) * int(picture.get("/BitsPerComponent", 1)) / 8)
    return len(data) <= row * (height - 1)  # some writers fall short in the last row


def _is_cut_fax(picture: PdfObject, data: bytes) -> bool:
    """The mark at its end is optional. More data change a picture only if it was not complete."""
    if _FAX_END in "".join(f"{byte:08b}" for byte in data.rstrip(b"\0\r\n")[-16:]):
        return False
    width, height = pixel_size(picture)
    plain, longer = (
        decode_bilevel(picture, coded).crop((0, 0, width, height - 1)).tobytes()
        for coded in (data, data + b"\0\x10" + bytes(range(256)))
    )
    return plain != longer


def _channels(picture: PdfObject) -> int:
    space = as_list(picture.get("/ColorSpace"))
    if not space or picture.get("/ImageMask"):
        return 1
    if space[0] == Name.ICCBased:
        return int(entry(space[1], "/N") or 1)
    return _CHANNELS.get(str(space[0]), 1)
