"""The one way in which a command or a function writes a result."""

import os
import re
import secrets
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ocrzoo.errors import SettingsError
from ocrzoo.io.atomic import Writer, fill, finish_moves, writing
from ocrzoo.io.drafts import draft_folder, remove_leftovers

PathLike = str | os.PathLike[str]

_HEAD_BYTES, _FOOTER_BYTES = 1024, 4096


class Claim:
    """The right to write some files, which `claim` gives."""

    def __init__(
        self,
        drafts: dict[Path, tuple[Path, Path]],
        check: Callable[[Path], None],
        made_from: Iterable[PathLike],
    ) -> None:
        self._drafts, self._check, self._made_from = drafts, check, made_from

    def write(self, target: Path, write: Writer) -> None:
        """Let `write` fill a draft, and put that in place. If it raises, the old file stays."""
        self.put(target, self.draft(target, write))

    def draft(self, target: Path, write: Writer) -> Path:
        """The first half of `write`."""
        place, folder = self._drafts[target]
        draft = folder / secrets.token_hex(8)
        with writing(target):
            fill(draft, write, place)
            _restrict(draft, self._made_from)
        return draft

    def put(self, target: Path, draft: Path) -> None:
        """The second half of `write`."""
        with writing(target):
            self._check(target)  # another program may have written there in the meantime
            draft.replace(self._drafts[target][0])

    def scratch(self, target: Path) -> Path:
        """A new, private folder on the target's disk, which is removed with the drafts."""
        folder = self._drafts[target][1] / secrets.token_hex(8)
        with writing(target):
            folder.mkdir(mode=0o700)
        return folder


@contextmanager
def claim(
    targets: Iterable[Path],
    inputs: Iterable[PathLike] = (),
    overwrite: bool = False,
    mark: bytes | None = None,
    flag: str = "`out`",
    made_from: Collection[PathLike] = (),
    tidy: bool = True,
) -> Iterator[Claim]:
    """Keep other runs from writing these files. Enter it before the work begins.

    Args:
        targets: The files that the run may write. A link stays, and its file is written.
        inputs: All files that the run is to read, whether or not that will succeed.
        overwrite: Whether any file that is no input may be replaced. An empty one always may.
        mark: For a command without `--overwrite`: what `has_mark` finds in its earlier results,
            which it replaces.
        flag: The flag that named the targets, for messages.
        made_from: Files whose content the results show. No more people may read them than these.
        tidy: Whether to look through the targets' folders for the drafts of killed runs.

    Raises:
        SettingsError: A target is an input, or another file that must stay.
        StoreError: Another run has claimed a target, or its folder cannot be written to.
    """
    protected = set(map(identity, inputs)) - {None}

    def check(path: Path) -> None:
        if not os.path.lexists(path):
            return
        if identity(path) in protected:
            raise SettingsError(f"{path} is one of the files to read: choose another {flag}")
        if not path.is_file():
            raise SettingsError(f"{path} is in the way, and is not a file: choose another {flag}")
        if overwrite or not path.stat().st_size:
            return
        if mark is None:
            raise SettingsError(f"{path} exists: choose another {flag}, or `overwrite=True`")
        if not has_mark(path, mark):
            raise SettingsError(
                f"{path} is in the way, and ocrzoo did not write it: "
                f"move it, or choose another {flag}"
            )

    places = {target: Path(os.path.realpath(target)) for target in targets}
    for target in places:
        check(target)
    with ExitStack() as held:
        drafts: dict[Path, tuple[Path, Path]] = {}
        for target, place in places.items():
            with writing(target):
                drafts[target] = place, held.enter_context(draft_folder(place.parent, place.name))
        for folder in {place.parent for place in places.values() if tidy}:
            remove_leftovers(folder)
        yield Claim(drafts, check, made_from)


@contextmanager
def claim_folder(folder: Path) -> Iterator[Path]:
    """As `claim`, for a result that is a whole folder. Gives a private folder for its drafts."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise SettingsError(f"{folder} is a file: give `out` a folder")
    with ExitStack() as held:
        with writing(folder):
            drafts = held.enter_context(draft_folder(folder))
        remove_leftovers(folder)
        finish_moves(folder)
        yield drafts


def has_mark(path: Path, mark: bytes) -> bool:
    """Whether ocrzoo wrote a file: this regular expression is found near its start.

    Parquet describes itself at its end, so there the footer is searched instead.
    """
    with path.open("rb") as file:
        searched = file.read(_HEAD_BYTES)
        if searched.startswith(b"PAR1"):
            file.seek(max(0, file.seek(0, os.SEEK_END) - _FOOTER_BYTES))
            searched = file.read()
    return bool(re.search(mark, searched))


def _restrict(draft: Path, made_from: Iterable[PathLike]) -> None:
    """Take from the group and from others what one of these files denies them."""
    own = draft.stat()
    mode = stat.S_IMODE(own.st_mode)
    for path in made_from:
        with suppress(OSError):  # it is gone
            theirs = os.stat(path)
            same_group = theirs.st_gid == own.st_gid
            if not theirs.st_mode & stat.S_IROTH:
                mode &= ~stat.S_IRWXO
            if not theirs.st_mode & (stat.S_IRGRP if same_group else stat.S_IROTH):
                mode &= ~stat.S_IRWXG
    with suppress(OSError):  # its disk has no permissions
        draft.chmod(mode)


def identity(path: PathLike) -> tuple[int, int] | None:
    """The same for all names of a file and links to it; None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
