"""Copying a NumPy array to a device without waiting for the work that is queued there."""

import ctypes
import threading
from collections import defaultdict, deque
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import mx, nd

_LEAST_NUMBERS = 1 << 12
_RING_BYTES = 1 << 25  # of pinned buffers of one size
_RING_LENGTH = 16  # the arrays of two steps, with room to spare


def to_device(array: np.ndarray, context: Any) -> Any:
    """A copy on `context`. Bytes, such as pixels, become float32, and wider integers int32.

    `nd.array` queues a barrier behind the running step, which stops Python from preparing the
    next one meanwhile. An array without pending work can be filled directly instead.
    """
    exact = array.dtype.kind in "iu" and array.itemsize > 1
    array = np.ascontiguousarray(array, np.int32 if exact else np.float32)
    if context.device_type == "cpu":
        return _filled(nd.empty(array.shape, context, array.dtype), array)
    if not 0 < array.nbytes <= _RING_BYTES:  # a table of weights, which is copied once
        return to_device(array, mx.cpu()).as_in_context(context)
    return _pinned.copy(array, context, mx.cpu_pinned(context.device_id))


class Buffers:
    """Host buffers that are used in turn. Allocating pinned memory would stall the whole GPU."""

    def __init__(self) -> None:
        self._rings: dict[Any, deque[Any]] = defaultdict(deque)
        self._lock = threading.Lock()

    def copy(self, array: np.ndarray, context: Any, host: Any) -> Any:
        """Copy `array` to `context` by way of a buffer on the context `host`."""
        size = max(_LEAST_NUMBERS, 1 << (array.size - 1).bit_length())
        with self._lock:
            ring = self._rings[host, array.dtype, size]
            if len(ring) < min(_RING_LENGTH, max(2, _RING_BYTES // (size * array.itemsize))):
                buffer = nd.empty((size,), host, array.dtype)
            else:
                buffer = ring.popleft()
                mx.base.check_call(mx.base._LIB.MXNDArrayWaitToWrite(buffer.handle))
            ring.append(buffer)
            return _filled(buffer, array)[: array.size].reshape(array.shape).copyto(context)


class HostView:
    """An MXNet array on a CPU, whose own memory NumPy reads and writes as the flat `values`."""

    def __init__(self, array: Any) -> None:
        self.array, self._address, self._plain = array, 0, array.ndim < 3
        self.wait()

    def wait(self) -> None:
        """Return when the operators that write the array are done."""
        self.array.wait_to_read()
        # MKL-DNN may rearrange and move an array of many axes. Asking for its address undoes that.
        if self._plain and self._address:
            return
        now = _address(self.array)
        if now != self._address:
            self.values, self._address = _flat_view(now, self.array.size, self.array.dtype), now


def host_matrix(array: Any) -> np.ndarray:
    """A view of what a float32 matrix on a CPU holds right now. It waits for no operator."""
    rows, columns = array.shape
    return _flat_view(_address(array), rows * columns, np.float32).reshape(rows, columns)


def _flat_view(address: int, size: int, dtype: Any) -> np.ndarray:
    memory: Any = ctypes.c_char * (size * np.dtype(dtype).itemsize)
    return np.frombuffer(memory.from_address(address), dtype)


def _address(host: Any) -> int:
    address = ctypes.c_void_p()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(host.handle, ctypes.byref(address)))
    return address.value or 0


def _filled(host: Any, array: np.ndarray) -> Any:
    ctypes.memmove(_address(host), array.ctypes.data, array.nbytes)
    return host


_pinned = Buffers()
