"""Moving arrays between NumPy and MXNet without waiting for the work that is queued."""

import ctypes
import math
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import mx, nd


def to_device(array: np.ndarray, context: Any) -> Any:
    """A copy on `context`. Bytes, such as pixels, become float32, and wider integers int32.

    `nd.array` queues a barrier behind the running step, which stops Python from preparing the
    next one meanwhile. An array without pending work can be filled directly instead.
    """
    exact = array.dtype.kind in "iu" and array.itemsize > 1
    array = np.ascontiguousarray(array, np.int32 if exact else np.float32)
    if context.device_type != "cpu":
        return nd.array(array, context, array.dtype)
    host = nd.empty(array.shape, context, array.dtype)
    ctypes.memmove(_address(host), array.ctypes.data, array.nbytes)
    return host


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


def host_array(array: Any) -> np.ndarray:
    """A view of what a float32 array on a CPU holds right now. It waits for no operator."""
    shape = array.shape
    return _flat_view(_address(array), math.prod(shape), np.float32).reshape(shape)


def _flat_view(address: int, size: int, dtype: Any) -> np.ndarray:
    memory: Any = ctypes.c_char * (size * np.dtype(dtype).itemsize)
    return np.frombuffer(memory.from_address(address), dtype)


def _address(host: Any) -> int:
    address = ctypes.c_void_p()
    mx.base.check_call(mx.base._LIB.MXNDArrayGetData(host.handle, ctypes.byref(address)))
    return address.value or 0
