"""Writing files so that a kill or a full disk leaves either the old ones or the new ones.

Files that belong together are first written into a hidden folder. Renaming that folder makes them
the current ones, all at once. They are then moved into place one by one. If that is cut short,
readers find them through `current_path`, and the next writer finishes the moves.
"""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ocrzoo.errors import StoreError, first_line
from ocrzoo.io.drafts import HIDDEN, new_drafts

Writer = Callable[[Path], object]

_READY = f"{HIDDEN}-ready"
_REMOVE = ".remove"  # an empty X.remove among the new files says that X is obsolete


def write_files(folder: Path, writers: Mapping[str, Writer], remove: Iterable[str] = ()) -> None:
    """Replace these files and delete those of `remove`, as one change. Claim the folder first.

    Each keeps its permissions. One that is new to a model's folder gets those of model.json.
    """
    with writing(folder), new_drafts(folder) as drafts:
        for name in remove:
            (drafts / (name + _REMOVE)).touch()
        for name, write in writers.items():
            with writing(folder / name):
                old = folder / name
                fill(drafts / name, write, old if old.exists() else folder / "model.json")
        drafts.replace(folder / _READY)
    finish_moves(folder)


def current_path(folder: Path, name: str) -> Path:
    """Where the current version of a file is, even if its writer was killed."""
    ready = folder / _READY / name
    return ready if os.path.exists(ready) else folder / name


def fill(draft: Path, write: Writer, old: Path) -> None:
    """Make a new file and let `write` fill it. It gets the permissions of `old`, if that exists."""
    replaces = old.is_file()
    draft.touch(0o600 if replaces else 0o666, exist_ok=False)
    write(draft)
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    if replaces:
        with suppress(OSError):  # it is gone, or its disk has no permissions: the draft is private
            _copy_permissions(old, draft)


def _copy_permissions(old: Path, draft: Path) -> None:
    status = old.stat()
    if hasattr(os, "chown"):
        with suppress(OSError):  # users can choose among their own groups, and only root the owner
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)
    shutil.copystat(old, draft)  # this copies an access control list too
    os.utime(draft)
    if draft.stat().st_gid != status.st_gid:
        draft.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


def finish_moves(folder: Path) -> None:
    """Move the files of the last change into place, as far as they are not yet."""
    ready = folder / _READY
    if ready.is_dir():
        with writing(folder):
            for path in sorted(ready.iterdir(), key=lambda path: path.suffix != _REMOVE):
                if path.suffix == _REMOVE:
                    (folder / path.stem).unlink(missing_ok=True)
                    path.unlink()
                else:
                    path.replace(folder / path.name)
            ready.rmdir()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report an OSError as a failure to write this file."""
    try:
        yield
    except OSError as error:
        raise StoreError(f"cannot write {path}: {error.strerror or first_line(error)}") from error
