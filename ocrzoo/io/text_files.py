"""Reading a user's text file: UTF-8, or UTF-16 with a byte order mark."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import webencodings

from ocrzoo.errors import DataError, first_line
from ocrzoo.limits import MAX_LINE, MAX_TEXT_BYTES

_BLOCK_BYTES = MAX_LINE // 4  # so only a line that spans blocks can be too long


def check_size(path: Path, limit: int = MAX_TEXT_BYTES) -> None:
    if path.is_file() and path.stat().st_size > limit:
        raise DataError(f"{path} is larger than the limit of {limit:,} bytes")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The whole text of a file of at most `limit` bytes."""
    check_size(path, limit)
    return "".join(_decoded(path))


def read_blocks(path: Path) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first line. Every line ends in \\n."""
    number, rest = 1, ""
    for text in _decoded(path):
        end = text.find("\n")
        if len(rest) + (len(text) if end < 0 else end) > MAX_LINE:
            raise DataError(f"{path}, line {number}: over the limit of {MAX_LINE:,} characters")
        whole, newline, rest = (rest + text).rpartition("\n")
        if newline:
            yield number, whole + newline
            number += whole.count("\n") + 1
    if rest:
        yield number, rest + "\n"


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Numbered lines as editors count them, read as they are needed."""
    return lines_of(read_blocks(path))


def lines_of(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for first, block in blocks:
        # Not str.splitlines, which also breaks at characters that labels hold.
        yield from enumerate(block.split("\n")[:-1], first)


def _decoded(path: Path) -> Iterator[str]:
    """The text in pieces, unpacked if the name ends in .gz, and with \\n for every line break."""
    lines = 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            blocks = iter(lambda: file.read(_BLOCK_BYTES), b"")
            line_ends = io.IncrementalNewlineDecoder(None, translate=True)
            for text in webencodings.iter_decode(blocks, "utf-8", errors="strict")[0]:
                if "\0" in text:  # as in UTF-16 without its mark, or a file that is no text
                    raise UnicodeDecodeError("utf-8", text.encode(), text.encode().find(0), 0, "")
                text = line_ends.decode(text)
                yield text
                lines += text.count("\n")
            yield line_ends.decode("", final=True)
    except UnicodeDecodeError as error:
        line = lines + error.object[: error.start].count(b"\n") + 1
        raise DataError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise DataError(f"{path}: {cause}") from error
