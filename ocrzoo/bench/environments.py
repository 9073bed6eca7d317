"""An environment to measure in, and a fresh worker process inside it."""

from __future__ import annotations

import dataclasses
import json
import os
import re
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ocrzoo.bench.job import Job
from ocrzoo.errors import OcrzooError, SettingsError, last_words

_PATIENCE = 900  # seconds for one answer; a large network or data set takes minutes to set up
_UNBULKED = {f"MXNET_EXEC_BULK_EXEC_{way}": "0" for way in ("TRAIN", "INFERENCE", "MAX_NODE_TRAIN")}


class CannotRun(OcrzooError):
    """An environment that cannot run the job."""


class Environment(NamedTuple):
    """A Python and the environment variables to run it with."""

    title: str
    python: str
    variables: dict[str, str]

    @classmethod
    def parse(cls, title: str, words: Sequence[str]) -> Environment:
        """From a Python and any number of NAME=VALUE. Without a Python it is this one."""
        pairs = [word for word in words if re.match(r"[A-Za-z_]\w*=", word)]
        variables = dict(pair.split("=", 1) for pair in pairs)
        pythons = [word for word in words if word not in pairs]
        if len(pythons) > 1:
            raise SettingsError(f"{title} has two Pythons: {pythons[0]} and {pythons[1]}")
        for path in variables.get("PYTHONPATH", "").split(os.pathsep):
            if path and not os.path.exists(path):  # Python would take the installed code instead
                raise CannotRun(f"{title} cannot run: there is no {path} for PYTHONPATH")
        # Workers run in a folder of their own, so that neither imports the other's code.
        paths = variables.get("PYTHONPATH", os.environ.get("PYTHONPATH", "")).split(os.pathsep)
        paths = [os.path.abspath(path) for path in paths if path]
        home = Path(__file__).parents[2]
        if not pythons and home.name != "site-packages":  # a checkout, which may not be installed
            paths.append(str(home))
        variables["PYTHONPATH"] = os.pathsep.join(paths)
        python = os.path.expanduser(pythons[0]) if pythons else sys.executable
        python = os.path.join(python, "bin", "python") if os.path.isdir(python) else python
        return cls(title, os.path.abspath(shutil.which(python) or python), variables)


class Worker:
    def __init__(self, environment: Environment, process: subprocess.Popen[str], log: Path) -> None:
        self._environment, self._process, self._log = environment, process, log

    def ask(self, request: dict[str, Any]) -> dict[str, Any]:
        self.send(request)
        return self.receive()

    def send(self, request: dict[str, Any]) -> None:
        with suppress(BrokenPipeError):  # `receive` finds out why
            print(json.dumps(request), file=self._process.stdin, flush=True)

    def receive(self) -> dict[str, Any]:
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], _PATIENCE)[0]:
            raise self._failure(f"no answer in {_PATIENCE} s")
        if not (line := self._process.stdout.readline()).startswith("{"):
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(5)
            cause = last_words(self._log.read_text(errors="replace"))
            cause = cause or f"it ended with status {self._process.returncode}"
            remedy = "; install ocrzoo there" if "No module named 'ocrzoo" in cause else ""
            raise self._failure(cause + remedy)
        answer: dict[str, Any] = json.loads(line)
        if "error" in answer:
            raise self._failure(answer["error"])
        return answer

    def warnings(self) -> list[str]:
        lines = self._log.read_text(errors="replace").splitlines()
        return [line.removeprefix("warning: ") for line in lines if line.startswith("warning: ")]

    def _failure(self, cause: str) -> CannotRun:
        return CannotRun(f"{self._environment.title} cannot run: {cause}")


@contextmanager
def started(environment: Environment, job: Job) -> Iterator[Worker]:
    """A worker that has been sent the job. Its first answer is its environment."""
    with tempfile.TemporaryDirectory(prefix="ocrzoo-bench-") as scratch:
        log = Path(scratch, "log")
        variables = {"PYTHONHASHSEED": "0", **(_UNBULKED if job.kind == "ops" else {})}
        try:
            with log.open("w") as file:
                process = subprocess.Popen(
                    [environment.python, "-m", "ocrzoo.bench.worker"],
                    cwd=scratch,
                    env={**os.environ, **variables, **environment.variables},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=file,
                    text=True,
                    start_new_session=True,
                )
        except OSError as error:
            raise CannotRun(
                f"{environment.title} cannot run: {environment.python}: {error.strerror}"
            ) from error
        with suppress(BrokenPipeError), process:
            try:
                worker = Worker(environment, process, log)
                worker.send(dataclasses.asdict(job))
                yield worker
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # with its input workers
