"""On an NVIDIA card: first whether it agrees with MXNet on the CPU, then how fast it trains.

It needs no data. OCRZOO_DEVICES names other devices than gpu:0, as in gpu:0,gpu:1. With cpu:0 it
measures PyTorch's kernels on the CPU, into results/torch_cpu.json.
"""

import os
import sys
from collections import Counter
from functools import partial

import numpy as np
from common import HERE, main, pick, train

import ocrzoo
from ocrzoo import mx
from ocrzoo.backend.devices import choose_contexts
from ocrzoo.backend.mxnet.graph import trace
from ocrzoo.backend.mxnet.inference import load_graph
from ocrzoo.backend.mxnet.weights import draw_weights, get_weights, set_weights
from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.pages.training.targets import detector_loss
from ocrzoo.ratings.solvers.problem import with_constants
from ocrzoo.ratings.training.task import make_task
from ocrzoo.text.training.corpora.opening import open_corpus
from ocrzoo.text.training.losses import ctc_loss, position_loss
from ocrzoo.text.training.task import TextTask
from ocrzoo.training.hardware import Hardware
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


def operations(scratch):
    """The tensor operations in a step of the default lstm_ctc, on the CPU and without views."""
    from torch.utils._python_dispatch import TorchDispatchMode

    counts = Counter()

    class Counting(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            counts[operator.overloadpacket.__name__] += not operator.is_view
            return operator(*args, **kwargs or {})

    request = make_request({"model": "lstm_ctc", "threads": 1, "check_devices": False})
    task = TextTask(request, [TorchContext("cpu")])
    learner, batch = task.learner(), task.source.make(0)
    learner.step(batch, 1.0)
    with Counting():
        learner.step(batch, 1.0)
    return {"in_a_step": counts.total(), "by_name": dict(+counts)}


def two_cards(scratch):
    """The default batch and steps for one card and for two, both trained on the devices at hand."""
    results = {}
    for cards in (1, 2):
        settings = open_corpus(make_request({"model": "lstm_ctc"}), [], Hardware(cards, 16))[0]
        budget = f"--batch-size {settings.batch_size} --steps {settings.steps}"
        flags = f"--model lstm_ctc {FLAGS if ON_GPU else ''} {budget} --set test_size=10000"
        scores = pick(train(scratch, flags).out["metrics"], "accuracy", "samples")
        results[f"for {cards}"] = {**pick(settings.stored, "batch_size", "steps"), **scores}
    return results


def captchas(scratch):
    """The default run, which is scored on genuine captchas."""
    report = train(scratch, f"--model lstm_ctc {FLAGS}").out
    scores = pick(report["metrics"], "accuracy", "samples")
    return {**pick(report, *SPEED, "seconds", "devices"), **scores}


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
        [agreement, operations, captchas, ratings, two_cards],
    )
