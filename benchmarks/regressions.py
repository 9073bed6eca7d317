"""How well `bench --against` and `compare` tell a slowdown from noise, and two uses (50 minutes).

older_mxnet needs `make .venv-old`. All but saved_files run on one thread, and can share a machine.
"""

import itertools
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


# Appended to the file of the replicas, likewise: every training step then takes 25% longer.
SLOW_STEP = """
def _slow_step(self, *arguments, step=ReplicaLearner.step):
    import time

    started = time.perf_counter()
    loss = step(self, *arguments)
    end = started + 1.25 * (time.perf_counter() - started)
    while time.perf_counter() < end:
        pass
    return loss

ReplicaLearner.step = _slow_step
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


def saved_files(scratch):
    """Seven files of each kind from the default flags, made in turns over twenty minutes."""
    plain, slow = copy_of_ocrzoo(scratch / "plain"), copy_of_ocrzoo(scratch / "slow")
    with (slow / "ocrzoo/training/learners/replicas.py").open("a") as file:
        file.write(SLOW_STEP)
    files = [scratch / f"{number}.json" for number in range(14)]
    for path, folder in zip(files, [plain, slow] * 7, strict=True):
        subprocess.run(bench("train --model lstm_ctc --out", path), cwd=folder, check=True)
    return saved_verdicts(files[::2], files[1::2])


def saved_verdicts(equal, slower):
    def verdicts(pairs):
        found = [compared([sys.executable, "-m", "ocrzoo", "compare", *pair])[0] for pair in pairs]
        changes = [[one["change"] for one in own["results"]] for own in found]
        return {"verdicts": Counter(own["verdict"] for own in found), "changes": changes}

    far_apart = [(a, b) for a, b in itertools.product(range(7), repeat=2) if abs(a - b) >= 3]
    return {
        "planted": verdicts((equal[a], slower[b]) for a, b in far_apart),
        "equal": verdicts(itertools.combinations(equal, 2)),
    }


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
    main("regressions", __doc__, [planted, equal_sides, saved_files, bisect, older_mxnet])
