"""Reading a user's text file."""

from __future__ import annotations

from pathlib import Path

import webencodings

from ocrzoo.errors import DataError

MAX_BYTES = 1 << 30


def read_text(path: Path) -> str:
    """UTF-8, or UTF-16 with a byte order mark."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} is larger than the limit of {MAX_BYTES >> 30} GB")
        return str(webencodings.decode(path.read_bytes(), "utf-8", errors="strict")[0])
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise DataError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def split_lines(text: str) -> list[str]:
    """Lines as editors count them; `str.splitlines` also breaks at characters that labels hold."""
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
