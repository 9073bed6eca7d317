"""JPEG and JPEG 2000 data: stripping their metadata, and finding that they are truncated.

Only the parts that a decoder needs are kept, so whatever else a camera or an editor has added is
left behind without being known here.
"""

import io
import re
import struct
from collections.abc import Iterator

from PIL import Image, ImageChops, JpegImagePlugin

LONGEST_JPEG = 65_500  # pixels on a side

_START, _END = b"\xff\xd8", b"\xff\xd9"
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")  # all but those that stand among coded pixels
_SCAN, _JFIF, _ADOBE = 0xDA, 0xE0, 0xEE
_COMMON_FRAMES = {0xC0, 0xC1, 0xC2}  # baseline, extended and progressive: every viewer has these
_PROGRESSIVE = 0xC2
_FILLER = bytes(range(255))

_JP2_SIGNATURE, _CODESTREAM = b"\0\0\0\x0cjP  \r\n\x87\n", b"\xff\x4f\xff\x51"
_JP2_LAYOUT = (b"ihdr", b"bpcc", b"pclr", b"cmap", b"cdef")
_TILE, _TILE_DATA, _COMMENT = b"\xff\x90", b"\xff\x93", b"\xff\x64"
_SRGB, _GREY = 16, 17  # JPEG 2000's numbers for these colour spaces


def strip_jpeg(data: bytes) -> bytes:
    """The same pixels without EXIF, XMP, IPTC, comments, thumbnails or data after their end."""
    parts = [_START]
    for marker, segment in _jpeg_segments(data):
        # These two say how the colours are coded. A JFIF header may have a thumbnail after that.
        if marker == _JFIF and segment[4:9] == b"JFIF\0" and len(segment) >= 16:
            parts.append(b"\xff\xe0\0\x10" + segment[4:16] + b"\0\0")
        elif marker == _ADOBE and segment[4:9] == b"Adobe" and len(segment) >= 16:
            parts.append(b"\xff\xee\0\x0e" + segment[4:16])
        elif marker < _JFIF:
            parts.append(segment)
    return b"".join([*parts, _END])


def with_resolution(stripped: bytes, dpi: tuple[float, float]) -> bytes:
    """A result of `strip_jpeg` that states this resolution, as its EXIF data may have done."""
    density = struct.pack(">BHH", 1, *map(round, dpi))
    if stripped[2:4] == b"\xff\xe0":
        return stripped[:13] + density + stripped[18:]
    exif = Image.Exif()  # a new JFIF header could change how the colours are read
    exif.update({282: dpi[0], 283: dpi[1], 296: 2})
    content = exif.tobytes()
    return _START + b"\xff\xe1" + struct.pack(">H", 2 + len(content)) + content + stripped[2:]


def is_common_jpeg(data: bytes) -> bool:
    return any(marker in _COMMON_FRAMES for marker, _ in _jpeg_segments(data))


def is_cut_jpeg(data: bytes, rows: int) -> bool:
    """Whether some of its `rows` are missing. Raises Pillow's errors if all are.

    Decoders paint missing rows grey, and say nothing. They ignore what follows the last row,
    though, so more data change the picture only if it was not complete.
    """
    parts = [_START]
    for marker, segment in _jpeg_segments(data):
        if marker == _PROGRESSIVE and _END not in data[data.rfind(b"\xff\xda") :]:
            return True
        # A scanner that feeds sheets writes the header before it knows their length.
        if marker in _COMMON_FRAMES and int.from_bytes(segment[5:7], "big") > LONGEST_JPEG:
            segment = segment[:5] + rows.to_bytes(2, "big") + segment[7:]
        if marker < _JFIF:
            parts.append(segment)
    body = b"".join(parts).rstrip(b"\0")  # a copy that was broken off may have its full length
    changed = ImageChops.difference(_preview(body + _END), _preview(body + _FILLER + _END))
    # Some writers leave out the last bits. Two rows of the preview are one row of JPEG's blocks.
    return changed.crop((0, 0, changed.width, max(0, changed.height - 2))).getbbox() is not None


def _preview(data: bytes) -> Image.Image:
    """The picture at an eighth of its size, which is quick to decode."""
    with JpegImagePlugin.JpegImageFile(io.BytesIO(data)) as image:
        image.draft("L", (1, 1))
        return image.convert("L")


def _jpeg_segments(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Each segment up to the end of the picture. That of a scan includes its coded pixels."""
    match = _MARKER.search(data, data.find(_START))
    while match and match[0] != _END:
        start, marker = match.start(), match[0][1]
        end = start + 2 + max(2, int.from_bytes(data[start + 2 : start + 4], "big"))
        match = _MARKER.search(data, end)
        if marker == _SCAN:
            end = match.start() if match else len(data)
        yield marker, data[start:end]


def strip_jpeg2000(data: bytes) -> bytes:
    """A JP2 file with the same pixels, and without XML, EXIF, comments or data after their end.

    Raises:
        ValueError: The data are damaged or cut short.
    """
    boxes = {b"jp2c": data} if data.startswith(_CODESTREAM) else _jp2_boxes(data)
    code = _strip_codestream(boxes.get(b"jp2c", b""))
    right, bottom, left, top = struct.unpack_from(">4I", code, 8)
    channels, depth = struct.unpack_from(">HB", code, 40)
    header = _jp2_boxes(boxes.get(b"jp2h", b""))
    size = struct.pack(">IIHBBBB", bottom - top, right - left, channels, depth, 7, 0, 0)
    header.setdefault(b"ihdr", size)
    colour = header.get(b"colr", struct.pack(">BBBI", 1, 0, 0, _GREY if channels < 3 else _SRGB))
    layout = [_box(name, header[name]) for name in _JP2_LAYOUT if name in header]
    layout.insert(1, _box(b"colr", colour))
    kind = _box(b"ftyp", boxes.get(b"ftyp", b"jp2 \0\0\0\0jp2 "))
    return _JP2_SIGNATURE + kind + _box(b"jp2h", b"".join(layout)) + _box(b"jp2c", code)


def _jp2_boxes(data: bytes) -> dict[bytes, bytes]:
    """The content of the first box of each name."""
    boxes: dict[bytes, bytes] = {}
    at = 0
    while at + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        start = at + 8
        if length == 1:
            length, start = int.from_bytes(data[start : start + 8], "big"), start + 8
        at = max(start, at + length) if length else len(data)
        boxes.setdefault(name, data[start:at])
    return boxes


def _box(name: bytes, content: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(content), name) + content


def _strip_codestream(code: bytes) -> bytes:
    """Comments are overwritten with spaces, so that every length which it states stays true."""
    if not code.startswith(_CODESTREAM):
        raise ValueError("it is no JPEG 2000 picture")
    kept, at, tile_end = bytearray(code), 2, 0
    while (marker := code[at : at + 2]) == _TILE or at != tile_end:
        length = int.from_bytes(code[at + 2 : at + 4], "big")
        end = tile_end if marker == _TILE_DATA else at + 2 + length
        if not (marker.startswith(b"\xff") and at < end <= len(code)):
            raise ValueError("it is cut short")
        if marker == _TILE:
            length = int.from_bytes(code[at + 6 : at + 10], "big")
            tile_end = at + length if length else code.find(_END, at)  # the last may give none
        elif marker == _COMMENT:
            kept[at + 6 : end] = b" " * (end - at - 6)
        at = end
    return bytes(kept[:at]) + _END
