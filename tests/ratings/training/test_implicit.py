import json
import signal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocrzoo
from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.data.arrays import Ids, Ratings
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.solvers.choice import SOLVERS
from ocrzoo.ratings.solvers.least_squares import PairOrder, iterate
from ocrzoo.ratings.solvers.negatives import NegativesGradient
from ocrzoo.ratings.solvers.problem import start_factors
from ocrzoo.ratings.training.search import first_guess
from ocrzoo.ratings.training.task import make_task
from ocrzoo.ratings.weighting import Weighting, weigh
from ocrzoo.system.parallel import Threads
from ocrzoo.training.request import make_request
from ocrzoo.training.signals import Interrupted
from tests.helpers import assert_same_weights, interrupt, run_command, weights
from tests.ratings.clicks import clicks, right_topic, topics, write

WEIGHTING = Weighting(3, 0.2, 3, 0.5, 1, 2)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write(tmp_path_factory.mktemp("clicks") / "clicks.csv", clicks())


@pytest.fixture(scope="module")
def folder(data):
    ocrzoo.train("mf", data=data, out=data.with_name("model"))
    return data.with_name("model")


def random_pairs(seed):
    rng, ids = np.random.default_rng(seed), Ids(list("abcdefghijkl"))
    rows = rng.integers(11, size=(2, 50), dtype=np.int32)  # the last ids have no pair
    return Ratings(ids, ids, *rows, rng.integers(1, 9, 50).astype("f4"), rng.random(50)).summed()


def dense(pairs, weighted):
    """The weight and the target of every pair."""
    return 1 + pairs.matrix(weighted.confidence).toarray(), pairs.matrix(weighted.targets).toarray()


@given(st.integers(0, 999))
def test_iterations_lower_the_stated_loss_until_the_normal_equations_hold(seed):
    weighted = weigh(pairs := random_pairs(seed), WEIGHTING)
    (weight, target), sides = dense(pairs, weighted), PairOrder(pairs).rows(weighted)
    users, items = tables = start_factors(pairs, 3, np.random.default_rng(seed))
    losses = [iterate(tables, sides, Threads(1)) for _ in range(30)]
    penalty = sum(
        own @ (table**2).sum(axis=1) for own, table in zip(weighted.penalties, tables, strict=True)
    )
    assert losses[-1] == pytest.approx(
        (weight * (users @ items.T - target) ** 2).sum() + penalty, rel=1e-3
    )
    assert (np.diff(losses) < 1e-4 * losses[0]).all()
    for item, own in enumerate(items):
        matrix = (users.T * weight[:, item]) @ users + weighted.penalties[1][item] * np.eye(3)
        np.testing.assert_allclose(
            own, np.linalg.solve(matrix, (weight * target)[:, item] @ users), atol=0.01
        )


def test_larger_and_later_counts_weigh_more():
    ids, rows = Ids(list("abc")), np.arange(3)
    pairs = Ratings(ids, ids, rows, rows, np.array([1, 9, 1], "f4"), np.array([0.0, 0, 1]))
    confidence = weigh(pairs, WEIGHTING).confidence
    assert confidence[0] < min(confidence[1:])
    assert confidence.mean() == pytest.approx(WEIGHTING.confidence)


def test_sampled_negatives_give_the_whole_gradient_on_average():
    rng, weighted = np.random.default_rng(0), weigh(pairs := random_pairs(1), WEIGHTING)
    (weight, target), tables = dense(pairs, weighted), rng.normal(size=(2, 12, 3))
    rows, counts = (pairs.users, pairs.items), [np.maximum(own, 1) for own in pairs.counts()]
    shares = [np.stack([p / n, 1 / n], 1) for p, n in zip(weighted.penalties, counts, strict=True)]
    block, total = NegativesGradient(len(pairs), 1.0), np.zeros_like(tables)
    for _ in range(300):
        batch = np.append(rng.integers(len(pairs), size=600), 0)  # the last only fills it
        own = [own[batch] for own in rows]
        inputs = [
            tables[0][own[0]],
            tables[1][own[1]],
            np.arange(601) < 600,
            weighted.confidence[batch],
        ]
        inputs += weighted.targets[batch], shares[0][own[0]], shares[1][own[1]]
        for side, gradient in enumerate(block(*map(nd.array, inputs))[1:]):
            np.add.at(total[side], own[side], gradient.asnumpy() * len(pairs) / 600 / 300)
    errors = (
        weight * (tables[0] @ tables[1].T - target) * np.outer(*(own > 0 for own in pairs.counts()))
    )
    for side, pull in enumerate((errors @ tables[1], errors.T @ tables[0])):
        expected = (
            2
            * (pull + weighted.penalties[side][:, None] * tables[side])
            * (pairs.counts()[side] > 0)[:, None]
        )
        assert np.linalg.norm(total[side] - expected) < 0.03 * np.linalg.norm(expected)


