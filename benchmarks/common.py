"""Running ocrzoo as a user does, and keeping what was measured in results/."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from ocrzoo.backend.environment import environment
from ocrzoo.text.charset import normalise
from ocrzoo.text.evaluation.metrics import error_rate

HERE = Path(__file__).resolve().parent
PEERS = HERE.parent / ".venv-peers/bin/python"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}


class Run(NamedTuple):
    out: dict
    wall: float
    peak_mb: int
    memory_mb: list  # once a second


def peak_mb(pid):
    """The kernel's high-water mark. `ru_maxrss` would count the parent's size at the fork."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 // 10**6 if found else 0


def memory_mb(process):
    """With that of its workers."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for one in (process, *process.children(recursive=True)):
            total += one.memory_info().rss
    return total // 10**6


def measure(command, env=None, lines=False):
    """Run a command that prints JSON, or `lines` of it, watching its memory."""
    started, memory, peak = time.perf_counter(), [], 0
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        words = [str(word) for word in command]
        process = psutil.Popen(words, stdout=out, stderr=log, env={**os.environ, **(env or {})})
        while process.poll() is None:
            peak = max(peak, peak_mb(process.pid))
            if time.perf_counter() - started > len(memory):
                memory.append(memory_mb(process))
            time.sleep(0.1)
        wall = time.perf_counter() - started
        out.seek(0)
        log.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{log.read().decode()[-2000:]}")
        return Run(list(map(json.loads, out)) if lines else json.load(out), wall, peak, memory)


def ocrzoo(*words, env=None):
    return measure([sys.executable, "-m", "ocrzoo", *words, "--json"], env)


def train(out, flags, *more):
    return ocrzoo("train", "--out", out, "--overwrite", *flags.split(), *more)


def peer(*words, env=None):
    if not PEERS.exists():
        sys.exit("run `make .venv-peers` first")
    return measure([PEERS, HERE / "peers.py", *words], env).out


def tesseract_texts(paths, language, scratch, mode=13):
    """Tesseract on one thread, in one call."""
    (scratch / "list.txt").write_text("\n".join(paths))
    command = ["tesseract", scratch / "list.txt", "-", "-l", language, "--psm", str(mode)]
    out = subprocess.run(command, env={**os.environ, **ONE_THREAD}, capture_output=True, check=True)
    return [normalise(page.strip()) for page in out.stdout.decode().split("\f")][: len(paths)]


def tesseract(labels, language, scratch, plain=str):
    """`plain` respells its readings as the labels spell."""
    started = time.perf_counter()
    texts = list(map(plain, tesseract_texts(labels, language, scratch)))
    seconds = time.perf_counter() - started
    return {
        "cer": error_rate(list(labels.values()), texts),
        "lines_per_second": len(labels) / seconds,
    }


def pick(mapping, *keys):
    return {key: mapping[key] for key in keys}


def main(name, description, parts, data_help=None):
    """Run the chosen parts, each in a scratch folder, and merge them into results/NAME.json."""
    parser = argparse.ArgumentParser(description=description)
    names = [part.__name__ for part in parts]
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    if data_help:
        parser.add_argument("data", type=Path, help=data_help)
    args = parser.parse_args()
    path = HERE / "results" / f"{name}.json"
    for part in parts:
        if part.__name__ in args.only:
            with tempfile.TemporaryDirectory() as scratch:
                result = part(Path(scratch), *([args.data.resolve()] if data_help else []))
            result = json.loads(
                json.dumps(result), parse_float=lambda text: float(f"{float(text):.5g}")
            )
            print(part.__name__, json.dumps(result), flush=True)
            import ocrzoo.backend.mxnet  # noqa: F401  # so that the environment names its version

            saved = json.loads(path.read_text()) if path.exists() else {"format_version": 1}
            machines = saved.setdefault("machines", {})  # the parts may be from different runs
            for earlier in set(names) & saved.keys():
                machines.setdefault(earlier, pick(saved["environment"], "cpu", "cores"))
            machines[part.__name__] = pick(environment(), "cpu", "cores")
            saved.update({"environment": environment(), part.__name__: result})
            path.write_text(json.dumps(saved, indent=1) + "\n")
