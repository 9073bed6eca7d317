"""Pages from Typst with ALTO files, so that the detector sees formulas, code and charts."""

import tempfile
from pathlib import Path
from random import Random

import pypdfium2 as pdfium
import typst
from layout_data.documents import document
from layout_data.figures import write_pictures

from ocrzoo.formats.transcriptions.writing import page_markup
from ocrzoo.pages.input.pdf.characters import read_characters
from ocrzoo.pages.input.pdf.rendering import ShownPage, render
from ocrzoo.pages.input.pdf.words import find_runs
from ocrzoo.pages.page import Block, Page
from ocrzoo.pages.recognition.page_text import own_line

_DOCUMENTS, _DPI = 140, 150


def write_typeset(folder, words):
    """The first page of each document. Leaders are no text, so pages with those are left out."""
    folder.mkdir(parents=True)
    with tempfile.TemporaryDirectory() as root:
        write_pictures(Path(root))
        Path(root, "main.typ").touch()
        compiler = typst.Compiler(Path(root, "main.typ"), root=root)
        for number in range(_DOCUMENTS):
            _, code, _ = document(Random(f"lines {number}"), words)
            page = pdfium.PdfDocument(compiler.compile(code.encode(), format="pdf"))[0]
            shown = ShownPage(page, _DPI / 72, _DPI, False, None)
            runs = find_runs(read_characters(shown, page.get_textpage()), shown.size)
            lines = tuple(own_line([one.word for one in run], run) for run in runs)
            if lines and "repeat[" not in code and shown.size[1] < 3 * shown.size[0]:
                render(page, shown.scale, grey=True).save(folder / f"{number}.png")
                read = Page("", 1, *shown.size, (Block("text", lines, lines),))
                markup = page_markup(read, "alto", f"{number}.png")
                (folder / f"{number}.xml").write_text(markup, encoding="utf-8")
