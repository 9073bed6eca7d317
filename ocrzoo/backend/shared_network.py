"""One network on a GPU, for many threads and processes that read at once."""

import secrets
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener

import msgspec
import numpy as np

from ocrzoo.errors import TrainingError, first_line
from ocrzoo.system.parallel import on_thread

GPU_BATCH_PIXELS = 1 << 22

Waiting = tuple[np.ndarray, Future[np.ndarray]]


class GpuNetwork:
    """A function of a batch of pixels that can also take many batches at once."""

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return self.map([pixels])[0]

    def map(self, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
        raise NotImplementedError


class SharedNetwork(GpuNetwork):
    """Runs on its card's lasting thread. Images of one size that wait together share a batch."""

    def __init__(self, forward: Callable[[np.ndarray], np.ndarray], card: int) -> None:
        self._forward, self._thread = forward, f"gpu-{card}"
        self._waiting: deque[Waiting] = deque()

    def map(self, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
        waiting: list[Waiting] = [(pixels, Future()) for pixels in batches]
        self._waiting.extend(waiting)
        on_thread(self._thread, self._run_waiting)
        return [future.result() for _, future in waiting]

    @contextmanager
    def served(self) -> Iterator["RemoteNetwork"]:
        """Within this block, other processes can call the network through the result."""
        remote = RemoteNetwork(f"\0ocrzoo-{secrets.token_hex(8)}", secrets.token_bytes(32))
        is_over = threading.Event()

        def accept() -> None:
            while not is_over.is_set():
                with suppress(AuthenticationError, EOFError, OSError):
                    answer = threading.Thread(target=self._answer, args=[listener.accept()])
                    answer.daemon = True
                    answer.start()

        with Listener(remote.address, backlog=64, authkey=remote.key) as listener:
            threading.Thread(target=accept, daemon=True).start()
            try:
                yield remote
            finally:
                is_over.set()
                Client(remote.address).close()  # this wakes the thread

    def _answer(self, connection: Connection) -> None:
        with connection, suppress(EOFError, OSError):  # the caller may have been killed
            batches = _receive(connection)
            try:
                outputs = self.map(batches)
            except Exception as error:
                outputs = [np.array(first_line(error))]
            _send(connection, outputs)

    def _run_waiting(self) -> None:
        by_size: dict[tuple[int, ...], list[list[Waiting]]] = defaultdict(lambda: [[]])
        for _ in range(len(self._waiting)):
            pixels, _ = one = self._waiting.popleft()
            groups = by_size[pixels.shape[1:]]
            if groups[-1] and pixels.size + sum(p.size for p, _ in groups[-1]) > GPU_BATCH_PIXELS:
                groups.append([])
            groups[-1].append(one)
        for group in (group for groups in by_size.values() for group in groups):
            batches, futures = zip(*group, strict=True)
            try:
                outputs = self._forward(np.concatenate(batches))
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
            else:
                parts = np.split(outputs, np.cumsum(list(map(len, batches)))[:-1])
                for future, part in zip(futures, parts, strict=True):
                    future.set_result(part)


@dataclass(frozen=True)
class RemoteNetwork(GpuNetwork):
    """The `SharedNetwork` of another process. Only plain arrays pass through its local socket."""

    address: str
    key: bytes

    def map(self, batches: Sequence[np.ndarray]) -> list[np.ndarray]:
        with Client(self.address, authkey=self.key) as connection:
            _send(connection, batches)
            outputs = _receive(connection)
        if outputs and outputs[0].dtype.kind == "U":
            raise TrainingError(outputs[0].item())
        return outputs


def _send(connection: Connection, arrays: Sequence[np.ndarray]) -> None:
    parts = [(array.dtype.str, array.shape, array.tobytes()) for array in arrays]
    connection.send_bytes(msgspec.msgpack.encode(parts))


def _receive(connection: Connection) -> list[np.ndarray]:
    kind = list[tuple[str, list[int], bytearray]]
    parts = msgspec.msgpack.decode(connection.recv_bytes(), type=kind)
    return [np.frombuffer(content, dtype).reshape(shape) for dtype, shape, content in parts]
