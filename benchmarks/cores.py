"""What the cores give, beside an older release and beside a busy program (25 minutes).

Set OLD to a checkout of the release to compare with. It runs in this Python.
"""

import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

from common import HERE, main, measure, ocrzoo, train

from ocrzoo.system.machine import usable_cores

RATINGS = "--model mf --set users=71569 --set items=65135 --epoch-size 1000000 --factor-size 128"
BRIEF = "--set test_size=8 --set val_size=50"


@contextmanager
def all_cores_but_one_busy():
    with ExitStack() as stack:
        for _ in range(usable_cores() - 1):
            stack.callback(subprocess.Popen([sys.executable, "-c", "while True: pass"]).kill)
        yield


def in_turns(turns, **sides):
    """The figures of two sides, and the median of the first's over the second's in each turn."""
    found = {name: [] for name in sides}
    for turn in range(turns):
        for name in list(sides)[:: -1 if turn % 2 else 1]:
            found[name].append(sides[name]())
    return {
        **found,
        "ratio": statistics.median(a / b for a, b in zip(*found.values(), strict=True)),
    }


def busy(scratch, data):
    """Default threads over one thread, in runs of five seconds."""
    ocrzoo("export", "lstm_ctc_print", "--format", "onnx", "--out", scratch / "onnx")

    def training(flags):
        run = train(scratch / "model", f"{flags} --max-seconds 5").out
        return run["samples"] / run["seconds"]

    def reading(flags):
        command = [sys.executable, "-m", "ocrzoo", "predict", *flags.split(), data / "test"]
        started = time.perf_counter()
        lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
        return len(lines) / (time.perf_counter() - started)

    cases = {
        "captchas": (training, f"--model lstm_ctc --set glyphs=1000 {BRIEF}"),
        "lines": (training, f"--model lstm_ctc --data {data / 'test'}"),
        "no_hybridize": (training, f"--model lstm_ctc --no-hybridize --set glyphs=1000 {BRIEF}"),
        **{
            solver: (training, f"--model mf --solver {solver}")
            for solver in ("gluon", "sgd", "bayes")
        },
        "predict": (reading, "lstm_ctc_print"),
        "predict with ONNX Runtime": (reading, str(scratch / "onnx")),
    }
    with all_cores_but_one_busy():
        return {
            name: in_turns(
                3,
                default=lambda run=run, flags=flags: run(flags),
                one=lambda run=run, flags=flags: run(f"{flags} --threads 1"),
            )
            for name, (run, flags) in cases.items()
        }


def against_old(scratch, flags, turns, test=None):
    """Samples/s of this release over the old one's. With `test`, also each run's CER on it."""
    errors = {"new": [], "old": []}

    def run(side, home):
        words = [
            *flags.split(),
            "--seed",
            len(errors[side]),
            "--out",
            scratch / side,
            "--overwrite",
        ]
        report = measure([sys.executable, f"{home}/train.py", *words, "--json"]).out
        scores = ocrzoo("evaluate", scratch / side, "--data", test).out if test else {}
        errors[side].append(scores.get("cer"))
        return report["samples_per_second"]

    sides = {"new": lambda: run("new", HERE.parent), "old": lambda: run("old", os.environ["OLD"])}
    return in_turns(turns, **sides) | ({"cer": errors} if test else {})


def captchas(scratch, data):
    ocrzoo("generate", "--out", scratch / "test", "--count", 4000, "--seed", 99)
    return against_old(scratch, f"--model lstm_ctc --max-seconds 12 {BRIEF}", 8, scratch / "test")


def lines(scratch, data):
    flags = f"--model lstm_ctc --data {data / 'train'} --max-seconds 50"
    return against_old(scratch, flags, 2, data / "test")


def ratings(scratch, data):
    flags = f"{RATINGS} --batch-size 1024 --steps 1000 --val-every 1000000"
    return against_old(scratch, flags, 7)


if __name__ == "__main__":
    parts = [busy, captchas, lines, ratings]
    main("cores", __doc__, parts, "a folder with the train/ and test/ of labelled lines")
