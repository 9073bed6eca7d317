"""How well `bench --against` tells a slowdown from noise, and two real uses of it (25 minutes).

older_mxnet needs `make .venv-old`. Everything runs on one thread, so it can share a machine.
"""

import json
import shutil
import subprocess
import sys
import time
from collections import Counter

from common import HERE, main

OLD = HERE.parent / ".venv-old/bin/python"
INFER = "infer --model lstm_ctc_digits --part mxnet --batch-size 32 --threads 1"
# Appended to the model's file: every call then takes 4% longer, whatever the machine.
SLOWDOWN = """
    def __call__(self, images):
        import time

        started = time.perf_counter()
        out = super().__call__(images)
        out.wait_to_read()
        end = started + 1.04 * (time.perf_counter() - started)
        while time.perf_counter() < end:
            pass
        return out
"""


def bench(flags, *more):
    return [sys.executable, "-m", "ocrzoo", "bench", *flags.split(), *map(str, more)]


def copy_of_ocrzoo(folder):
    shutil.copytree(HERE.parent / "ocrzoo", folder / "ocrzoo")
    return folder


def plant(folder):
    with (folder / "ocrzoo/models/lstm_ctc.py").open("a") as file:
        file.write(SLOWDOWN)


def compared(command):
    started = time.perf_counter()
    done = subprocess.run([*command, "--json"], capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return json.loads(done.stdout), time.perf_counter() - started


def twenty_times(old, new):
    runs = []
    for _ in range(20):
        sides = "--against", f"PYTHONPATH={old}", "--with", f"PYTHONPATH={new}"
        content, seconds = compared(bench(INFER, *sides))
        (result,) = content["comparison"]["results"]
        runs.append({"verdict": result["verdict"], "change": result["change"], "seconds": seconds})
        print(runs[-1], file=sys.stderr)
    return {"verdicts": Counter(run["verdict"] for run in runs), "runs": runs}


def equal_sides(scratch):
    return twenty_times(copy_of_ocrzoo(scratch / "a"), copy_of_ocrzoo(scratch / "b"))


def planted(scratch):
    plant(copy_of_ocrzoo(scratch / "b"))
    return twenty_times(copy_of_ocrzoo(scratch / "a"), scratch / "b")


def bisect(scratch):
    """Eight commits, of which the fifth is the slow one."""
    good, repository = copy_of_ocrzoo(scratch / "good"), copy_of_ocrzoo(scratch / "repository")

    def git(*words):
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        done = subprocess.run(["git", *identity, *words], cwd=repository, capture_output=True)
        return done.stdout.decode().strip()

    git("init")
    (repository / ".gitignore").write_text("__pycache__\n")
    for number in range(9):
        if number == 5:
            plant(repository)
        git("add", ".")
        git("commit", "--allow-empty", "-m", f"commit {number}")
    git("bisect", "start", "HEAD", "HEAD~8")
    started, sides = time.perf_counter(), ("--against", f"PYTHONPATH={good}")
    command = bench(f"{INFER} --skip-inconclusive --with PYTHONPATH=.", *sides)
    git("bisect", "run", *command)
    found = git("log", "-1", "--format=%s", "refs/bisect/bad")
    return {"planted": "commit 5", "found": found, "seconds": time.perf_counter() - started}


def older_mxnet(scratch):
    results = {}
    for flags in ("train --part compute --set glyphs=500", "ops --part suite"):
        command = bench(f"{flags} --model lstm_ctc --threads 1 --max-seconds 60", "--against", OLD)
        comparison = compared(command)[0]["comparison"]
        results[flags.split()[0]] = {
            key: comparison[key] for key in ("verdict", "differences", "results")
        }
    return results


if __name__ == "__main__":
    main("regressions", __doc__, [planted, equal_sides, bisect, older_mxnet])
