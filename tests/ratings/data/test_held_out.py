"""Held-out ratings reach no model, count or baseline."""

import json

import numpy as np
import pytest

import ocrzoo
from tests.helpers import quick


def random_ratings(path, values, users=600, items=300, each=12):
    rng = np.random.default_rng(0)
    pairs = [(user, item) for user in range(users) for item in rng.permutation(items)[:each]]
    path.write_text("".join(f"{user},{item},{values(rng)}\n" for user, item in pairs))
    return path


def test_on_random_ratings_no_list_beats_the_baseline(tmp_path):
    data = random_ratings(tmp_path / "r.csv", lambda rng: rng.integers(1, 6), each=30)
    report = ocrzoo.train("mf", data=data, val_size=5000, steps=20, out=tmp_path / "m")
    metrics, model = report["metrics"], ocrzoo.load(tmp_path / "m")
    assert metrics["ndcg"] == pytest.approx(metrics["baselines"]["popularity"]["ndcg"], rel=0.3)
    assert model.factorization.item_counts.sum() == 600 * 30 - 5000
    assert model.factorization.seen.sum() == 600 * 30


def test_ratings_in_both_files_are_not_scored(tmp_path, caplog):
    data = random_ratings(tmp_path / "r.csv", lambda rng: rng.integers(1, 6), users=30)
    shared = data.read_text().splitlines()[:5]
    (tmp_path / "v.csv").write_text("\n".join([*shared, "0,new,9", "1,new,3"]))
    report = ocrzoo.train("mf", data=data, val=tmp_path / "v.csv", steps=2, out=tmp_path / "m")
    assert report["metrics"]["samples"] == 2
    assert "5 ratings of `val` are also in `data`" in caplog.text
    assert ocrzoo.load(tmp_path / "m").factorization.high == 5


def test_tuning_stores_a_held_out_error(tmp_path):
    ocrzoo.train(**quick("mf", solver="sgd", tune=True), out=tmp_path)
    trials = json.loads((tmp_path / "tuning.json").read_text())["trials"]
    stored = json.loads((tmp_path / "model.json").read_text())["rmse"]
    assert stored == pytest.approx(min(trial["rmse"] for trial in trials))


def test_tuning_and_the_last_fit_share_one_budget(tmp_path, monkeypatch):
    ticks = iter(np.arange(10**6) / 100)
    monkeypatch.setattr("time.perf_counter", lambda: float(next(ticks)))
    settings = quick("mf", solver="sgd", tune=True, steps=None, max_seconds=16)
    report = ocrzoo.train(**settings, out=tmp_path)
    assert len(json.loads((tmp_path / "tuning.json").read_text())["trials"]) > 2
    assert report["seconds"] + report["tuning_seconds"] == pytest.approx(16, abs=0.5)


@pytest.mark.parametrize("solver", ["gluon", "sgd", "bayes"])
def test_quantities_with_a_few_huge_ones_train(solver, tmp_path):
    data = random_ratings(tmp_path / "r.csv", lambda rng: int(min(8e4, rng.pareto(0.7) + 1)))
    report = ocrzoo.train("mf", data=data, solver=solver, epochs=30, threads=1, out=tmp_path / "m")
    assert report["finished"]
    assert np.isfinite(report["metrics"]["rmse"])


def test_a_device_is_said_to_be_unused(trained, tmp_path, cli):
    (tmp_path / "pairs.csv").write_text("1,2\n")
    status, _, err = cli("predict", trained("mf"), tmp_path / "pairs.csv", "--gpus", 0)
    assert (status, err) == (0, "warning: --gpus is not used: an mf model answers on the CPU\n")
