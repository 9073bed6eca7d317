"""Putting PDFs together object by object, and looking into them."""

import io
import zlib

import numpy as np
import pikepdf
import pypdfium2 as pdfium
from pikepdf import Dictionary, Name

from tests.pages.drawing import letter

WIDTH, HEIGHT = 336, 172.8  # the points of a letter at 150 dpi
FILL = f"{WIDTH} 0 0 {HEIGHT} 0 0 cm"
BOX = [0, 0, WIDTH, HEIGHT]


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def picture(pdf, image=None, data=None, **entries):
    """`data` are coded as `Filter` says; by default they are the image's samples."""
    image = letter() if image is None else image
    usual = {
        "Subtype": Name.Image,
        "Width": image.width,
        "Height": image.height,
        "ColorSpace": Name.DeviceRGB if image.mode == "RGB" else Name.DeviceGray,
        "BitsPerComponent": 1 if image.mode == "1" else 8,
        "Filter": Name.FlateDecode,
    }
    entries = {key: value for key, value in (usual | entries).items() if value is not None}
    return pdf.make_stream(zlib.compress(image.tobytes()) if data is None else data, **entries)


def form(pdf, commands, **entries):
    return pdf.make_stream(commands.encode(), **{"Subtype": Name.Form, "BBox": BOX, **entries})


def pattern(pdf, commands, **entries):
    tiling = {"PatternType": 1, "PaintType": 1, "TilingType": 1, "XStep": WIDTH, "YStep": HEIGHT}
    return pdf.make_stream(commands.encode(), BBox=BOX, **tiling, **entries)


def xobjects(**named):
    return Dictionary(XObject=Dictionary(**named))


def add_page(pdf, commands=f"q {FILL} /Scan Do Q", resources=None, **entries):
    page = pdf.add_blank_page(page_size=(WIDTH, HEIGHT)).obj
    page.Contents = pdf.make_stream(commands.encode())
    page.Resources = xobjects(Scan=picture(pdf)) if resources is None else resources
    for key, value in entries.items():
        page[f"/{key}"] = value
    return page


def scanned(pages=1):
    pdf = pikepdf.new()
    for _ in range(pages):
        add_page(pdf)
    return pdf


def shows(lines, x=30, y=140, size=11, mode=0, font="Helvetica"):
    """The commands that draw these lines downwards, in one of the fonts of `standard_fonts`."""
    texts = " T* ".join(f"<{line.encode('latin-1').hex()}> Tj" for line in lines)
    return f"q BT {mode} Tr /{font} {size} Tf {1.4 * size} TL {x} {y} Td {texts} ET Q\n"


def standard_fonts(**entries):
    usual = {"Type": Name.Font, "Subtype": Name.Type1, **entries}
    names = {"Helvetica": Name.Helvetica, "Bold": Name("/Helvetica-Bold")}
    return Dictionary(**{key: Dictionary(**usual, BaseFont=name) for key, name in names.items()})


def typed(commands, size=(WIDTH, HEIGHT), **font_entries):
    """The bytes of a PDF whose one page has these commands, with the fonts and a scanned letter."""
    pdf = pikepdf.new()
    resources = xobjects(Scan=picture(pdf))
    resources.Font = standard_fonts(**font_entries)
    add_page(pdf, commands, resources, MediaBox=[0, 0, *size])
    pdf.save(file := io.BytesIO())
    return file.getvalue()


def pdf_texts(path):
    return [page.get_textpage().get_text_range().splitlines() for page in pdfium.PdfDocument(path)]


def rendered(path, dpi=150):
    return [
        np.array(page.render(dpi / 72 * 0.99999, grayscale=True).to_pil(), int)
        for page in pdfium.PdfDocument(path)
    ]


def everything_in(path):
    """The file's bytes, and every object and stream in it, decrypted and decompressed."""
    found = [path.read_bytes()]
    with pikepdf.open(path) as pdf:
        for one in pdf.objects:
            if isinstance(one, pikepdf.Stream):
                found += [one.stream_dict.unparse(), one.read_raw_bytes()]
                if one.get("/Filter") == Name.FlateDecode:
                    found.append(one.read_bytes())
            elif isinstance(one, pikepdf.Object):
                found.append(one.unparse(resolved=True))
    return b"\n".join(found)
