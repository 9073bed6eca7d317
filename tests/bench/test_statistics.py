"""Verdicts on seeded synthetic timings. Nothing here reads a clock."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from ocrzoo.bench import runner
from ocrzoo.bench.comparison import compare
from ocrzoo.bench.job import Job
from ocrzoo.bench.results import Measurement
from ocrzoo.bench.statistics import Change, trimmed_mean, unpaired_change


def timings(rng, factor=1.0, results=1, repeats=10, noise=0.01, drift=0.0):
    level = factor * math.exp(rng.normal(0, drift))
    rows = level * np.exp(rng.normal(0, noise, (results, repeats)))
    return {"results": [{"name": f"r{n}", "seconds": list(row)} for n, row in enumerate(rows)]}


def verdicts(factor, trials=300, **noise):
    rng = np.random.default_rng(0)
    pairs = ((timings(rng, **noise), timings(rng, factor, **noise)) for _ in range(trials))
    return Counter(compare(*pair)["verdict"] for pair in pairs)


def test_without_drift_the_interval_is_welchs():
    old, new = [1.0, 1.1, 0.9, 1.05], [1.2, 1.25, 1.1, 1.3, 1.22]
    ends = np.log1p(unpaired_change(old, new, 0.05, drift=0)[1:])
    tests = [stats.ttest_ind(np.log(new) - end, np.log(old), equal_var=False) for end in ends]
    assert [test.pvalue for test in tests] == pytest.approx([0.05, 0.05])
    assert ends[0] < ends[1]


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        (Change(0.04, 0.01, 0.07), "slower"),
        (Change(-0.04, -0.07, -0.01), "faster"),
        (Change(0.02, 0.015, 0.025), "same"),
        (Change(0.02, 0.005, 0.035), "inconclusive"),
        (Change(0.2, -0.01, 0.4), "inconclusive"),
        (Change(0.5), "inconclusive"),
    ],
)
def test_the_verdicts(change, verdict):
    assert change.verdict(0.03) == verdict


@pytest.mark.parametrize("results", [1, 40])
def test_noise_and_drift_seldom_raise_an_alarm_however_many_results(results):
    assert verdicts(1.0, results=results, noise=0.06, drift=0.005)["slower"] <= 15


def test_clear_cases_get_clear_verdicts():
    assert verdicts(1.05, trials=50) == {"slower": 50}
    assert verdicts(0.9, trials=50) == {"faster": 50}
    assert verdicts(1.0, trials=50, noise=0.005) == {"same": 50}


def test_a_machine_that_itself_got_slower_is_not_taken_for_a_regression():
    rng = np.random.default_rng(0)
    old, new = timings(rng), timings(rng, 1.08)
    assert compare(old, new)["verdict"] == "slower"
    drifted = compare({**old, "reference": [1.0]}, {**new, "reference": [1.08]})
    assert drifted["verdict"] == "inconclusive"
    worse = {**timings(rng, 1.15), "reference": [1.08]}
    assert compare({**old, "reference": [1.0]}, worse)["verdict"] == "slower"


def saved(rng, factor, **environment):
    """A file from a machine whose speed drifts by a quarter, and which is often interrupted."""
    measurement, level = Measurement(Job("train", "mf"), environment), rng.normal(0, 0.25)
    for _ in range(5):
        measurement.begin_repeat()
        weather = level + rng.normal(0, 0.15) + np.cumsum(rng.normal(0, 0.04, 14))
        own, reference = weather + rng.normal(0, 0.05, (2, 14)) + (rng.random((2, 14)) < 0.05)
        own += 0.15 * weather + rng.normal(0, 0.04) + math.log(factor)
        for times in zip(np.exp(own), np.exp(reference), strict=True):
            one = dict(zip(("seconds", "reference"), times, strict=True))
            measurement.add({"step": {"part": "compute", **one}})
    return measurement.content()


def test_the_reference_takes_a_drifting_machine_out_of_saved_files():
    rng = np.random.default_rng(0)
    equal, slow = (
        Counter(compare(saved(rng, 1), saved(rng, factor))["verdict"] for _ in range(100))
        for factor in (1, 1.25)
    )
    assert equal["slower"] <= 5
    assert slow["slower"] >= 80


@pytest.mark.parametrize(
    ("old", "new"), [({"numpy": "1"}, {"numpy": "2"}), ({"devices": ["gpu:0"]},) * 2]
)
def test_a_reference_that_does_not_apply_corrects_nothing(old, new):
    rng = np.random.default_rng(0)
    found = compare(saved(rng, 1, **old), saved(rng, 1, **new))
    (result,) = found["results"]
    assert not found["corrected"]
    assert result["change"] == pytest.approx(result["new"] / result["old"] - 1)


@given(*[st.lists(st.floats(1e-6, 1e3), min_size=2, max_size=8)] * 2, st.floats(0.01, 100))
def test_swapping_the_sides_inverts_the_change_and_units_do_not_matter(old, new, unit):
    there, back = unpaired_change(old, new, 0.05), unpaired_change(new, old, 0.05)
    assert (1 + there.estimate) * (1 + back.estimate) == pytest.approx(1, rel=1e-5)
    assert there.low <= there.estimate <= there.high
    scaled = unpaired_change([unit * t for t in old], [unit * t for t in new], 0.05)
    assert scaled.estimate == pytest.approx(there.estimate, rel=1e-6, abs=1e-9)


def test_an_interruption_does_not_move_a_repeat():
    assert trimmed_mean([1.0] * 9 + [50.0]) == 1


def test_operators_are_ranked_by_the_time_they_added_and_trifles_raise_no_alarm():
    def side(**seconds):
        results = [{"name": f"model/{n}", "seconds": [s] * 3} for n, s in seconds.items()]
        return {"results": results, "environment": {"mxnet": str(len(seconds)), "cpu": "same"}}

    old, new = side(a=10, b=1, tiny=0.001), side(a=10.1, b=1.01, tiny=0.003, new=0.5)
    found = compare(old, new)
    assert [one["name"][6:] for one in found["operators"]] == ["new", "a", "b", "tiny"]
    assert (found["verdict"], found["only_new"]) == ("same", ["model/new"])
    assert found["differences"] == {"mxnet": ["3", "4"]}


@pytest.mark.parametrize("paired", [False, True])
def test_releases_with_different_default_batches_are_compared_by_samples_a_second(paired):
    def side(batch, seconds, **job):
        times = {f"compute batch={batch} devices=1": seconds, "suite/dot": 1.0}
        results = [
            {"name": name, "seconds": [own] * 5, "slices": [[own] * 3] * 5}
            for name, own in times.items()
        ]
        return {"results": results, "job": job}

    found = compare(side(64, 1.0), side(128, 2.5), paired=paired)
    assert [one["change"] for one in found["results"]] == pytest.approx([0.25, 0])
    assert found["differences"] == {"default batch size": [64, 128]}
    for asked in ({"batch_sizes": [64]}, {"settings": {"batch_size": "64"}}):
        found = compare(side(64, 1.0, **asked), side(128, 2.5), paired=paired)
        assert found["only_old"] == ["compute batch=64 devices=1"]


@pytest.fixture
def simulated(monkeypatch):
    """The real stopping rule, on a machine with drifting speed, odd processes and interruptions."""
    rng, clock = np.random.default_rng(0), [0.0]
    monkeypatch.setattr(runner.time, "monotonic", lambda: clock[0])

    def repeat(factors, measurements, seconds):
        clock[0] += 6
        weather = np.cumsum(rng.normal(0, 0.03, 12)) + rng.normal(0, 0.1)
        for factor, measurement in zip(factors, measurements, strict=True):
            measurement.begin_repeat()
            noise = rng.normal(0, 0.012) + rng.normal(0, 0.02, 12) + 0.5 * (rng.random(12) < 0.05)
            for value in factor * np.exp(weather + noise):
                measurement.add({"step": {"part": "compute", "seconds": value}})

    def run(factor, max_seconds=120):
        content = runner.measure_against(Job("train", "mf"), 1.0, factor, 1, 0.03, max_seconds)
        return content["comparison"]["verdict"], len(content["results"][0]["seconds"])

    monkeypatch.setattr(runner, "_repeat", repeat)
    return run


def test_taking_turns_finds_four_percent_and_seldom_cries_wolf(simulated):
    assert Counter(simulated(1.0)[0] for _ in range(100))["slower"] <= 2
    assert Counter(simulated(1.04)[0] for _ in range(100))["slower"] >= 90


def test_it_stops_when_the_answer_is_clear_or_the_time_is_up(simulated):
    assert simulated(1.5) == ("slower", runner.FIRST_LOOK)
    assert simulated(1.0, max_seconds=13) == ("inconclusive", 2)
