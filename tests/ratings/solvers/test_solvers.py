import json

import numpy as np
import pytest

import ocrzoo
from ocrzoo.backend.mxnet import autograd, mx, nd
from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.split import planted_ratings
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers import bayes
from ocrzoo.ratings.solvers.choice import SOLVERS
from ocrzoo.ratings.solvers.gradient import RowGradient
from ocrzoo.ratings.solvers.sgd import SgdLearner, into_blocks
from ocrzoo.ratings.training.task import make_task
from ocrzoo.ratings.training.tuning import TuningCandidate
from ocrzoo.training.output.report import verdict
from ocrzoo.training.request import make_request
from ocrzoo.training.tuning import coordinate_search
from tests.helpers import assert_same_weights, quick, weights

PLANTED = {"users": 300, "items": 200, "epoch_size": 25_000, "planted_rank": 3, "noise": 0.3}


def first_step(contexts, **settings):
    task = make_task(make_request(quick("mf", batch_size=7, **settings)), contexts)
    learner, batch = task.learner(), task.source.make(0)
    learner.step(task.source.make(1), 1.0)  # so that there is momentum which could leak
    before = learner.weights()
    learner.step(batch, 1.0)
    return learner, batch, {name: learner.weights()[name] - before[name] for name in (USER, ITEM)}


@pytest.mark.parametrize("optimizer", ["groupadagrad", "adagrad", "adam", "sgd"])
@pytest.mark.parametrize("devices", [1, 2])
def test_a_step_leaves_other_rows_untouched(devices, optimizer):
    contexts = [mx.cpu(number + 1) for number in range(devices)]
    _, batch, changes = first_step(contexts, optimizer=optimizer)
    for name, rows in ((USER, batch[0]), (ITEM, batch[1])):
        assert set(np.flatnonzero(changes[name].any(axis=1))) == set(rows)


@pytest.mark.parametrize(
    ("contexts", "dense"), [([mx.cpu(0), mx.cpu(1)], False), ([mx.cpu()], True)]
)
def test_two_devices_and_dense_gradients_take_the_same_step(contexts, dense):
    expected = first_step([mx.cpu()], optimizer="adagrad" if dense else None)[2]
    changes = first_step(contexts, use_dense=dense)[2]
    for name in expected:
        np.testing.assert_allclose(changes[name], expected[name], atol=1e-6)


def test_the_written_out_gradient_is_that_of_the_penalised_error():
    rng = np.random.default_rng(0)
    user, item = rows = [nd.array(rng.normal(size=(9, 5))) for _ in range(2)]
    loss_weights, value = nd.array(rng.random((2, 9)))
    penalties = list(nd.array(rng.random((2, 9, 2))))
    for own in rows:
        own.attach_grad()
    with autograd.record():
        squares = ((user * item)[:, :-1].sum(axis=1) + user[:, -1] + item[:, -1] - value) ** 2
        losses = squares * loss_weights
        for own, penalty in zip(rows, penalties, strict=True):
            cost = penalty[:, 0] * (own[:, :-1] ** 2).sum(axis=1) + penalty[:, 1] * own[:, -1] ** 2
            losses = losses + cost * loss_weights
    losses.backward()
    found = RowGradient(4)(user, item, loss_weights, value, *penalties)
    for ours, theirs in zip(found, (squares * loss_weights, user.grad, item.grad), strict=True):
        np.testing.assert_allclose(ours.asnumpy(), theirs.asnumpy(), atol=1e-4)


@pytest.mark.parametrize("hybridize", [True, False])
def test_the_update_on_one_cpu_is_that_of_mxnets_optimizer(hybridize):
    """Batches of many sizes, with repeated ids, are queued without waiting for any of them."""
    task = make_task(make_request(quick("mf", batch_size=200, hybridize=hybridize)), [mx.cpu()])
    learner, gradient = task.learner(), RowGradient(4)
    tables = [nd.array(learner.weights()[name]) for name in (USER, ITEM)]
    updater = mx.optimizer.get_updater(mx.optimizer.create("groupadagrad", eps=4, rescale_grad=100))
    batches = [
        tuple(array[:size] for array in task.source.make(step))
        for step, size in enumerate([2, 200, 14, 120, 6, 200])
    ]
    for step, batch in enumerate(batches):
        learner.step(batch, 1 / (1 + step))
    for step, (*ids, value, user_penalty, item_penalty) in enumerate(batches):
        rows = [table.take(nd.array(own)) for table, own in zip(tables, ids, strict=True)]
        rest = np.full(len(value), 1 / len(value)), value, user_penalty, item_penalty
        updater.optimizer.lr = task.settings.lr / (1 + step)
        for side, grads in enumerate(gradient(*rows, *map(nd.array, rest))[1:]):
            np.add.at(whole := np.zeros(tables[side].shape), ids[side], grads.asnumpy())
            updater(side, nd.array(whole), tables[side])
    state = learner.state()
    for side, name in enumerate((USER, ITEM)):
        for key, expected in ((name, tables[side]), (f"optimizer.{side}.0", updater.states[side])):
            np.testing.assert_allclose(state[key], expected.asnumpy(), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("solver", "advice"),
    [
        ("gluon", 'the sgd solver (`solver="sgd"`) or a GPU (`gpus=0`)'),
        ("sgd", "more cores (`threads`)"),
    ],
)
def test_the_verdict_advises_only_what_the_solver_can_use(solver, advice):
    task = make_task(
        make_request({"model": "mf", "solver": solver, "epoch_size": 2000}), [mx.cpu()]
    )
    found = verdict(task, 0.0, ["cpu:0"])
    assert found == f"Compute is the bottleneck: {advice} would help."


