"""Starting this host's part of a job, and ending all of it when any process fails."""

from __future__ import annotations

import ctypes
import logging
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ocrzoo.errors import SettingsError, TrainingError, last_words
from ocrzoo.limits import MAX_PROCESSES
from ocrzoo.system.machine import shared_free_memory
from ocrzoo.training.distributed.addresses import EXPOSING, LOOPBACK, is_loopback, listening_warning
from ocrzoo.training.distributed.cluster import LOCAL_RANK, LOCAL_WORKERS, RANK
from ocrzoo.training.signals import deferred_signals

log = logging.getLogger(__name__)

_PR_SET_PDEATHSIG = 1
_GRACE_SECONDS = 2.0  # for rank 0 to report an error that all workers have
_LEAVE_SECONDS = 30.0
_PROCESS_BYTES = 200_000_000  # what a process takes to load MXNet, before any data or model


@dataclass(frozen=True)
class NodePlan:
    """`workers` and `servers` are for each node, as with torchrun."""

    workers: int
    servers: int
    nodes: int
    node_rank: int
    scheduler: tuple[str, int]
    address: str  # this node's, as the others reach it

    @classmethod
    def of(
        cls,
        workers: int,
        servers: int,
        nodes: int = 1,
        node_rank: int = 0,
        scheduler: str | None = None,
        address: str | None = None,
    ) -> NodePlan:
        _check_size(workers, servers)
        if node_rank >= nodes:
            raise SettingsError(f"--node-rank counts from 0, so it is at most {nodes - 1}")
        if scheduler is None and nodes > 1:
            raise SettingsError("--nodes needs --scheduler HOST:PORT, an address of node 0")
        match = re.fullmatch(r"([^:]+):(\d{1,5})", scheduler or f"{LOOPBACK}:0", re.ASCII)
        if not match or (scheduler and not 0 < int(match[2]) < 65536):
            raise SettingsError(f"--scheduler takes HOST:PORT, not {scheduler!r}")
        try:
            host, port = socket.gethostbyname(match[1]), int(match[2])
            if node_rank == 0:
                with socket.create_server((host, port)) as probe:
                    port = probe.getsockname()[1]
            with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
                probe.bind((address or "", 0))
                probe.connect((host, port))  # sends nothing; it only chooses the route
                address = probe.getsockname()[0]
        except (OSError, UnicodeError) as error:
            verb = "listen on" if node_rank == 0 else "reach"
            cause = getattr(error, "strerror", None) or error
            raise SettingsError(f"node {node_rank} cannot {verb} {scheduler}: {cause}") from error
        # Debian resolves a host's own name to 127.0.1.1.
        hidden = nodes > 1 and is_loopback(host) and match[1] not in (host, "localhost")
        if hidden or host == "0.0.0.0":
            raise SettingsError(
                f"{match[1]} is {host} here, which other nodes cannot reach: "
                "give --scheduler the IP address of node 0"
            )
        return cls(workers, servers, nodes, node_rank, (host, port), str(address))

    def roles(self) -> list[tuple[str, int]]:
        roles = [("scheduler", 0)] if self.node_rank == 0 else []
        for role, count in (("server", self.servers), ("worker", self.workers)):
            roles += [(role, self.node_rank * count + number) for number in range(count)]
        return roles

    def environment(self, role: str, rank: int, inherited: Mapping[str, str]) -> dict[str, str]:
        kept = {name: value for name, value in inherited.items() if name not in EXPOSING}
        return kept | self.variables(role, rank)

    def variables(self, role: str, rank: int) -> dict[str, str]:
        place = {RANK: rank, LOCAL_RANK: rank % self.workers, LOCAL_WORKERS: self.workers}
        return {
            "DMLC_ROLE": role,
            "DMLC_NUM_WORKER": str(self.nodes * self.workers),
            "DMLC_NUM_SERVER": str(self.nodes * self.servers),
            "DMLC_PS_ROOT_URI": self.scheduler[0],
            "DMLC_PS_ROOT_PORT": str(self.scheduler[1]),
            "DMLC_NODE_HOST": self.address,
            **({name: str(value) for name, value in place.items()} if role == "worker" else {}),
            # The scheduler then logs which address has which of ps-lite's ranks.
            **({"PS_VERBOSE": "1"} if role == "scheduler" else {}),
        }


