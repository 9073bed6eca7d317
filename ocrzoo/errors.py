"""The errors that a user can cause. The command line prints them and exits with status 2."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class OcrzooError(Exception):
    """The base of all errors that a user can cause. The message names the cause and any remedy."""


class SettingsError(OcrzooError, ValueError):
    """A bad flag, argument or recipe."""


class DataError(OcrzooError, ValueError):
    """An image, label, font or table that cannot be used."""


class StoreError(OcrzooError):
    """A model folder that cannot be read or written."""


class TrainingError(OcrzooError, RuntimeError):
    """A run that cannot go on."""


class ExportError(OcrzooError, RuntimeError):
    """An export that does not give its model's results."""


class InstallError(OcrzooError, ImportError):
    """A missing package or system library."""


@contextmanager
def failures_of(name: str) -> Iterator[None]:
    """Whatever goes wrong with one file or page becomes a DataError with its name."""
    try:
        yield
    except DataError as error:
        if str(error).startswith((f"{name}: ", f"{name}, page ")):  # a step within has named it
            raise
        raise DataError(f"{name}: {error}") from error
    except OcrzooError:  # a fault of the model or of the place to write, which all pages share
        raise
    except MemoryError as error:
        raise DataError(f"{name}: there is not enough memory for it") from error
    except Exception as error:
        raise DataError(f"{name}: {type(error).__name__}: {first_line(error)}") from error


def counted(number: int, noun: str) -> str:
    """For messages, as in "1 page" and "1,200 pages"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest choice, or else all of them."""
    names = sorted(choices)
    nearest = difflib.get_close_matches(word, names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"


def first_line(error: BaseException) -> str:
    """Another library's error, cut down to fit in a one-line message."""
    lines = str(error).strip().splitlines()
    if lines and lines[0].startswith("Traceback"):  # MXNet puts its C++ frames first
        lines = [line for line in lines[1:] if line[:1].strip()]
    # In a message of ocrzoo, backticks mark its own settings.
    return lines[0].replace("`", "'") if lines else type(error).__name__


def last_words(output: str) -> str:
    """Why a process ended, from its output: ocrzoo's own error message, or else the last line."""
    lines = [line for line in output.splitlines() if line[:1].strip() and "Stack trace" not in line]
    ours = [line.removeprefix("error: ") for line in lines if line.startswith("error: ")]
    return (ours or lines or [""])[-1]
