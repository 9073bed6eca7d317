"""ocrzoo-runtime as users install it: its size, its start and its memory (10 minutes).

It installs the last commit. OCRZOO_PYTHONS lists the interpreters to try, with spaces between.
"""

import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import HERE, main, measure, ocrzoo

PYTHONS = os.environ.get("OCRZOO_PYTHONS", sys.executable).split()
URL = f"git+file://{HERE.parent}#subdirectory=runtime"
HOME = tempfile.TemporaryDirectory()
GROW = """
import json, logging, numpy, psutil, ocrzoo
logging.disable()
reader, rng, sizes = ocrzoo.load("lstm_ctc_print"), numpy.random.default_rng(0), []
paper = rng.integers(256, size=(32, 3000), dtype="u1")
done = 0
while done < 101_000:
    widths = 20 + rng.exponential(120, rng.choice([1, 1, 7, 50])).clip(0, 2900).astype(int)
    done += len(reader.read([paper[:, :width] for width in widths]))
    if done >= 1000:
        sizes.append(psutil.Process().memory_info().rss / 1e6)
print(json.dumps({"after_1000_mb": sizes[0], "growth_mb": max(sizes) - sizes[0]}))
"""


def pip(venv, *words):
    return subprocess.check_output([venv / "bin/pip", "-q", *words], stderr=subprocess.STDOUT)


def new_venv(python, folder, *packages):
    subprocess.run([python, "-m", "venv", folder], check=True)
    pip(folder, "install", *packages)
    return folder


def versions(venv):
    listed = subprocess.check_output(
        [venv / "bin/pip", "list", "--format", "json"], stderr=subprocess.DEVNULL
    )
    return {one["name"]: one["version"] for one in json.loads(listed)}


def megabytes(folder):
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) * 1024 / 1e6


@functools.cache
def runtime():
    """A fresh venv of the last of the interpreters, with the runtime alone."""
    return new_venv(PYTHONS[-1], Path(HOME.name, "venv"), URL)


def installs(scratch):
    """Into an environment that has NumPy 2 and pandas: from the git URL, and then from a wheel."""
    ocrzoo("generate", "--out", scratch / "images", "--count", 50)
    pip(runtime(), "wheel", "--no-deps", "-w", scratch, URL)
    results = {}
    for number, python in enumerate(PYTHONS):
        venv = new_venv(python, scratch / str(number), "numpy>=2", "pandas")
        before, found = versions(venv), {}
        for way, what in (("git", URL), ("wheel", next(scratch.glob("*.whl")))):
            pip(venv, "install", what)
            pip(venv, "check")
            words = "evaluate", "lstm_ctc_digits", "--data", scratch / "images", "--json"
            found[f"accuracy_from_{way}"] = measure([venv / "bin/ocrzoo", *words]).out["accuracy"]
            found["keeps_packages"] = versions(venv).items() >= before.items()
            pip(venv, "uninstall", "-y", "ocrzoo-runtime")
        pip(venv, "install", what)
        pip(venv, "uninstall", "-y", *before.keys() - {"numpy", "pip", "setuptools"})
        name = subprocess.check_output([python, "--version"], text=True).strip()
        results[name] = {**found, "numpy": before["numpy"], "mb_without_pandas": megabytes(venv)}
    return results


def start_up(scratch):
    """Seconds for `predict` on one captcha, with a home that cannot be written to."""
    ocrzoo("generate", "--out", scratch / "one", "--count", 1)
    command, seconds = [runtime() / "bin/ocrzoo", "predict", "lstm_ctc_digits", scratch / "one"], []
    for _ in range(9):
        started = time.perf_counter()
        subprocess.run(command, env={"HOME": "/proc/nobody"}, check=True, capture_output=True)
        seconds.append(time.perf_counter() - started)
    return {"first": seconds[0], "median": statistics.median(seconds)}


def memory(scratch):
    return measure([runtime() / "bin/python", "-I", "-c", GROW]).out


if __name__ == "__main__":
    main("runtime", __doc__, [installs, start_up, memory])