def test_a_step_of_gluon_touches_only_the_rows_of_its_pairs(data):
    request = make_request({"model": "mf", "data": data, "batch_size": 7, "steps": 1})
    task = make_task(request, [mx.cpu(1), mx.cpu(2)])
    before, batch = (learner := task.learner()).weights(), task.source.make(0)
    learner.step(batch, 1.0)
    for name, rows in zip((USER, ITEM), batch, strict=False):
        assert set(np.flatnonzero((learner.weights()[name] != before[name]).any(axis=1))) == set(
            rows
        )


@pytest.mark.parametrize(
    ("flags", "solver"), [([], "als"), (["--devices", "cpu:0,cpu:1", "--epochs", 8], "gluon")]
)
def test_the_command_finds_the_planted_topics_with_its_defaults(flags, solver, data, tmp_path):
    done = run_command(
        "train", "--model", "mf", "--data", data, "--out", tmp_path, "--json", *flags
    )
    assert done.returncode == 0, done.stderr
    assert "warning" not in done.stderr
    report, model = json.loads(done.stdout), ocrzoo.load(tmp_path)
    assert (report["settings"]["solver"], report["settings"]["feedback"]) == (solver, "implicit")
    assert report["metrics"]["ndcg"] > 4 * report["metrics"]["baselines"]["popularity"]["ndcg"]
    assert right_topic(model) > 0.95
    assert (model.spec.data.samples, model.spec.data.held_out) == (len(clicks()), 0)


@pytest.mark.parametrize("solver", SOLVERS["implicit"])
def test_a_resumed_run_ends_with_the_same_weights(solver, data, tmp_path, monkeypatch):
    settings = {"model": "mf", "data": data, "solver": solver, "steps": 9, "threads": 2}
    whole = ocrzoo.train(**settings, out=tmp_path / "whole")
    assert interrupt(monkeypatch, settings, tmp_path / "parts")["steps"] == 7
    assert ocrzoo.train(resume=tmp_path / "parts", threads=1)["metrics"] == whole["metrics"]
    assert_same_weights(tmp_path / "whole", tmp_path / "parts")


def test_given_settings_stay_and_the_search_leaves_a_poor_start(data, tmp_path, monkeypatch):
    poor = lambda *given: first_guess(*given)._replace(wd=0.06)  # noqa: E731
    monkeypatch.setattr("ocrzoo.ratings.training.implicit.first_guess", poor)
    used = ocrzoo.train("mf", data=data, out=tmp_path, factor_size=40, confidence=2)["settings"]
    trials = json.loads((tmp_path / "tuning.json").read_text())["trials"]
    assert {(one["factor_size"], one["confidence"]) for one in trials} == {(40, 2)}
    assert used["wd"] > 0.2
    assert right_topic(ocrzoo.load(tmp_path)) > 0.95


def test_validation_pairs_are_not_trained_on(tmp_path):
    data, val = (
        write(tmp_path / "a.csv", clicks()[:2000]),
        write(tmp_path / "b.csv", clicks()[2000:]),
    )
    report = ocrzoo.train("mf", data=data, val=val, out=tmp_path / "m")
    model = ocrzoo.load(tmp_path / "m")
    assert (len(model.factorization.pairs()), report["metrics"]["samples"]) == (2000, 160)
    assert model.evaluate()["ndcg"] == model.evaluate(val)["ndcg"] == report["metrics"]["ndcg"]
    assert report["metrics"]["ndcg"] == pytest.approx(
        1 - min(v["1 - NDCG"] for v in report["validations"])
    )


@pytest.mark.parametrize("rows", ["a,x\n", "a,x\na,y\nb,x\n", "a,x\n" * 30])
def test_a_tiny_table_trains_and_says_that_its_score_flatters(rows, tmp_path):
    (tmp_path / "c.csv").write_text(rows)
    report = ocrzoo.train("mf", data=tmp_path / "c.csv", out=tmp_path / "m")
    assert "too optimistic" in report["metrics"]["data"]
    assert np.isfinite(weights(tmp_path / "m")[USER]).all()


def test_an_update_adds_events_users_and_items_to_all_that_is_known(folder, tmp_path):
    old = clicks()[0][:2]
    rows = [
        old,
        *((f"u{user}", "i600") for user in range(6, 120, 6)),
        *(("u601", f"i{n}") for n in (1, 7, 13)),
    ]
    ocrzoo.export_model(folder, tmp_path / "export", "onnx")  # it needs none of the old files
    ocrzoo.train(
        update=tmp_path / "export",
        data=write(tmp_path / "new.csv", rows, "user,item"),
        out=tmp_path / "m",
    )
    metrics = json.loads((tmp_path / "m/report.json").read_text())["metrics"]
    assert (metrics["unknown_users"], metrics["unknown_items"]) == (3, 19)
    pairs = (model := ocrzoo.load(tmp_path / "m")).factorization.pairs()
    assert (len(pairs), pairs.values.sum()) == (len(clicks()) + 22, len(clicks()) + 23)
    assert pairs.matrix(pairs.values)[model.users.rows(old[:1]), model.items.rows(old[1:])] == 2
    assert right_topic(model) > 0.95
    assert topics(model.recommend("u601", top=5)[0]) == {1}
    assert "i600" in [one.item for one in model.recommend("u120", top=12)[0].items]


