"""On an NVIDIA card: first whether it agrees with MXNet on the CPU, then how fast it trains.

It needs no data. OCRZOO_DEVICES names other devices than gpu:0, as in gpu:0,gpu:1. With cpu:0 it
measures PyTorch's kernels on the CPU, into results/torch_cpu.json.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from random import Random

import matplotlib
import numpy as np
from common import HERE, main, pick, train
from PIL import Image, ImageDraw, ImageFont

import ocrzoo
from ocrzoo import mx
from ocrzoo.backend.devices import choose_contexts
from ocrzoo.backend.mxnet.graph import trace
from ocrzoo.backend.mxnet.inference import load_graph
from ocrzoo.backend.mxnet.weights import draw_weights, get_weights, set_weights
from ocrzoo.pages.training.targets import detector_loss
from ocrzoo.ratings.solvers.problem import with_constants
from ocrzoo.ratings.training.task import make_task
from ocrzoo.text.training.losses import ctc_loss, position_loss
from ocrzoo.training.learners.agreement import comparable, difference
from ocrzoo.training.learners.choice import network_learner
from ocrzoo.training.request import make_request
from ocrzoo.user_models import import_models

DEVICES = os.environ.get("OCRZOO_DEVICES", "gpu:0")
ON_GPU = "gpu" in DEVICES
FLAGS = f"--backend torch --devices {DEVICES}"
NETWORKS = {
    "lstm_ctc": ("lstm_ctc", {}, ctc_loss),
    "lstm_ctc_print": ("lstm_ctc_print", {}, ctc_loss),
    "captcha_cnn": ("captcha_cnn", {}, position_loss),
    "line_detector": ("line_detector", {}, detector_loss),
    "tiny_ctc": ("tiny_ctc", {}, ctc_loss),
    "resnet18_v1": ("lstm_ctc", {"backbone": "resnet18_v1"}, ctc_loss),
}
FONT = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSerif.ttf")
WORDS = HERE.parent / "ocrzoo/text/synthetic/lines/invented_words/en.txt"
PAGES = 160
SPEED = "samples_per_second", "input_wait", "verdict"


def output_error(net, inputs, context):
    graph, expected = trace(net, inputs), net(*map(mx.nd.array, inputs.values())).asnumpy()
    return float(
        np.abs(load_graph(graph, context, 1)(inputs) - expected).max() / np.abs(expected).max()
    )


def network_errors(name, seed, contexts):
    (model, arguments, loss), rng = NETWORKS[name], np.random.default_rng(seed)
    is_detector = model == "line_detector"
    images = rng.integers(256, size=(8, 1, 64 if is_detector else 32, 160), dtype=np.uint8)
    truth = rng.random((8, 4, 32, 80)) if is_detector else rng.integers(10, size=(8, 10))

    def build():
        net = ocrzoo.get_model(model, **arguments)
        net.infer_shape(mx.nd.array(images))
        return net

    pretrained = model.endswith("_print")
    start = get_weights(ocrzoo.get_model(model, True)) if pretrained else draw_weights(build(), rng)
    set_weights(net := build(), start, [mx.cpu()])
    errors = {"outputs": output_error(net, {"data": images}, contexts[0])}
    for key, smooth in (("gradients", False), ("gradients_without_kinks", True)):
        make = partial(network_learner, build, start, comparable(loss, smooth))
        errors[key] = difference(make, start, (images, truth), contexts).gradient
    return errors


def table_errors(seed, contexts):
    task = make_task(make_request({"model": "mf", "seed": seed, "epoch_size": 20_000}), contexts)
    start, batch = task.learner().weights(), task.source.make(0)
    make = partial(task.solver.learner_on, task._problem, start, task.settings)
    gradients = difference(make, with_constants(start), batch, contexts).gradient
    net = ocrzoo.get_model("mf", **task.spec(start).arguments)
    set_weights(net, start, [mx.cpu()])
    outputs = output_error(net, {"user": batch[0], "item": batch[1]}, contexts[0])
    return {"outputs": outputs, "gradients": gradients, "gradients_without_kinks": gradients}


def agreement(scratch):
    """Relative errors for five seeds. That of the gradients is the largest of any array."""
    try:
        contexts = choose_contexts(devices=DEVICES.split(","), backend="torch")
    except ocrzoo.OcrzooError as error:
        sys.exit(f"error: {error}")
    import_models([str(HERE.parent / "examples/tiny_ctc.py")])
    measures = {name: partial(network_errors, name) for name in NETWORKS} | {"mf": table_errors}
    results = {}
    for name, measure in measures.items():
        runs = [measure(seed, contexts) for seed in range(5)]
        found = results[name] = {key: sorted(run[key] for run in runs) for key in runs[0]}
        if not (max(found["outputs"]) < 1e-4 and max(found["gradients_without_kinks"]) < 1e-3):
            sys.exit(f"{name} on {DEVICES} does not agree with MXNet on the CPU: {found}")
    return results


def captchas(scratch):
    """The default run, which is scored on genuine captchas."""
    report = train(scratch, f"--model lstm_ctc {FLAGS}").out
    scores = pick(report["metrics"], "accuracy", "samples")
    return {**pick(report, *SPEED, "seconds", "devices"), **scores}


def other_models(scratch):
    """Ten seconds of each, with its default batch and workers."""
    drawn = f"--font {FONT} --text {WORDS} --set test_size=10"
    runs = {
        "captcha_cnn": "--model captcha_cnn --set test_size=100",
        "lines": f"--model lstm_ctc --generator lines --charset a-zA-Z0-9 {drawn}",
        "line_detector": f"--model line_detector {drawn}",
    }
    reports = {
        name: train(scratch / name, f"{flags} {FLAGS} --max-seconds 10").out
        for name, flags in runs.items()
    }
    return {
        name: {**pick(report, *SPEED), **pick(report["settings"], "batch_size", "workers")}
        for name, report in reports.items()
    }


def reading(scratch):
    """`ocrzoo read` on pages of 50 lines, with start-up, and on the CPU for comparison."""
    rng, font = Random(0), ImageFont.truetype(FONT, 26)
    words, pages = WORDS.read_text(encoding="utf-8").split()[::2], scratch / "pages"
    pages.mkdir()
    for number in range(PAGES):
        text = "\n".join(" ".join(rng.choices(words, k=10)) for _ in range(50))
        ImageDraw.Draw(page := Image.new("L", (1654, 2339), 255)).text(
            (120, 150), text, 0, font, spacing=14
        )
        page.save(pages / f"{number:03}.png", compress_level=1)
    results, texts = {}, []
    for name, flags in (("device", "--devices " + DEVICES.split(",")[0]), ("cpu", "")):
        command = "read", pages, "--out", scratch / f"{name}.txt", *flags.split()
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "ocrzoo", *command], check=True, capture_output=True)
        results[f"pages_per_second_on_{name}"] = PAGES / (time.perf_counter() - started)
        texts.append((scratch / f"{name}.txt").read_text(encoding="utf-8").splitlines())
    return {**results, "lines_that_differ": len({*texts[0]} - {*texts[1]}) / len(texts[0])}


def ratings(scratch):
    """Generated ratings shaped like MovieLens 10M, at rank 128, and with ten times the users."""
    steps, results = 3000 if ON_GPU else 600, {}
    flags = f"--model mf {FLAGS} --factor-size 128 --steps {steps} --val-every {steps}"
    for users in (71_569, 715_690):
        shape = f"--set users={users} --set items=10677 --set epoch_size=10000000"
        results[f"{users} users"] = pick(train(scratch, f"{flags} {shape}").out, *SPEED)
    few, many = (one["samples_per_second"] for one in results.values())
    return {**results, "step_with_ten_times_the_users": few / many}


if __name__ == "__main__":
    main(
        "gpu" if ON_GPU else "torch_cpu",
        __doc__,
        [agreement, captchas, other_models, reading, ratings],
    )
