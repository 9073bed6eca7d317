"""Taking part in a job on MXNet's parameter server, and ending it when another part dies."""

from __future__ import annotations

import atexit
import ctypes
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, TypeVar

from ocrzoo.errors import SettingsError
from ocrzoo.training.distributed.addresses import NODE, listening_warning, node_environment

log = logging.getLogger(__name__)

ROLE, RANK = "DMLC_ROLE", "OCRZOO_RANK"
LOCAL_RANK, LOCAL_WORKERS = "OCRZOO_LOCAL_RANK", "OCRZOO_LOCAL_WORKERS"  # within one node
JOIN, SILENCE = "OCRZOO_JOIN_SECONDS", "OCRZOO_SILENCE_SECONDS"
_PATIENCE = {JOIN: 45, SILENCE: 15}
_PLACE = ("DMLC_NUM_WORKER", "DMLC_NUM_SERVER", "DMLC_PS_ROOT_PORT", "DMLC_PS_ROOT_URI")
_SCHEDULER = 1  # ps-lite's id for it

Card = TypeVar("Card", int, str)


class WorkerPlace(NamedTuple):
    """This process's place in a job, as the DMLC_* environment variables give it."""

    role: str
    workers: int
    servers: int
    scheduler: str
    rank: int | None  # a worker's, if a launcher chose it; ps-lite's own follow the addresses

    @classmethod
    def of(cls) -> WorkerPlace:
        if missing := [name for name in (ROLE, *_PLACE) if not os.environ.get(name)]:
            raise SettingsError(
                f"a distributed run needs {', '.join(missing)}: start it with ocrzoo launch"
            )
        role = os.environ[ROLE]
        if role not in ("worker", "server", "scheduler"):
            raise SettingsError(f"{ROLE} is worker, server or scheduler, not {role!r}")
        workers, servers, port = map(_positive, _PLACE[:3])
        for name in _PATIENCE:
            _positive(name)
        rank = os.environ.get(RANK)
        if rank not in (None, *map(str, range(workers))):
            raise SettingsError(f"{RANK} must be from 0 to {workers - 1}, not {rank!r}")
        scheduler = f"{os.environ[_PLACE[3]]}:{port}"
        return cls(role, workers, servers, scheduler, None if rank is None else int(rank))

    @property
    def others(self) -> dict[int, str]:
        """Whom this process can watch, by ps-lite's ids. Only the scheduler hears from all."""
        if self.role != "scheduler":
            return {_SCHEDULER: f"the scheduler at {self.scheduler}"}
        servers = {8 + 2 * rank: f"ps-lite's server {rank}" for rank in range(self.servers)}
        workers = {9 + 2 * rank: f"ps-lite's worker {rank}" for rank in range(self.workers)}
        return servers | workers