def test_an_update_reads_its_table_as_the_model_read_its_own(tmp_path):
    rows = [(item, user, 1 + at // 100) for at, (user, item, _) in enumerate(clicks())]
    old, new = (
        write(tmp_path / f"{n}.csv", own, "a,b,week")
        for n, own in enumerate((rows[:2000], rows[2000:]))
    )
    ocrzoo.train("mf", data=old, columns="2,1", time_column="3", out=tmp_path / "first")
    assert ocrzoo.load(tmp_path / "first").evaluate(new)["unknown_users"] == 0
    ocrzoo.train(update=tmp_path / "first", data=new, out=tmp_path / "second")
    pairs = ocrzoo.load(tmp_path / "second").factorization.pairs()
    assert (len(pairs.user_ids), pairs.values.max(), pairs.times.max()) == (240, 1, 22)


def test_an_update_in_another_unit_of_time_is_refused(folder, tmp_path):
    data = write(tmp_path / "new.csv", [("u1", "i2", 1_700_000_000_000)])
    with pytest.raises(DataError, match="the same unit"):
        ocrzoo.train(update=folder, data=data, out=tmp_path / "m")


def test_what_does_not_go_together_is_refused_in_one_line(folder, data, tmp_path, cli):
    for words, message in [
        (["--update", folder, "--split", "time"], "its own split"),
        (["--update", folder, "--out", folder, "--overwrite"], "a new folder"),
        (["--init", folder, "--feedback", "ratings"], "a model of implicit feedback"),
        (["--model", "mf", "--solver", "sgd"], "choose als or gluon"),
        (["--model", "mf", "--solver", "als", "--lr", 1], "--lr does not apply"),
        (["--model", "mf", "--time-column", "when"], "no column 'when'"),
    ]:
        status, _, error = cli("train", "--data", data, "--out", tmp_path / "m", *words)
        assert (status, len(error.splitlines())) == (2, 1)
        assert message in error
    with pytest.raises(SettingsError, match='feedback="implicit"'):
        ocrzoo.train("mf", solver="als", out=tmp_path / "m")


def test_ranking_factors_leave_the_ratings_alone_and_survive_a_stop(tmp_path, monkeypatch):
    rows = [(user, item, 1 + at % 5) for at, (user, item, _) in enumerate(clicks())]
    data = write(tmp_path / "r.csv", rows, "user,item,rating")
    settings = {"model": "mf", "data": data, "solver": "sgd", "threads": 1}
    ocrzoo.train(**settings, ranking=False, out=tmp_path / "plain")
    with monkeypatch.context() as patch:
        press = lambda *given: (signal.raise_signal(signal.SIGINT), first_guess(*given))[1]  # noqa: E731
        patch.setattr("ocrzoo.ratings.training.search.first_guess", press)
        with pytest.raises(Interrupted):
            ocrzoo.train(**settings, out=tmp_path / "ranked")
    assert ocrzoo.train(resume=tmp_path / "ranked")["finished"]
    assert_same_weights(tmp_path / "plain", tmp_path / "ranked")
    ocrzoo.export_model(tmp_path / "ranked", tmp_path / "export", "onnx")
    plain, ranked, exported = (
        ocrzoo.load(tmp_path / name) for name in ("plain", "ranked", "export")
    )
    assert right_topic(plain) < 0.1 < 0.9 < right_topic(ranked)
    assert exported.recommend(["u1", "u2"]) == ranked.recommend(["u1", "u2"])
    assert ranked.recommend(["u1", "nobody"], popularity=0.4) == plain.recommend(["u1", "nobody"])
    best = ranked.recommend("u1")[0].items[0]
    assert best.rating == ranked.predict("u1", best.item)[0].rating
    assert topics(ranked.recommend_for({"i2": 5, "i8": 4, "i3": 1}, top=5)) == {2}
    assert topics(ranked.recommend_for(["i2", "i8"], top=5)) == {2}


def test_a_run_that_is_stopped_before_its_first_step_keeps_what_the_search_found(
    data, tmp_path, monkeypatch
):
    monkeypatch.setattr("ocrzoo.ratings.training.search._CHEAP_TRIAL", 0)
    whole = ocrzoo.train("mf", data=data, out=tmp_path / "whole")
    trials = json.loads((tmp_path / "whole/tuning.json").read_text())["trials"]
    assert (whole["steps"], None in [one["ndcg"] for one in trials]) == (3, True)
    with monkeypatch.context() as patch:
        patch.setattr("ocrzoo.ratings.solvers.als.iterate", lambda *given: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            ocrzoo.train("mf", data=data, out=tmp_path / "parts")
    ocrzoo.train(resume=tmp_path / "parts")
    assert_same_weights(tmp_path / "whole", tmp_path / "parts")
