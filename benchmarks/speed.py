"""Training speed: a step beside PyTorch, and the time to 99% (12 minutes)."""

import json
import statistics

import numpy as np
from common import main, ocrzoo, peer, train

# The defaults for everything but short captchas of digits, which are tuned further.
GENERAL = (
    "--set stem=2 --set widths=16,32,48,64 --set hidden=32 --set hard=0 --set decay=0.7 "
    "--lr 0.006 --momentum 0.9 --wd 0.05 --set batch_size=64"
)
NETS = {
    "tuned": ("", {"stem": 4, "widths": [32, 32, 48], "hidden": 24}),
    "general": (GENERAL, {"stem": 2, "widths": [16, 32, 48, 64], "hidden": 32}),
}
STEPS = {"tuned": (60, 120, 180, 270, 420), "general": (100, 200, 300, 450, 700)}
# PyTorch allocates in every step, so malloc is told to keep what it frees.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "1000000000", "MALLOC_TRIM_THRESHOLD_": "1000000000"}


def set_only(flags):
    """bench takes the settings of train through --set."""
    words = flags.split()
    pairs = zip(words[::2], words[1::2], strict=True)
    return [
        w for f, value in pairs for w in ("--set", value if f == "--set" else f"{f[2:]}={value}")
    ]


def step_seconds(flags, *more):
    words = ["bench", "train", "--model", "lstm_ctc", "--part", "compute", "--set", "glyphs=300"]
    out = ocrzoo(*words, *set_only(flags), "--repeats", 1, "--seconds", 2, *more).out
    return out["results"][0]["seconds"][0]


def pytorch(scratch):
    """One step at batch 64 with AdamW. The sides take turns; PyTorch gets its best settings."""
    results = {}
    for name, (flags, net) in NETS.items():
        tried = peer("torch_step", json.dumps(net), "all", env=KEEP_MEMORY)
        best, ours, theirs = min(tried, key=tried.get), [], []
        for _ in range(7):
            ours.append(step_seconds(flags, "--set", "optimizer=adamw", "--batch-size", 64))
            theirs.append(peer("torch_step", json.dumps(net), best, env=KEEP_MEMORY)[best])
        ratio = statistics.median(theirs) / statistics.median(ours)
        results[name] = {"ocrzoo": ours, "torch": theirs, "tried": tried, "ratio": ratio}
    return results


def time_to_99(scratch):
    """Whole runs of several lengths, two seeds each, scored on 4,000 genuine captchas."""
    ocrzoo("generate", "--out", scratch / "test", "--count", 4000, "--seed", 99)
    bare = "--model lstm_ctc --set val_size=8 --set test_size=8 --val-every 100000"
    curves = {name: [] for name in NETS}
    for place, counts in enumerate(zip(*STEPS.values(), strict=True)):
        for (name, (flags, _)), steps in zip(NETS.items(), counts, strict=True):
            points = []
            for seed in (1, 2) if place >= 2 else (1,):
                run = train(scratch / "model", f"{bare} {flags} --steps {steps} --seed {seed}").out
                scored = ocrzoo("evaluate", scratch / "model", "--data", scratch / "test").out
                points.append((run["seconds"] - run["validation_seconds"], scored["accuracy"]))
            seconds, accuracy = np.mean(points, axis=0)
            curves[name].append({"steps": steps, "seconds": seconds, "accuracy": accuracy})
    reached = {name: crossing(curve) for name, curve in curves.items()}
    return {"curves": curves, "seconds": reached, "ratio": reached["tuned"] / reached["general"]}


def crossing(curve):
    """Where a power law through the longer runs' errors reaches 1%."""
    seconds, accuracy = np.array([(p["seconds"], p["accuracy"]) for p in curve[1:]]).T
    slope, level = np.polyfit(np.log(seconds), np.log(1 - accuracy), 1)
    return float(np.exp((np.log(0.01) - level) / slope))


if __name__ == "__main__":
    main("speed", __doc__, [pytorch, time_to_99])