def own_cards(cards: tuple[Card, ...]) -> tuple[Card, ...]:
    """This worker's equal share of its node's cards. If there are too few, they are shared."""
    rank, workers = int(os.environ.get(LOCAL_RANK, 0)), int(os.environ.get(LOCAL_WORKERS, 1))
    each = max(1, len(cards) // workers)
    if not rank and cards[each * workers :]:
        log.warning(f"Only {each * workers} GPUs are used, so that each worker has as many")
    return (cards * workers)[rank * each : (rank + 1) * each]


def serves() -> bool:
    """Whether this process is a server or the scheduler."""
    return os.environ.get(ROLE) in ("server", "scheduler")


def serve() -> None:
    """Be a server or the scheduler until the job is done."""
    place = _take_place()
    if threading.current_thread() is threading.main_thread():
        # When a whole job is signalled, the workers need this process while they save.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        threading.Thread(target=_end_after_sigterm, daemon=True).start()
    from ocrzoo.backend.mxnet import mx
    from ocrzoo.training.distributed.server import run_server

    watchdog = Watchdog(place)
    watchdog.store = store = mx.kv.create("dist")
    run_server(store)
    watchdog.dismiss()


@contextmanager
def joined(kvstore: str) -> Iterator[Any]:
    """A worker's store. The block is left in order by all workers, or else the process must end."""
    from ocrzoo.backend.mxnet import mx

    watchdog = Watchdog(_take_place())
    watchdog.store = store = mx.kv.create(kvstore)
    # Freeing the store waits for the others, and so does MXNet's own exit: after an error,
    # both would wait for ever.
    atexit.register(give_up := lambda keep=store: _quit(None))
    yield store
    mx.nd.waitall()
    store._barrier()
    watchdog.dismiss()
    deadline = threading.Timer(_positive(SILENCE), _quit, ["the job's last barrier never ended"])
    deadline.daemon = True
    deadline.start()
    mx.base.check_call(mx.base._LIB.MXKVStoreFree(store.handle))
    store.handle = ctypes.c_void_p()
    deadline.cancel()
    atexit.unregister(give_up)


class Watchdog:
    """ps-lite sends heartbeats, but waits for a dead node for ever. This ends the process."""

    def __init__(self, place: WorkerPlace) -> None:
        os.environ.setdefault("PS_HEARTBEAT_INTERVAL", "1")
        self.store: Any = None
        self._place, self._dismissed = place, threading.Event()
        self._thread = threading.Thread(target=self._watch, name="ocrzoo-watchdog", daemon=True)
        self._thread.start()

    def dismiss(self) -> None:
        self._dismissed.set()
        self._thread.join()

    def _watch(self) -> None:
        place, begun, joined_at = self._place, time.monotonic(), None
        patience = _positive(SILENCE)
        while not self._dismissed.wait(1):
            now = time.monotonic()
            if joined_at is None:
                # With a patience below zero everyone counts as dead, once the job has formed.
                if self.store is not None and now - begun > 2 and self._silent(place.others, -9):
                    joined_at = now
                elif now - begun > _positive(JOIN):
                    _quit(_not_formed(place))
            elif now - joined_at > patience and (names := self._silent(place.others, patience)):
                why = "" if place.role == "scheduler" else "; if it ended, its output says why"
                _quit(f"{' and '.join(names)} did not answer for {patience} s{why}")

    def _silent(self, nodes: Mapping[int, str], seconds: int) -> list[str]:
        from ocrzoo.backend.mxnet import mx

        names, count = [], ctypes.c_int()
        for node, name in nodes.items():
            ask = mx.base._LIB.MXKVStoreGetNumDeadNode
            mx.base.check_call(ask(self.store.handle, node, ctypes.byref(count), seconds))
            names += [name] * count.value
        return names


def _take_place() -> WorkerPlace:
    """Check the DMLC_* variables and set those that say where to listen, before ps-lite starts."""
    place, variables = WorkerPlace.of(), node_environment(os.environ)
    for name in os.environ.keys() - variables.keys():
        del os.environ[name]
    os.environ.update(variables)
    if place.rank is None:  # or else the launcher has said it
        own = variables.get(_PLACE[3] if place.role == "scheduler" else NODE)
        log.warning("%s", listening_warning(own))
    return place


def _end_after_sigterm() -> None:
    signal.sigwait([signal.SIGTERM])
    time.sleep(_positive(SILENCE))
    _quit("it was sent SIGTERM")


def _not_formed(place: WorkerPlace) -> str:
    cause = "a host" if place.role == "scheduler" else "the scheduler, or another host,"
    return (
        f"{place.workers} workers and {place.servers} servers did not all join the scheduler at "
        f"{place.scheduler} within {_positive(JOIN)} s: {cause} is unreachable or was not started"
    )


def _positive(name: str) -> int:
    value = os.environ.get(name) or str(_PATIENCE[name])
    if not (value.isascii() and value.isdigit() and int(value)):
        raise SettingsError(f"{name} must be a whole number above zero, not {value!r}")
    return int(value)


def _quit(message: str | None) -> NoReturn:
    """Other threads wait inside MXNet, where no exception can reach them."""
    try:
        if message:
            print(f"\nerror: {message}", file=sys.stderr)
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        os._exit(2)
