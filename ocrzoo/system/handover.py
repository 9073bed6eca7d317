"""Handing large objects to other processes through files, which pipes are too slow for."""

import mmap
import pickle
from pathlib import Path
from typing import Any

_ALIGNMENT, _HEAD = 64, 8  # bytes; the head says where the arrays end


def hand_over(value: object, path: Path) -> Path:
    import cloudpickle

    buffers: list[pickle.PickleBuffer] = []
    pickled, places = cloudpickle.dumps(value, 5, buffers.append), []
    with open(path, "wb") as file:
        file.write(bytes(_HEAD))
        for buffer in buffers:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            places.append(slice(file.tell(), file.tell() + file.write(buffer.raw())))
        end = file.tell()
        pickle.dump((pickled, places), file)
        file.seek(0)
        file.write(end.to_bytes(_HEAD, "big"))
    return path


def take_over(path: Path) -> Any:
    """Its arrays are mapped from the file, and take memory of their own only where they change."""
    with open(path, "rb") as file:
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    pickled, places = pickle.loads(content[int.from_bytes(content[:_HEAD], "big") :])
    return pickle.loads(pickled, buffers=[content[place] for place in places])