def _check_size(workers: int, servers: int) -> None:
    for flag, count in (("--workers", workers), ("--servers", servers)):
        if count > MAX_PROCESSES:
            raise SettingsError(f"{flag} is over the limit of {MAX_PROCESSES} on one node")
    needed, free = (workers + servers + 1) * _PROCESS_BYTES, shared_free_memory()
    if needed > free:
        raise SettingsError(
            f"{workers} workers and {servers} servers take at least {needed / 1e9:.1f} GB, "
            f"but {free / 1e9:.1f} GB are free: lower --workers"
        )


class Child(NamedTuple):
    name: str
    process: subprocess.Popen[bytes]
    log: Path | None  # None: rank 0, which has the terminal

    def failure(self) -> str:
        status = self.process.returncode
        if status < 0:
            hint = "; did memory run out?" if status == -signal.SIGKILL else ""
            return f"{self.name} was killed by {signal.Signals(-status).name}{hint}"
        output = self.log.read_text(errors="replace") if self.log else ""
        cause = last_words(output) or f"status {status}"
        for node, role, address in re.findall(r"rank=(\d+) to node role=(\w+), ip=([^,]+)", output):
            name = rf"ps-lite's {role} {(int(node) - 8) // 2}\b"
            cause = re.sub(name, f"a {role} on {address}", cause)
        return f"{self.name} reports: {cause}"


def launch(plan: NodePlan, flags: Sequence[str], threads: int) -> int:
    """Run `ocrzoo train` in every role, and give the exit status of this node's first worker."""
    log.warning("%s", listening_warning(plan.address))
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ocrzoo-launch-")))
        children: list[Child] = []
        stack.callback(_kill, children)
        signals = stack.enter_context(deferred_signals())
        for role, rank in plan.roles():
            children.append(_start(plan, role, rank, flags, threads, scratch))
        if plan.node_rank:
            log.info("Node %d has started; node 0 shows the progress", plan.node_rank)
        return _supervise(children[-plan.workers], children, signals)


def _start(
    plan: NodePlan, role: str, rank: int, flags: Sequence[str], threads: int, scratch: Path
) -> Child:
    name = "the scheduler" if role == "scheduler" else f"{role} {rank}"
    path = None if (role, rank) == ("worker", 0) else scratch / name
    variables = {"OMP_NUM_THREADS": str(threads if role == "worker" else 1)}
    prctl = ctypes.CDLL(None).prctl
    with ExitStack() as stack:
        output = stack.enter_context(path.open("wb")) if path else None
        process = subprocess.Popen(
            [sys.executable, "-m", "ocrzoo", "train", *flags],
            env=plan.environment(role, rank, {**os.environ, **variables}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            # Ctrl-C reaches the launcher alone, and a launcher that is killed takes them along.
            start_new_session=True,
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    return Child(name, process, path)


def _supervise(worker: Child, children: list[Child], signals: list[int]) -> int:
    first, passed_on = worker.process, False
    while first.poll() is None:
        if signals and not passed_on:
            first.send_signal(signals[0])  # it tells the others, after the step
            passed_on = True
        for child in children:
            if child.process.poll():
                with suppress(subprocess.TimeoutExpired):
                    first.wait(_GRACE_SECONDS)
                if first.poll() != 2 or worker.log:
                    raise TrainingError(f"the job is stopped, as {child.failure()}")
        time.sleep(0.1)
    if passed_on and first.returncode in (0, -signals[0], 128 + signals[0]):
        return 128 + signals[0]
    if first.returncode < 0 or (first.returncode and worker.log):
        raise TrainingError(f"the job is stopped, as {worker.failure()}")
    if first.returncode == 0:  # the others are leaving, and other nodes wait for them to
        for child in children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(_LEAVE_SECONDS)
    return first.returncode


def _kill(children: list[Child]) -> None:
    for child in children:
        with suppress(ProcessLookupError):
            os.killpg(child.process.pid, signal.SIGKILL)  # with its input workers
        child.process.wait()
