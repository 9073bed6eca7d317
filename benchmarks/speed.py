"""Training speed: beside PyTorch, time to 99%, and where a step's time goes (12 minutes)."""

import json
import statistics
import time

import numpy as np
from common import HERE, main, ocrzoo, peer, train
from matplotlib.figure import Figure

from ocrzoo.system.machine import usable_cores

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
    draw(curves)
    reached = {name: crossing(curve) for name, curve in curves.items()}
    return {"curves": curves, "seconds": reached, "ratio": reached["tuned"] / reached["general"]}


def crossing(curve):
    """Where a power law through the longer runs' errors reaches 1%."""
    seconds, accuracy = np.array([(p["seconds"], p["accuracy"]) for p in curve[1:]]).T
    slope, level = np.polyfit(np.log(seconds), np.log(1 - accuracy), 1)
    return float(np.exp((np.log(0.01) - level) / slope))


def draw(curves):
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        points = [(point["seconds"], 100 * point["accuracy"]) for point in curve]
        axes.plot(*zip(*points, strict=True), marker="o", label=f"{name} settings")
    axes.axhline(99, color="grey", linestyle=":")
    axes.set(xlabel="seconds of training", ylabel="% of genuine captchas read", xlim=0)
    axes.set(title="lstm_ctc on 3-4 digits: each point is a whole run")
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(HERE.parent / "docs/accuracy.png", dpi=100)


def where_the_time_goes(scratch):
    """The default step by operator, with the convolutions' rate against that of a large GEMM."""
    words = ["--model", "lstm_ctc", "--part", "model", "--set", "glyphs=300", "--repeats", 3]
    results = ocrzoo("bench", "ops", *words).out["results"]
    found = {one["name"].removeprefix("model/").split(" batch")[0]: one for one in results}
    operators = {name: statistics.median(one["seconds"]) for name, one in found.items()}
    # Each convolution's output is the input of a BatchNorm; its weights give the work for each.
    uses = zip(
        found["Convolution forward"]["shapes"], found["BatchNorm forward"]["shapes"], strict=True
    )
    flops = sum(2 * np.prod(out[0]) * np.prod(conv[1][1:]) for conv, out in uses)
    matrix, peak = np.ones((2048, 2048), np.float32), 0.0
    for _ in range(8):
        started = time.perf_counter()
        matrix @ matrix
        peak = max(peak, 2 * 2048**3 / (time.perf_counter() - started))
    return {
        "step_seconds": {
            "default": step_seconds(""),
            "one thread": step_seconds("", "--threads", 1),
            "one graph on all threads": step_seconds("--set replicas=0"),
            "imperative": step_seconds("", "--no-hybridize"),
            "adamw": step_seconds("--optimizer adamw", "--batch-size", 128),
        },
        "operator_seconds": dict(sorted(operators.items(), key=lambda pair: -pair[1])),
        "cores": usable_cores(),
        "gemm_gflops": peak / 1e9,
        "convolution_forward_gflops": flops / operators["Convolution forward"] / 1e9,
        "convolution_backward_gflops": 2 * flops / operators["Convolution backward"] / 1e9,
    }


if __name__ == "__main__":
    main("speed", __doc__, [where_the_time_goes, pytorch, time_to_99])
