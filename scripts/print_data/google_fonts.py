"""Google's fonts, from the npm packages of Fontsource. google_fonts.txt sorts them into groups."""

import logging
import tempfile
from pathlib import Path

from fontTools.merge import Merger
from fontTools.ttLib import TTFont

_SUBSETS = "latin", "latin-ext", "vietnamese", "cyrillic", "greek"
_STYLES = "400-normal", "400-italic", "700-normal"


def families(group):
    lines = Path(__file__).with_name("google_fonts.txt").read_text().splitlines()
    rows = (line.split() for line in lines if not line.startswith("#"))
    return [name for own, *names in rows if own == f"{group}:" for name in names]


def write_fonts(folder, packages):
    """Adds the fonts of the group that has the folder's name. A package splits each by script."""
    folder.mkdir(parents=True, exist_ok=True)
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    for name in families(folder.name):
        files = packages / "node_modules/@fontsource" / name / "files"
        if not files.is_dir():
            raise SystemExit(f"{files} is missing: install @fontsource/{name}.")
        for style in _STYLES[:1] if folder.name == "handwriting" else _STYLES:
            parts = [files / f"{name}-{subset}-{style}.woff" for subset in _SUBSETS]
            if parts[0].exists():
                _merged(filter(Path.exists, parts)).save(folder / f"{name}-{style}.ttf")


def _merged(parts):
    with tempfile.TemporaryDirectory() as plain:
        for part in (parts := list(parts)):
            font = TTFont(part, recalcTimestamp=False)
            font.flavor = None
            for table in {*font.keys()} & {"GSUB", "GPOS", "GDEF", "BASE", "MATH", "vhea", "vmtx"}:
                del font[table]
            font.save(Path(plain, part.name))
        merged = Merger().merge([str(Path(plain, part.name)) for part in parts])
    merged.recalcTimestamp = False
    return merged
