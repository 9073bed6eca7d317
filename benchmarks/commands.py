"""Whole commands from start to end: the default training run, and `read` with int8 (10 minutes)."""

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
    """Each side's seconds and outputs. A side is a name and its further flags."""
    sides = sides or {"default": ()}
    seconds, outputs = ({side: [] for side in sides} for _ in range(2))
    os.chdir(scratch)
    for turn in range(turns):
        for side, more in list(sides.items())[:: -1 if turn % 2 else 1]:
            env = {"PYTHONPATH": str(HERE.parent)}
            env |= {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=scratch)} if cold else {}
            own = [str(word).format(turn=turn) for word in (*words, *more)]
            out, taken = timed(sys.executable, "-m", "ocrzoo", *own, "--json", env=env)
            seconds[side].append(taken)
            outputs[side].append(out)
    os.chdir(HERE)
    return {"seconds": seconds}, outputs


def training(scratch, turns, *words, cold=False):
    """Each turn has a seed of its own. Also gives the reports."""
    words = "train", *words, "--out", "run{turn}", "--overwrite", "--seed", "{turn}"
    if not cold:
        in_turns(scratch, 1, *words, "--max-seconds", 1)  # compiles the kernels
    found, outputs = in_turns(scratch, turns, *words, cold=cold)
    reports = list(map(json.loads, outputs["default"]))
    waits = [report["wait_seconds"] for report in reports]
    found["parts"] = {part: statistics.median(wait[part] for wait in waits) for part in waits[0]}
    return found, reports


def first_run(scratch, data):
    return training(scratch, 5, "--model", "lstm_ctc", "--steps", 20, cold=True)[0]


def default_run(scratch, data):
    """Each model is also scored on the same 10,000 genuine captchas."""
    found, reports = training(scratch, 3, "--model", "lstm_ctc")
    ocrzoo("generate", "--out", scratch / "test", "--count", 10_000, "--seed", 99)
    scored = (ocrzoo("evaluate", one["out"], "--data", scratch / "test").out for one in reports)
    return {**found, "accuracy": [one["accuracy"] for one in scored]}


def int8(scratch, data):
    """The shipped graph of the reader of print, against an export in float32."""
    export_model(HOME / "lstm_ctc_print", scratch / "float", "onnx")
    sides, found = {"float": ("--model", "float"), "int8": ("--model", "lstm_ctc_print")}, {}
    for name in (*SETS, "archives"):
        truth = truth_of(data / "pages" / name / "test")
        found[name], outputs = in_turns(scratch, 1, "read", "--threads", 1, *truth, sides=sides)
        for side, (out,) in outputs.items():
            texts = [json.loads(line)["text"] for line in out.splitlines()]
            found[name][f"{side}_cer"] = scores(truth, texts, 0)["cer"]
        seconds = found[name]["seconds"]
        found[name]["ratio"] = seconds["float"][0] / seconds["int8"][0]
        found[name]["characters"] = sum(map(len, truth.values()))
    return found


if __name__ == "__main__":
    main("commands", __doc__, [first_run, default_run, int8], "a folder with pages/")
