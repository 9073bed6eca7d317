"""Whole commands, in turns with an older checkout, and where their time goes (20 minutes).

Needs OLD=CHECKOUT. The older code runs in this environment.
"""

import json
import os
import statistics
import sys
import tempfile

from common import HERE, main, ocrzoo
from pages import SETS, scores, timed, truth_of

from ocrzoo import export_model
from ocrzoo.store.zoo import HOME


def in_turns(scratch, turns, *words, cold=False, sides=None):
    """Each side's seconds and outputs. The ratio is the median of those of the turns."""
    sides = sides or {"old": (os.environ["OLD"], ()), "new": (HERE.parent, ())}
    seconds, outputs = ({side: [] for side in sides} for _ in range(2))
    os.chdir(scratch)
    for turn in range(turns):
        for side, (checkout, more) in list(sides.items())[:: -1 if turn % 2 else 1]:
            env = {"PYTHONPATH": str(checkout)}
            env |= {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=scratch)} if cold else {}
            own = [str(word).format(side=side, turn=turn) for word in (*words, *more)]
            out, taken = timed(sys.executable, "-m", "ocrzoo", *own, "--json", env=env)
            seconds[side].append(taken)
            outputs[side].append(out)
    os.chdir(HERE)
    ratio = statistics.median(
        first / second for first, second in zip(*seconds.values(), strict=True)
    )
    return {"seconds": seconds, "ratio": ratio}, outputs


def training(scratch, turns, *words, cold=False):
    """Each turn has a seed of its own. Also gives the reports."""
    words = "train", *words, "--out", "{side}{turn}", "--overwrite", "--seed", "{turn}"
    if not cold:
        in_turns(scratch, 1, *words, "--max-seconds", 1)  # compiles the kernels
    found, outputs = in_turns(scratch, turns, *words, cold=cold)
    reports = {side: list(map(json.loads, own)) for side, own in outputs.items()}
    waits = [report["wait_seconds"] for report in reports["new"]]
    found["parts"] = {part: statistics.median(wait[part] for wait in waits) for part in waits[0]}
    return found, reports


def first_run(scratch, data):
    return training(scratch, 5, "--model", "lstm_ctc", "--steps", 20, cold=True)[0]


def default_run(scratch, data):
    """Each model is also scored on the same 10,000 genuine captchas."""
    found, reports = training(scratch, 3, "--model", "lstm_ctc")
    ocrzoo("generate", "--out", scratch / "test", "--count", 10_000, "--seed", 99)
    for side, own in reports.items():
        scored = (ocrzoo("evaluate", one["out"], "--data", scratch / "test").out for one in own)
        found[f"{side}_accuracy"] = [one["accuracy"] for one in scored]
        found[f"{side}_own_accuracy"] = [one["metrics"]["accuracy"] for one in own]
        found[f"{side}_images_per_second"] = [one["samples_per_second"] for one in own]
    return found


def lists(scratch, data):
    found, reports = training(scratch, 3, "--model", "mf", "--data", data / "citeulike/train.csv")
    for side, own in reports.items():
        scored = (ocrzoo("evaluate", r["out"], "--data", data / "citeulike/test.csv") for r in own)
        found[f"{side}_ndcg"] = [one.out["ndcg"] for one in scored]
    return found


def predict(scratch, data):
    ocrzoo("generate", "--out", scratch / "images", "--count", 200)
    return in_turns(scratch, 7, "predict", "lstm_ctc_digits", "images")[0]


def read(scratch, data):
    paths = [path for name in SETS for path in truth_of(data / "pages" / name / "test")]
    return {"pages": len(paths), **in_turns(scratch, 3, "read", "--threads", 1, *paths)[0]}


def int8(scratch, data):
    """The shipped graph of the reader of print, against an export in float32."""
    export_model(HOME / "lstm_ctc_print", scratch / "float", "onnx")
    exact = "--model", "float"
    sides, found = {"float": (HERE.parent, exact), "int8": (HERE.parent, ())}, {}
    for name in (*SETS, "archives"):
        truth = truth_of(data / "pages" / name / "test")
        found[name], outputs = in_turns(scratch, 1, "read", "--threads", 1, *truth, sides=sides)
        for side, (out,) in outputs.items():
            texts = [json.loads(line)["text"] for line in out.splitlines()]
            found[name][f"{side}_cer"] = scores(truth, texts, 0)["cer"]
        found[name]["characters"] = sum(map(len, truth.values()))
    return found


if __name__ == "__main__":
    parts = [first_run, default_run, lists, predict, read, int8]
    main("commands", __doc__, parts, "a folder with pages/ and citeulike/")
