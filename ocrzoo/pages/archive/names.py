"""Where the results of each input go, in a tree of folders like that of the inputs."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ocrzoo.errors import StoreError
from ocrzoo.pages.archive.record import read_record, record_path
from ocrzoo.pages.output.formats import FORMATS, PAGE_ENDINGS

_LONGEST_NAME = 200  # bytes, so that an ending and a page's number still fit
_OF_A_PAGE = re.compile(r"-(\d{4,5}|upright)$")  # as ALTO and hOCR files and their images end
_ENDINGS = *(one.ending for one in FORMATS.values()), *(f"-0001{end}" for end in PAGE_ENDINGS)


def result_stems(
    given: Sequence[str], files: Sequence[str], out: Path
) -> Iterator[tuple[str, Path]]:
    """Each of the `files` that were found at the `given` paths, and its results without an ending.

    The results of in/a/b.png begin with out/a/b. Beside a file such as b.pdf, they begin with
    out/a/b.png instead. Once they have a name, they keep it.
    """
    tops = (path if os.path.isdir(path) else os.path.dirname(path) for path in given)
    root = os.path.commonpath([os.path.abspath(top) for top in tops])
    by_folder = defaultdict(list)
    for path in {os.path.abspath(path): path for path in files}.values():
        by_folder[os.path.relpath(os.path.dirname(os.path.abspath(path)), root)].append(path)
    for folder, paths in by_folder.items():
        yield from zip(paths, _stems(paths, out / folder), strict=True)


def _stems(paths: list[str], folder: Path) -> Iterator[Path]:
    """Names that differ only in their case count as equal, as they do on many disks."""
    names = [_usable(os.path.basename(path)) for path in paths]
    short = [_usable(Path(path).stem) for path in paths]
    counts, whole = Counter(map(str.casefold, short)), Counter(map(str.casefold, names))
    seen: Counter[str] = Counter()
    for name, stem in zip(names, short, strict=True):
        key = stem.casefold()
        is_taken = counts[key] > 1 or (name != stem and key in whole)
        is_taken |= bool(_OF_A_PAGE.search(key)) and _OF_A_PAGE.sub("", key) in counts
        is_taken = is_taken and not _was_made_from(folder / stem, name)
        if is_taken or any(os.path.lexists(folder / (name + ending)) for ending in _ENDINGS):
            stem = name
        seen[stem.casefold()] += 1
        yield folder / (stem if seen[stem.casefold()] == 1 else f"{stem}-{seen[stem.casefold()]}")


def _was_made_from(stem: Path, name: str) -> bool:
    with suppress(StoreError):  # the input that gets this stem will report it
        inputs = read_record(record_path(stem)).inputs
        return {_usable(os.path.basename(one.path)) for one in inputs} == {name}
    return False


def _usable(name: str) -> str:
    """A name that XML can hold."""
    printable = "".join(char if char.isprintable() else "_" for char in name)
    return printable.encode()[:_LONGEST_NAME].decode(errors="ignore")
