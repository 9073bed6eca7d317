"""What the results in a folder were made from, and which of their pages need a look.

The results that begin with `out/a/b` have their record in `out/a/.ocrzoo/b.json`. So a record is
found at once however many there are, and runs that share a folder do not share a file.
"""

from __future__ import annotations

import os
from pathlib import Path

import msgspec

from ocrzoo.errors import StoreError
from ocrzoo.io.drafts import HIDDEN
from ocrzoo.io.folders import file_hash
from ocrzoo.pages.archive.review import PageSummary
from ocrzoo.pages.input.sources import Stamp

FORMAT_VERSION = 1


class InputRecord(msgspec.Struct):
    """One content of an input file.

    Attributes:
        path: Where it was when it was last read.
        state: What the file system said of it then. While that holds, it need not be hashed again.
        page_count: How many pages it has.
        results: The name of each result, with the pages that were asked for.
        pages: What was found on each page that was read.
        redone: Those of the results that were made with `redo`.
        given: The path as the user gave it, which reports show.
    """

    path: str
    state: list[int]
    sha256: str
    page_count: int
    results: dict[str, list[int]] = {}
    pages: dict[int, PageSummary] = {}
    redone: set[str] = set()
    given: str = ""


class FolderRecord(msgspec.Struct):
    """There are several inputs if only some results were overwritten from another file."""

    format_version: int = FORMAT_VERSION
    inputs: list[InputRecord] = []

    def input_of(self, result: str) -> InputRecord | None:
        return next((one for one in self.inputs if result in one.results), None)

    def identify(self, path: str) -> InputRecord:
        """The input with the content that this file has now; a new one if there is none."""
        state = list(Stamp.of(path) or ())
        place, given = (
            one.encode(errors="replace").decode() for one in (os.path.abspath(path), path)
        )
        found = next((one for one in self.inputs if (one.path, one.state) == (place, state)), None)
        digest = found.sha256 if found else file_hash(Path(path))
        found = next((one for one in self.inputs if one.sha256 == digest), None)
        found = found or InputRecord(place, state, digest, 0)
        found.path, found.state, found.given = place, state, given
        return found

    def assign(self, results: dict[str, list[int]], made_from: InputRecord, redo: bool) -> None:
        """Note new results, and forget the inputs that have none left."""
        for one in self.inputs:
            one.results = {name: one.results[name] for name in one.results if name not in results}
        made_from.results |= results
        made_from.redone = (
            made_from.redone.union(results) if redo else made_from.redone - {*results}
        )
        self.inputs = [one for one in self.inputs if one.results and one is not made_from]
        self.inputs.append(made_from)

    def write(self, path: Path) -> None:
        path.write_bytes(msgspec.json.encode(self))


class _Version(msgspec.Struct):
    format_version: int


def record_path(stem: Path) -> Path:
    return stem.parent / HIDDEN / f"{stem.name}.json"


def read_record(path: Path) -> FolderRecord:
    """An empty one if there is no such file."""
    try:
        content = path.read_bytes()
        if msgspec.json.decode(content, type=_Version).format_version > FORMAT_VERSION:
            raise StoreError(f"{path} is from a newer ocrzoo: upgrade, or choose another `out`")
        return msgspec.json.decode(content, type=FolderRecord)
    except (FileNotFoundError, NotADirectoryError):
        return FolderRecord()
    except OSError as error:
        raise StoreError(f"cannot read {path}: {error.strerror}") from error
    except msgspec.DecodeError as error:
        raise StoreError(f"{path} is damaged: delete it, and check its results") from error


def all_records(folder: Path) -> list[Path]:
    """The paths of those in the folder and below it, the latest first."""
    paths: list[Path] = []
    for parent, folders, _ in os.walk(folder):
        paths += Path(parent, HIDDEN).glob("*.json")
        folders[:] = [name for name in folders if not name.startswith(HIDDEN)]
    return sorted(paths, key=lambda path: path.lstat().st_mtime_ns, reverse=True)


def recorded_pages(path: Path) -> dict[int, InputRecord]:
    """The pages of the results that are still there, each with the latest input that gave it."""
    return {
        number: one
        for one in read_record(path).inputs
        for name, numbers in one.results.items()
        if (path.parents[1] / name).exists()
        for number in one.pages.keys() & numbers
    }
