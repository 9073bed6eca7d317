"""The loop, driven by a task that needs no network and a clock that the task moves."""

import itertools
import json
import math
import os
import time
from contextlib import closing
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocrzoo
from ocrzoo.backend import numba_kernels
from ocrzoo.errors import TrainingError
from ocrzoo.settings import Settings
from ocrzoo.training import loop as loop_module
from ocrzoo.training.feeding import prefetch
from ocrzoo.training.loop import Budget, Loop, RunRecord
from ocrzoo.training.output.report import (
    busy_verdict,
    make_report,
    note_the_wait,
    verdict,
    without_given_settings,
)
from ocrzoo.training.request import make_request
from ocrzoo.training.task import Source, Task
from tests.helpers import flags, quick

PLAIN = {"workers": 0, "threads": 1, "warmup": 0, "decay": 0}


class Counter(Task):
    """A task and its learner: a batch takes 3 seconds, a step 1 and a validation 10."""

    unit, epoch_steps = "things", 7
    learner = describe = score = None  # the loop calls none of them

    def __init__(self, monkeypatch, error=lambda step: -step, loss=lambda step: 1.0, **settings):
        self.settings, self.error, self.loss = Settings(**PLAIN | settings), error, loss
        self.source, self.now, self.seen, self.rates = Source(self.batch), 0.0, [], []
        monkeypatch.setattr(loop_module, "working_clock", self.perf_counter)
        self.loop = Loop(self, self, RunRecord(), {})

    def perf_counter(self):
        return self.now

    def batch(self, number):
        self.now += 3
        return (np.full(8, number),)

    def step(self, batch, rate):
        self.now += 1 if self.seen else 100  # the first step builds the graph
        self.seen.append(batch[0][0])
        self.rates.append(rate)
        loss = self.loss(len(self.seen))
        return lambda: loss

    def wait(self):
        pass

    def weights(self):
        return {"step": np.array(len(self.seen))}

    def validate(self, weights):
        self.now += 10
        return {"error": float(self.error(weights["step"]))}

    def run(self):
        assert self.loop.run(lambda: None, lambda: False)
        return self.loop.record