@pytest.mark.parametrize("solver", SOLVERS["ratings"])
def test_each_solver_recovers_the_planted_answer(solver, tmp_path):
    metrics = ocrzoo.train("mf", solver=solver, out=tmp_path, **PLANTED)["metrics"]
    assert 0.28 < metrics["rmse"] < 0.36
    assert metrics["baselines"]["biases"]["rmse"] > 0.6


@pytest.mark.parametrize("solver", ["sgd", "bayes"])
def test_the_rating_scale_makes_no_difference(solver, tmp_path):
    ratings, errors = planted_ratings(100, 80, 3000, 2, 0.3, np.random.default_rng(0)), []
    for low, high in ((0, 1), (-10, 10), (0, 100)):
        values = low + (high - low) * (ratings.values.clip(2, 5) - 2) / 3
        np.savetxt(
            tmp_path / "r.csv", np.c_[ratings.users, ratings.items, values], ["%d", "%d", "%f"], ","
        )
        report = ocrzoo.train(
            "mf",
            data=tmp_path / "r.csv",
            solver=solver,
            epochs=40,
            threads=1,
            out=tmp_path / f"{high}",
        )
        errors.append(report["metrics"]["rmse"] / (high - low))
        predicted = [
            one.rating
            for one in ocrzoo.load(tmp_path / f"{high}").predict(ratings.users, ratings.items)
        ]
        assert low <= min(predicted) < max(predicted) <= high
    assert errors == pytest.approx([errors[0]] * 3, rel=0.01)


def test_the_sgd_kernel_matches_numpy():
    rng = np.random.default_rng(0)
    p, q = rng.normal(0, 0.3, (2, 5, 20)).astype(np.float32)
    penalties = [rng.random((2, 5), np.float32).T for _ in range(2)]
    batch = (*rng.integers(5, size=(2, 30), dtype=np.int32), rng.normal(size=30).astype(np.float32))
    learner, squares = SgdLearner({USER: p, ITEM: q}, penalties, 0.1, 1), []
    loss = learner.step(batch, 0.5)()
    for u, i, value in zip(*batch, strict=True):
        a, b = p[u].copy(), q[i].copy()
        error = value - a[:-1] @ b[:-1] - a[-1] - b[-1]
        squares.append(error**2)
        for table, row, other, penalty in ((p, u, b, penalties[0]), (q, i, a, penalties[1])):
            table[row, :-1] = (
                table[row, :-1] / (1 + 0.05 * penalty[row, 0]) + 0.05 * error * other[:-1]
            )
            table[row, -1] += 0.05 * (error - penalty[row, 1] * table[row, -1])
    assert loss == pytest.approx(np.mean(squares), rel=1e-4)
    np.testing.assert_allclose(
        [learner.weights()[USER], learner.weights()[ITEM]], [p, q], atol=1e-5
    )


def test_a_gibbs_draw_is_the_posterior_of_a_linear_regression():
    rng = np.random.default_rng(0)
    fixed, centres, drawn = (rng.normal(size=(n, 4)).astype(np.float32) for n in (6, 1, 1))
    values, prior = rng.normal(size=6).astype(np.float32), np.eye(4) + 0.2
    design = np.c_[fixed[:, :-1], np.ones(6)]
    precision = prior + 2 * design.T @ design
    mean = np.linalg.solve(precision, prior @ centres[0] + 2 * design.T @ (values - fixed[:, -1]))
    sample = mean + np.linalg.solve(np.linalg.cholesky(precision).T, drawn[0])
    side, squares = (
        bayes.CompressedRows(np.array([0, 6]), np.arange(6, dtype=np.int32), values),
        np.zeros(1),
    )
    bayes.draw_rows(np.arange(1), side, fixed, prior, 2.0, centres, drawn, squares)
    np.testing.assert_allclose([centres[0], drawn[0]], [mean, sample], atol=1e-4)
    assert squares[0] == pytest.approx(
        ((values - fixed[:, -1] - design @ sample) ** 2).sum(), rel=1e-3
    )


