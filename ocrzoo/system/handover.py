"""Handing a large object to other processes, which share the memory of its arrays."""

import mmap
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

_ALIGNMENT = 64


@contextmanager
def handed_over(value: object) -> Iterator[Path]:
    """A folder from which any process can `take_over` a copy of the value, within this block."""
    import cloudpickle

    buffers: list[pickle.PickleBuffer] = []
    pickled, places = cloudpickle.dumps(value, 5, buffers.append), []
    with tempfile.TemporaryDirectory(prefix="ocrzoo-") as folder:
        with open(Path(folder, "arrays"), "wb") as file:
            for buffer in buffers:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                places.append(slice(file.tell(), file.tell() + file.write(buffer.raw())))
            file.write(b"\0")  # an empty file cannot be mapped
        Path(folder, "object").write_bytes(pickle.dumps((pickled, places)))
        yield Path(folder)


def take_over(folder: Path) -> Any:
    """Its arrays are mapped from a file, and take memory of their own only where they change."""
    pickled, places = pickle.loads((folder / "object").read_bytes())
    with open(folder / "arrays", "rb") as file:
        arrays = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    return pickle.loads(pickled, buffers=[arrays[place] for place in places])
