"""The folder that a run writes to, held by that run alone."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ocrzoo.errors import SettingsError, StoreError
from ocrzoo.io.results import claim_folder
from ocrzoo.settings import Settings
from ocrzoo.store.folder import DESCRIPTION, PARAMS, REPORT
from ocrzoo.store.ownership import CHECKPOINT, CURVES, refuse_foreign_files


@contextmanager
def workspace(request: Settings) -> Iterator[Path]:
    """Make and lock the run's folder. A new folder is removed again if it stays empty."""
    named = request.resume or request.out
    try:
        made = not (named and Path(named).exists())
        folder = Path(named) if named else _new_folder(request.model)
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StoreError(f"cannot write to {named or 'runs/'}: {error.strerror}") from error
    try:
        with claim_folder(folder):
            own = refuse_foreign_files(folder, (DESCRIPTION, PARAMS, REPORT, CURVES, CHECKPOINT))
            if not (request.resume or request.overwrite):
                _refuse_earlier_work(folder, own)
            yield folder
    finally:
        if made:
            with suppress(OSError):
                folder.rmdir()


def _refuse_earlier_work(folder: Path, own: set[str]) -> None:
    if CHECKPOINT in own:
        raise SettingsError(
            f"{folder} holds an unfinished run: continue it with `resume` {folder}, "
            "or start again with `overwrite=True`"
        )
    if DESCRIPTION in own:
        raise SettingsError(f"{folder} holds a model: choose another `out`, or `overwrite=True`")


def _new_folder(model: str) -> Path:
    for number in itertools.count(1):
        folder = Path("runs", f"{model}-{number}").absolute()
        with suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder
