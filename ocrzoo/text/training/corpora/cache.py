"""Decoded images, in memory or, past a limit, in a memory-mapped file."""

import hashlib
import mmap
import tempfile
from collections.abc import Iterable

import numpy as np

from ocrzoo.errors import StoreError

_RESIDENT_BYTES = 1 << 25


class PixelCache:
    """Holds uint8 images of one height and any width. Past `memory_bytes` they go to `folder`."""

    def __init__(self, images: Iterable[np.ndarray], memory_bytes: int, folder: str | None) -> None:
        self.shapes: list[tuple[int, ...]] = []
        self.hashes: list[int] = []  # equal for equal images, within this process
        self._starts = [0]
        self._touched = 0
        self._data: bytes | mmap.mmap
        digest = hashlib.sha256()
        try:
            # The file has no name, so it is gone however the process ends.
            with tempfile.SpooledTemporaryFile(max(1, memory_bytes), dir=folder) as file:
                for image in images:
                    self.shapes.append(image.shape)
                    self._starts.append(self._starts[-1] + image.size)
                    self.hashes.append(hash(image.tobytes()))
                    digest.update(image.data)
                    file.write(image.data)
                file.seek(0)
                self.on_disk = self._starts[-1] > max(1, memory_bytes)
                if self.on_disk:
                    self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    self._data.madvise(mmap.MADV_RANDOM)
                else:
                    self._data = file.read()
        except OSError as error:
            raise StoreError(f"cannot cache the images in {folder}: {error.strerror}") from error
        self.digest = digest.hexdigest()

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, number: int) -> np.ndarray:
        pixels = self._data[self._starts[number] : self._starts[number + 1]]
        self._touched += len(pixels)
        if isinstance(self._data, mmap.mmap) and self._touched > _RESIDENT_BYTES:
            # Leave the pages to the system's file cache, so this process does not grow.
            self._data.madvise(mmap.MADV_DONTNEED)
            self._touched = 0
        return np.frombuffer(pixels, np.uint8).reshape(self.shapes[number])
