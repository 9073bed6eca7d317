"""The one way in which a command or a function writes a result."""

import os
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ocrzoo.errors import SettingsError
from ocrzoo.io.atomic import Writer, fill, writing
from ocrzoo.io.drafts import draft_folder

PathLike = str | os.PathLike[str]


class Claim:
    """The right to write some files, which `claim` gives."""

    def __init__(self, drafts: dict[Path, tuple[Path, Path]], check: Callable[[Path], None]):
        self._drafts, self._check = drafts, check

    def write(self, target: Path, write: Writer) -> None:
        """Let `write` fill a draft, and put that in place. If it raises, the old file stays."""
        place, folder = self._drafts[target]
        draft = folder / secrets.token_hex(8)
        with writing(target):
            fill(draft, write, place)
            self._check(target)  # another program may have written there in the meantime
            draft.replace(place)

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
    is_own: Callable[[Path], bool] | None = None,
    flag: str = "`out`",
) -> Iterator[Claim]:
    """Keep other runs from writing these files. Enter it before the work begins.

    Args:
        targets: The files that the run may write. A link stays, and its file is written.
        inputs: All files that the run is to read, whether or not that will succeed.
        overwrite: Whether any file that is no input may be replaced. An empty one always may.
        is_own: For a command without `--overwrite`, tells its earlier results, which it replaces.
        flag: The flag that named the targets, for messages.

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
        if is_own is None:
            raise SettingsError(f"{path} exists: choose another {flag}, or `overwrite=True`")
        if not is_own(path):
            raise SettingsError(
                f"{path} is in the way, and ocrzoo did not write it: "
                f"move it, or choose another {flag}"
            )

    by_folder: dict[Path, dict[Path, Path]] = defaultdict(dict)
    for target in targets:
        check(target)
        place = Path(os.path.realpath(target))
        by_folder[place.parent][target] = place
    with ExitStack() as held:
        drafts: dict[Path, tuple[Path, Path]] = {}
        for parent, places in by_folder.items():
            with writing(next(iter(places))):
                names = [place.name for place in places.values()]
                folder = held.enter_context(draft_folder(parent, names))
            drafts |= {target: (place, folder) for target, place in places.items()}
        yield Claim(drafts, check)


@contextmanager
def claim_folder(folder: Path) -> Iterator[Path]:
    """As `claim`, for a result that is a whole folder. Gives a private folder for its drafts."""
    if os.path.lexists(folder) and not folder.is_dir():
        raise SettingsError(f"{folder} is a file: give `out` a folder")
    with ExitStack() as held:
        with writing(folder):
            drafts = held.enter_context(draft_folder(folder, [os.curdir]))
            drafts.chmod(drafts.stat().st_mode & ~0o077)
        yield drafts


def has_mark(mark: bytes, path: Path) -> bool:
    """An `is_own` for `claim`, where ocrzoo's files have `mark` near their start."""
    with path.open("rb") as file:
        return mark in file.read(1024)


def identity(path: PathLike) -> tuple[int, int] | None:
    """The same for all names of a file and links to it; None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
