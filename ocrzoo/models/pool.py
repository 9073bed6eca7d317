"""Running a trained block on a device, or on all cores of the CPU."""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ocrzoo.models.contexts import call_for, prepare_context, single_threaded_contexts
from ocrzoo.models.transfer import to_device


class NetPool:
    """Copies of a block, which several threads may call. Each copy serves one caller at a time.

    On the CPU there are up to `threads` copies with one thread each. Unlike one copy
    with all threads, they lose nothing by waiting for each other when the machine is busy.

    Args:
        make: Gives a hybridized block with its weights on a context. It is called again whenever
            all copies are in use and there is room for another.
        context: The device, or None for the CPU.
        threads: The number of the CPU's threads to use.
    """

    def __init__(self, make: Callable[[Any], Any], context: Any, threads: int) -> None:
        on_cores = context is None or context.device_type == "cpu"
        contexts = single_threaded_contexts(threads) if on_cores else [prepare_context(context)]
        self.size, self._make, self._making = len(contexts), make, threading.Lock()
        self.nets = {contexts[0]: make(contexts[0])}
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for one in reversed(contexts):
            self._idle.put(one)

    def __call__(
        self, inputs: Sequence[np.ndarray], finish: Callable[[Any], Any] = lambda output: output
    ) -> np.ndarray:
        """The block's output for these inputs, after `finish`."""
        context = self._idle.get()

        def run() -> np.ndarray:
            output = self.nets[context](*(to_device(array, context) for array in inputs))
            return np.asarray(finish(output).asnumpy())

        try:
            if context not in self.nets:
                with self._making:
                    self.nets[context] = self._make(context)
            return call_for(context, run)
        finally:
            self._idle.put(context)