def test_compiling_uses_up_no_budget_and_is_named(monkeypatch, tmp_path):
    """The first step seems to compile for an hour."""
    clock, late, rate = time.perf_counter, [0.0], Budget.lr_scale

    def compiling(budget, step, seconds):
        if step == 0:
            with numba.core.event.trigger_event("numba:compile"):
                late[0] += 3600
        return rate(budget, step, seconds)

    monkeypatch.setattr(
        numba_kernels, "time", SimpleNamespace(perf_counter=lambda: clock() + late[0])
    )
    monkeypatch.setattr(Budget, "lr_scale", compiling)
    report = ocrzoo.train(**quick("mf"), max_seconds=600, out=tmp_path)
    assert (report["steps"], report["compile_seconds"] // 3600) == (12, 1)
    assert report["verdict"].startswith("Compiling kernels took 36")


@pytest.mark.parametrize(
    ("given", "advice"),
    [
        ({}, "more cores (`threads`) or a GPU (`gpus=0`)"),
        ({"gpus": 0}, "more cores (`threads`) or a GPU"),
        ({"threads": 2, "gpus": 0}, "more cores or a GPU"),
    ],
)
def test_the_advice_names_no_flag_that_was_given(given, advice, monkeypatch):
    sentence = verdict(Counter(monkeypatch), 0.0, ["cpu:0"])
    found = without_given_settings(sentence, make_request({"model": "lstm_ctc", **given}))
    assert found == f"Compute is the bottleneck: {advice} would help."


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_mxnet_is_advised_only_for_a_precision_that_it_has(precision, monkeypatch):
    sentence = verdict(Counter(monkeypatch, precision=precision), 0.0, ["cpu:0"], "torch")
    assert ("MXNet" in sentence, "a GPU" in sentence) == (precision == "float32", True)


@pytest.mark.parametrize(
    ("seconds", "limit", "words"),
    [(0.02, "compute", "Training was too short"), (20.0, "input", "Input is the bottleneck")],
)
def test_a_fit_of_a_moment_does_not_blame_its_input(seconds, limit, words, monkeypatch):
    task = Counter(monkeypatch)
    record = RunRecord(step=3, seconds=seconds, timed_seconds=seconds, input_seconds=seconds / 2)
    report = make_report(task, record, task.settings, ["cpu:0"], "mxnet", 0, finished=True)
    assert (report["bottleneck"], report["verdict"].startswith(words)) == (limit, True)


def test_throughput_leaves_out_warm_up_and_validation(monkeypatch):
    task = Counter(monkeypatch, steps=40)
    record = task.run()
    assert task.seen == list(range(40))
    assert (record.samples_per_second, record.input_wait) == (2, 0.75)
    assert (record.samples, record.validation_seconds, record.seconds) == (320, 100, 359)
    assert "Input is the bottleneck: more data-loading workers" in verdict(task, 0.75, ["cpu:0"])
    assert "Compute is the bottleneck" in verdict(task, 0.02, ["cpu:0"])


@pytest.mark.parametrize(
    ("budget", "steps"),
    [
        ({"epochs": 3}, 21),
        ({"epochs": 3, "steps": 5}, 5),
        ({"max_seconds": 299, "val_every": 10}, 40),
    ],
)
def test_the_first_budget_reached_ends_the_run(monkeypatch, budget, steps):
    assert Counter(monkeypatch, **budget).run().step == steps


@pytest.mark.parametrize(
    ("budget", "count"),
    [
        ({"max_seconds": 400}, 5),
        ({"max_seconds": 4000}, 10),
        ({"max_seconds": 4000, "steps": 40}, 10),
        ({"max_seconds": 400, "val_every": 5}, 11),
    ],
)
def test_validation_takes_little_of_a_budget_in_seconds(monkeypatch, budget, count):
    record = Counter(monkeypatch, **budget).run()
    assert record.validations[-1]["step"] == record.step
    assert len(record.validations) == count


def test_the_best_weights_are_kept_and_of_equals_the_later(monkeypatch):
    task = Counter(monkeypatch, error=lambda step: abs(step - 25), steps=55, val_every=10)
    assert [point["step"] for point in task.run().validations] == [10, 20, 30, 40, 50, 55]
    assert task.loop.best["step"] == task.loop.record.best_step == 30


def test_dummy_iter_repeats_one_batch(monkeypatch):
    task = Counter(monkeypatch, steps=9, dummy_iter=True)
    assert task.run().input_wait == 0
    assert task.seen == [0] * 9


@pytest.mark.parametrize("step", [3, 9])
def test_a_loss_that_is_not_finite_stops_the_run(monkeypatch, step):
    with pytest.raises(TrainingError, match=f"nan at step {step}: lower `lr`"):
        Counter(monkeypatch, loss=lambda n: math.nan if n == step else 1.0, steps=9).run()


@given(st.integers(100, 3000), st.booleans())
def test_the_rate_rises_and_falls_within_any_budget(steps, by_seconds):
    budget = Budget(*((math.inf, steps) if by_seconds else (steps, math.inf)), 0.03, 0.7)
    rates = np.array([budget.lr_scale(step, step) for step in range(steps)])
    peak = rates.argmax()
    assert 0 < rates[0] < 0.2
    assert rates[peak] == 1
    assert 0 < rates[-1] < 0.02
    assert (np.diff(rates[:peak]) >= 0).all()
    assert (np.diff(rates[peak:]) <= 0).all()


@pytest.mark.parametrize(("workers", "processes"), [(0, False), (3, False), (2, True)])
def test_batches_come_in_order_from_any_workers(workers, processes):
    with closing(prefetch(Source(abs, processes), 5, workers)) as batches:
        assert list(itertools.islice(batches, 20)) == list(range(5, 25))


def test_a_workers_death_is_an_error():
    with pytest.raises(TrainingError, match="worker died"):
        next(prefetch(Source(os._exit, holds_gil=True), 1, 1))


def test_the_report_counts_the_whole_wait(cli, tmp_path):
    started = time.perf_counter()
    _, out, _ = cli("train", *flags(quick("lstm_ctc")), "--out", tmp_path)
    whole, report = (
        time.perf_counter() - started,
        json.loads((tmp_path / "report.json").read_text()),
    )
    parts = report["wait_seconds"]
    assert report["seconds"] <= parts["training"] < sum(parts.values()) <= whole
    assert min(parts[name] for name in ("setting_up", "finishing", "scoring", "drawing")) > 0
    assert f"in all      {sum(parts.values()):.1f} s: " in out


@pytest.mark.parametrize(("training", "is_named"), [(4.0, True), (40.0, False)])
def test_the_verdict_names_a_part_that_took_longer_than_training(training, is_named):
    report = {"seconds": training, "verdict": "Compute is the bottleneck."}
    note_the_wait(report, {"compiling": 0.0, "searching": 20.0, "training": training})
    assert ("the search for settings" in report["verdict"]) == is_named


@pytest.mark.parametrize(
    ("settings", "taken", "words"),
    [
        ({"threads": 4}, 3, "other programs used 3.0 of its cores."),
        ({"threads": 4, "replicas": 0}, 3, "other programs used 3.0 of its cores; stop them, or"),
        ({"threads": 4}, 0.2, None),
        ({"threads": 1}, 3, None),
    ],
)
def test_the_verdict_names_a_busy_machine(settings, taken, words, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))
    found = busy_verdict(Counter(monkeypatch, **settings), 0.0, ["cpu:0"], taken)
    assert words in found if words else found is None