def test_the_running_mean_is_exact_while_its_rank_suffices():
    def matrix(tables):
        p, q = tables[USER], tables[ITEM]
        return p[:, :-1] @ q[:, :-1].T + p[:, -1:] + q[:, -1]

    rng, sizes = np.random.default_rng(0), {USER: 30, ITEM: 20}
    first, second = (
        {k: rng.normal(size=(n, 4)).astype(np.float32) for k, n in sizes.items()} for _ in "12"
    )
    mean = {name: np.pad(table, ((0, 0), (3, 0))) for name, table in first.items()}
    blended = bayes.blend(mean, second, 0.25, {k: rng.integers(1, 9, n) for k, n in sizes.items()})
    np.testing.assert_allclose(
        matrix(blended), 0.75 * matrix(first) + 0.25 * matrix(second), atol=1e-3
    )


def test_bayes_gives_the_same_weights_with_any_threads(tmp_path):
    for threads in (1, 3):
        ocrzoo.train(**quick("mf", solver="bayes", threads=threads), out=tmp_path / f"{threads}")
    assert_same_weights(tmp_path / "1", tmp_path / "3")


def test_the_search_walks_to_the_best_settings():
    def search(error, grids):
        errors = [error(start)]

        def improves(point, is_first):
            errors.append(error(point))
            return errors[-1] < min(errors[:-1])

        return coordinate_search(start, grids, improves)

    start = TuningCandidate(factor_size=64, wd=0.1)
    best = search(lambda s: abs(np.log(s.wd / 0.02)) + abs(s.factor_size - 16), start.grids(256))
    assert (best.factor_size, best.wd) == (16, pytest.approx(0.02, rel=0.12))
    assert search(lambda s: s.factor_size + s.wd, start.grids(256)[::2]).factor_size == 64
    assert search(lambda s: -s.factor_size, start.grids(200)).factor_size == 200


def test_tuning_fits_on_everything_and_reports_the_held_out_score(tmp_path):
    report = ocrzoo.train(**quick("mf", solver="sgd", tune=True), out=tmp_path)
    best = min(
        json.loads((tmp_path / "tuning.json").read_text())["trials"], key=lambda t: t["rmse"]
    )
    assert report["samples"] == 12 * 1000
    assert (report["settings"]["wd"], report["metrics"]["rmse"]) == (
        best["wd"],
        pytest.approx(best["rmse"]),
    )


def test_init_keeps_the_rows_of_known_ids(trained, tmp_path):
    ocrzoo.train(**quick("mf", users=70, lr=1e-12, steps=1), init=trained("mf"), out=tmp_path)
    old, new = (ocrzoo.load(folder).predict(range(60), 5) for folder in (trained("mf"), tmp_path))
    np.testing.assert_allclose([one.rating for one in new], [one.rating for one in old], atol=1e-4)
    assert len(weights(tmp_path)[USER]) == 70


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"solver": "sgd", "devices": "cpu:0,cpu:1"}, "runs on the CPU alone"),
        ({"solver": "bayes", "lr": 0.1}, "`lr` does not apply"),
        ({"optimizer": "muon"}, "mf takes `optimizer`"),
        ({"users": 10**6, "factor_size": 4096}, r"take 16\.4 GB"),
    ],
)
def test_what_a_solver_cannot_do_is_refused(settings, message, tmp_path, monkeypatch):
    monkeypatch.setattr("ocrzoo.ratings.solvers.gluon.available_memory", lambda: 8e9)
    with pytest.raises(SettingsError, match=message):
        ocrzoo.train(**quick("mf", **settings), out=tmp_path)


def test_blocks_hold_every_rating_once_and_in_order():
    rng = np.random.default_rng(0)
    users, items = rng.integers(50, size=(2, 300), dtype=np.int32)
    starts, *blocked = into_blocks(users, items, np.arange(300, dtype=np.float32), 3)
    keys = users % 3 * 3 + items % 3
    order = np.argsort(keys, kind="stable")
    np.testing.assert_array_equal(blocked, [users[order], items[order], order])
    np.testing.assert_array_equal(np.diff(starts), np.bincount(keys))


def test_sgd_repeats_with_several_threads_and_learns_as_with_one(tmp_path):
    reports = [
        ocrzoo.train(**quick("mf", solver="sgd", threads=threads), out=tmp_path / name)
        for name, threads in (("a", 3), ("b", 3), ("one", 1))
    ]
    assert_same_weights(tmp_path / "a", tmp_path / "b")
    assert reports[0]["losses"][-1]["loss"] == pytest.approx(reports[2]["losses"][-1]["loss"], 0.02)


@pytest.mark.parametrize(
    ("values", "unused"),
    [
        ({"momentum": 0.5}, ["`momentum`"]),
        ({"momentum": 0.5, "optimizer": "adam"}, []),
        ({"momentum": 0.5, "solver": "sgd"}, ["`momentum`"]),
        ({"hybridize": False, "decay": 0, "solver": "bayes"}, ["`hybridize=False`", "decay"]),
    ],
)
def test_a_solver_names_the_settings_that_it_ignores(values, unused, caplog, tmp_path):
    ocrzoo.train(**quick("mf", **values), out=tmp_path)
    assert [line.split()[0] for line in caplog.messages] == unused


def test_the_flag_offers_every_solver():
    offered = RatingSettings.__dataclass_fields__["solver"].metadata["choices"]
    assert set(offered) == set().union(*SOLVERS.values())
