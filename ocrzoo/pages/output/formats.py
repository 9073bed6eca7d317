"""The formats that pages are written in. Importing this loads nothing heavy."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ocrzoo.errors import SettingsError


class Format(NamedTuple):
    endings: tuple[str, ...]  # a result in a folder gets the first
    is_printable: bool = False
    is_per_page: bool = False  # then each page has a file, beside its image

    @property
    def ending(self) -> str:
        return self.endings[0]


FORMATS = {
    "text": Format((".txt",), is_printable=True),
    "json": Format((".json", ".jsonl"), is_printable=True),
    "markdown": Format((".md",), is_printable=True),
    "pdf": Format((".pdf",)),
    "alto": Format((".xml", ".alto"), is_per_page=True),
    "hocr": Format((".hocr", ".html"), is_per_page=True),
}
PAGE_ENDINGS = tuple(one.ending for one in FORMATS.values() if one.is_per_page)
_BY_ENDING = {ending: name for name, one in FORMATS.items() for ending in one.endings}


def with_ending(stem: Path, ending: str) -> Path:
    return stem.with_name(stem.name + ending)


def names_a_folder(out: str) -> bool:
    return out.endswith(("/", os.sep)) or os.path.isdir(out)


def choose_formats(given: str | Sequence[str] | None, out: str) -> list[str]:
    """Those that are named, or else the one that the ending of the file `out` says."""
    if given is None:
        kind = "text" if names_a_folder(out) else _BY_ENDING.get(Path(out).suffix.lower(), "text")
        if FORMATS[kind].is_per_page:
            raise SettingsError(
                f'{kind} has a file for each page: use `format="{kind}"` `out=FOLDER`'
            )
        return [kind]
    words = [
        word.strip().lower() for word in (given.split(",") if isinstance(given, str) else given)
    ]
    names = [_BY_ENDING[f".{word}"] if word in ("txt", "md") else word for word in words if word]
    if not names or not set(names) <= set(FORMATS):
        raise SettingsError(f"`format`: choose from {', '.join(FORMATS)}, not {given!r}")
    return list(dict.fromkeys(names))


def writes_a_folder(kinds: Sequence[str], out: str) -> bool:
    """Whether each input gets results of its own. Without `out`, the pages are to be printed."""
    named, is_folder = f'`format="{",".join(kinds)}"`', names_a_folder(out)
    needs_a_folder = len(kinds) > 1 or FORMATS[kinds[0]].is_per_page
    if not out and (needs_a_folder or not FORMATS[kinds[0]].is_printable):
        raise SettingsError(f"{named} needs `out={'FOLDER/' if needs_a_folder else 'FILE'}`")
    if len(kinds) > 1 and not is_folder and Path(out).suffix:
        raise SettingsError(f'several formats need a folder, as in `out="{Path(out).stem}/"`')
    if (is_folder or needs_a_folder) and os.path.lexists(Path(out)) and not os.path.isdir(out):
        raise SettingsError(f"{Path(out)} is a file: {named} needs a folder as `out`")
    return is_folder or needs_a_folder
