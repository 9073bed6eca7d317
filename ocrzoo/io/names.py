"""File names for libraries that cannot take every name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def utf8_name(path: Path) -> Iterator[str]:
    """Another name for an existing file, for libraries that take only UTF-8 paths."""
    if os.fsencode(path) == str(path).encode(errors="replace"):  # always so on macOS and Windows
        yield str(path)
    else:
        with path.open("rb") as file:
            yield f"/dev/fd/{file.fileno()}"
