"""A catalogue gives new items their factors."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import random as sparse_random

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import Ids
from ocrzoo.ratings.data.catalogue import read_catalogue
from ocrzoo.ratings.training.ridge import ridge_predictions
from tests.helpers import interrupt, json_lines

TOPICS, OLD, ALL = ["garden", "kitchen", "camping", "office"], 120, 140
NEW = [f"p{number}" for number in range(OLD, ALL)]


def catalogue(numbers=range(ALL)):
    """Item n is of topic n % 4, which its title names."""
    colours = "red", "green", "blue"
    rows = [(f"p{n}", f"A {colours[n % 3]} {TOPICS[n % 4]} tool", 1.5 + n % 7) for n in numbers]
    return pd.DataFrame(rows, columns=["sku", "title", "price"])


def events(first=0, stop=OLD, each=12, rated=False, seed=0):
    """User n chooses items of topic n % 4, and likes them. A rater also dislikes some others."""
    rng, rows = np.random.default_rng(seed), []
    for user in range(80):
        own = rng.choice(np.arange(first + user % 4, stop, 4), each, replace=False)
        rows += [(f"u{user}", f"p{item}", 5) for item in own]
        rows += [(f"u{user}", f"p{item ^ 1}", 1) for item in own[: each // 2] if rated]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
    return frame if rated else frame[["user", "item"]]


def train(out, rated=False, **more):
    given = {"data": events(rated=rated), "item_features": catalogue(), "factor_size": 8}
    return ocrzoo.train("mf", **given | more, threads=1, out=out)


def topics_of_new_items(model, users=range(8), only=NEW):
    lists = model.recommend([f"u{user}" for user in users], top=3, only=only)
    return [{int(one.item[1:]) % 4 for one in result.items} for result in lists]


OWN_TOPICS = [{user % 4} for user in range(8)]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    train(out := tmp_path_factory.mktemp("shop"))
    return out


@pytest.mark.parametrize(
    ("rated", "solver"),
    [(False, "als"), (False, "gluon"), (True, "gluon"), (True, "sgd"), (True, "bayes")],
)
def test_every_solver_recommends_the_new_items_of_a_user_s_topic(rated, solver, tmp_path):
    train(tmp_path, rated, solver=solver)
    model = ocrzoo.load(tmp_path)
    assert topics_of_new_items(model) == OWN_TOPICS
    liked, disliked = model.predict("u0", ["p120", "p121"])
    assert liked.rating > disliked.rating + (1 if rated else 0.05)


def test_new_items_are_marked_wherever_lists_go(shop, cli, tmp_path):
    model = ocrzoo.load(shop)
    items = model.recommend("u0", top=30)[0].items
    assert {one.item for one in items if one.new} >= set(NEW[::4])
    assert all(one.new == (one.item in NEW) and len(one) == 3 for one in items)
    assert pickle.loads(pickle.dumps(items))[0] == items[0]
    (printed,) = json_lines(cli("recommend", shop, "--user", "u0", "--top", 30, "--json")[1])
    assert [one.get("new", False) for one in printed["items"]] == [one.new for one in items]
    rows = cli("recommend", shop, "--user", "u0", "--top", 30)[1].splitlines()[1:]
    assert [row.endswith("\tnew") for row in rows] == [one.new for one in items]
    model.write_lists(tmp_path / "a.parquet", top=30)
    for frame in pd.read_parquet(tmp_path / "a.parquet"), model.recommend("u0", 30).to_frame():
        assert (frame["new"] == frame["item"].isin(NEW)).all()


def test_a_new_item_has_neighbours_and_may_be_in_a_basket(shop):
    model = ocrzoo.load(shop)
    for result in model.similar_items("p120", 5)[0], model.recommend_for(["p120", "p124"], 5):
        assert result.known
        assert [int(one.item[1:]) % 4 for one in result.items] == [0] * 5


def test_evaluate_scores_new_items_apart(shop, cli, tmp_path):
    later = pd.concat([events(OLD, ALL, 2), pd.DataFrame({"user": ["u1"], "item": ["p999"]})])
    later.to_csv(tmp_path / "later.csv", index=False)
    metrics = ocrzoo.load(shop).evaluate(later, top=5)
    new = metrics["new_items"]
    assert (new["items"], new["samples"], new["recall"], metrics["unknown_items"]) == (
        20,
        160,
        1,
        1,
    )
    assert new["random_ndcg"] == pytest.approx(
        0.1 * sum(1 / np.log2(range(2, 7))) / (1 + 1 / np.log2(3))
    )
    printed = cli("evaluate", shop, "--data", tmp_path / "later.csv")[1]
    assert "20 without events have 160 of the pairs" in printed
    assert "1 of items without history" in printed


def test_ids_without_history_are_not_called_misspelt(shop):
    model = ocrzoo.load(shop)
    with pytest.raises(DataError, match=r"have no history.*item_features"):
        model.recommend("u0", only=["p900", "p901"])
    with pytest.raises(DataError, match="how the ids are written"):
        model.recommend("u0", only=["P1", "P2"])


@pytest.mark.parametrize("rated", [False, True])
def test_arrivals_need_no_events_and_leave_the_users_as_they_are(rated, cli, tmp_path):
    train(tmp_path / "a", rated, item_features=catalogue(range(OLD)))
    catalogue(range(OLD, ALL)).iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False, sep=";")
    words = "--update", tmp_path / "a", "--item-features", tmp_path / "new.csv"
    assert cli("train", *words, "--out", tmp_path / "b")[0] == 0
    before, after = ocrzoo.load(tmp_path / "a"), ocrzoo.load(tmp_path / "b")
    np.testing.assert_array_equal(after.user_factors, before.user_factors)
    assert topics_of_new_items(after) == OWN_TOPICS
    ocrzoo.train(update=tmp_path / "b", item_features=catalogue([OLD]), out=tmp_path / "c")
    np.testing.assert_allclose(
        ocrzoo.load(tmp_path / "c").item_factors[:OLD], after.item_factors[:OLD], atol=1e-3
    )


@pytest.mark.parametrize("rated", [False, True])
def test_events_take_over_and_an_update_keeps_the_catalogue(rated, tmp_path):
    """The titles of the items 120 to 131 name another topic than that of their users."""
    train(tmp_path / "a", rated)
    later = events(OLD, OLD + 12, 3, rated)
    later["user"] = [f"u{int(name[1:]) ^ 2}" for name in later["user"]]
    ocrzoo.train(update=tmp_path / "a", data=later, out=tmp_path / "b")
    model = ocrzoo.load(tmp_path / "b")
    items = model.recommend("u0", only=NEW, top=20, include_seen=True)[0].items
    order = [one.item for one in items]
    assert order.index("p122") < order.index("p120")
    assert sorted(one.item for one in items if one.new) == NEW[12:]
    assert order.index("p132") < order.index("p134")


@pytest.mark.parametrize("rated", [False, True])
def test_a_run_scores_the_new_items_of_its_validation_data_as_evaluate_does(rated, tmp_path):
    data, later = events(stop=OLD - 4, rated=rated), events(OLD - 4, ALL, 3, rated)
    data = pd.concat([data, later[later["user"] < "u2"].query("item < 'p120'")])
    later[later["user"] >= "u2"].to_csv(val := tmp_path / "val.csv", index=False)
    data.to_csv(tmp_path / "data.csv", index=False)
    train(out := tmp_path / "run", data=tmp_path / "data.csv", val=val)
    reported = json.loads((out / "report.json").read_text())["metrics"]
    for again in (ocrzoo.load(out).evaluate(val), ocrzoo.load(out).evaluate()):
        assert again["new_items"]["samples"] == reported["new_items"]["samples"] > 100
        assert again["ndcg"] == pytest.approx(reported["ndcg"], abs=1e-3)
    with pytest.raises(DataError, match="needs items that have events"):
        train(tmp_path / "other", rated, val=events(OLD, ALL, 3, rated))


def test_an_update_never_takes_a_feature_for_the_ids_nor_drops_one(shop, tmp_path):
    row = {"title": ["A garden tool"], "price": [None], "shelf": ["x1"]}
    ocrzoo.train(update=shop, item_features=pl.DataFrame(row), out=tmp_path / "a")
    assert ocrzoo.load(tmp_path / "a").items[-1] == "x1"
    for columns, cause in (
        ({"title": ["A garden tool"], "price": [3]}, "no column of ids"),
        ({"sku": ["p121"], "price": [3]}, "no column title.*replaces all features.*p121"),
        ({"sku": ["p121"], "title": [""], "price": [None]}, "features are empty"),
        ({"sku": ["x1"], "title": [np.array([0.5, 0.25])]}, "title holds vectors"),
    ):
        with pytest.raises(DataError, match=cause):
            ocrzoo.train(update=shop, item_features=pd.DataFrame(columns), out=tmp_path / "b")


def test_columns_of_one_name_must_all_hold_words():
    frame = pd.DataFrame([["p1", "red", "tent"], ["p2", "red", "pan"]], columns=["sku", *"aa"])
    assert len(read_catalogue(frame.set_index("sku"), Ids(["p1"]), (), False).ids) == 2
    frame.isetitem(2, [1, 2])
    with pytest.raises(DataError, match="several columns named a"):
        read_catalogue(frame, Ids(["p1"]), (), False)


@pytest.mark.parametrize("kind", ["onnx", "mxnet"])
def test_an_export_has_the_new_items(kind, shop, tmp_path):
    ocrzoo.export_model(shop, tmp_path, kind)
    assert ocrzoo.load(tmp_path).recommend("u0", 30) == ocrzoo.load(shop).recommend("u0", 30)


def test_a_resumed_run_gives_the_same_model(tmp_path, monkeypatch):
    events(rated=True).to_csv(tmp_path / "r.csv", index=False)
    catalogue().to_csv(tmp_path / "c.csv", index=False)
    settings = {
        "model": "mf",
        "data": tmp_path / "r.csv",
        "item_features": tmp_path / "c.csv",
        "steps": 12,
        "threads": 1,
    }
    ocrzoo.train(**settings, out=tmp_path / "whole")
    interrupt(monkeypatch, settings, tmp_path / "broken")
    ocrzoo.train(resume=tmp_path / "broken")
    whole, broken = (ocrzoo.load(tmp_path / name) for name in ("whole", "broken"))
    np.testing.assert_array_equal(whole.item_factors, broken.item_factors)
    assert len(broken.evaluate()["new_items"]) > 1


def test_a_model_without_a_catalogue_has_no_trace_of_one(tmp_path):
    report = train(tmp_path, item_features=None)
    description = json.loads((tmp_path / "model.json").read_text())
    assert "item_features" not in description
    assert ({*description["files"]}, "new_items" in report["metrics"]) == (
        {"model.params", "history.npz"},
        False,
    )
    assert list(ocrzoo.load(tmp_path).recommend("u0").to_frame())[-1] == "known"


ROWS = [
    "sku,name,size,price,added",
    *(f"p{n},Tool {n},{'SML'[n % 3]},{n}.5,2024-03-{n + 13}" for n in range(16)),
]


def read(tmp_path, rows, skip_bad=False):
    (tmp_path / "c.csv").write_text("\n".join(rows), encoding="utf-8")
    return read_catalogue(tmp_path / "c.csv", Ids(["p1", "p2"]), (), skip_bad)


def features_of(found):
    keys, matrix = found.features
    return [dict(zip(keys[row.indices].tolist(), row.data.round(4), strict=True)) for row in matrix]


def test_the_run_says_how_it_took_each_column(tmp_path, caplog):
    caplog.set_level("INFO", "ocrzoo")
    read(tmp_path, ROWS)
    assert "name as text; size as categories; price as numbers; added as dates" in caplog.text


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: [*rows, "p99,,,,", "Prices include tax"],
        lambda rows: ["Our catalogue", "", *rows[:5], "", *rows[5:]],
        lambda rows: [row.replace(",", ";").replace(".5", ",5 €") for row in rows],
        lambda rows: [rows[0].upper(), *(row.replace("Tool", "TOOL") for row in rows[:0:-1])],
        lambda rows: [f"{n - 1 if n else ''},{row}" for n, row in enumerate(rows)],
    ],
)
def test_a_catalogue_as_people_save_it_gives_the_same_features(saved, tmp_path):
    clean, found = read(tmp_path, ROWS), read(tmp_path, saved(ROWS))
    assert (found.ids, features_of(found)) == (clean.ids, features_of(clean))


def test_thousands_marks_beside_decimals_keep_a_column_numeric(tmp_path):
    rows = [["item;price", "p1;999.5", f"p2;{price}"] for price in ("1200.5", "1,200.5", "1.200,5")]
    plain, *others = (features_of(read(tmp_path, own)) for own in rows)
    assert others == [plain, plain]


def test_the_rows_of_one_item_add_up(tmp_path):
    joined, apart = ["item,tag", "p1,red", "p2,big"], ["item,tag", "p1,red", "p1,big", "p1,red"]
    red, big = features_of(read(tmp_path, joined))
    assert features_of(read(tmp_path, apart)) == [red | big]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",Saw,S,1.5,2024-03-14", "no item's id"),
        ("p20,Saw, big,S,1.5,2024-03-14", "too many columns"),
    ],
)
def test_a_faulty_row_is_named(row, cause, tmp_path, caplog):
    with pytest.raises(DataError, match=f"line 18: it has {cause}"):
        read(tmp_path, [*ROWS, row])
    assert len(read(tmp_path, [*ROWS, row], skip_bad=True).ids) == 16
    assert "Skipping 1 faulty row" in caplog.text


def test_a_catalogue_of_other_items_is_refused(tmp_path):
    with pytest.raises(DataError, match="must list those too"):
        train(tmp_path, item_features=catalogue(range(OLD, ALL)))


@pytest.mark.parametrize("seed", range(3))
def test_the_regression_equals_the_closed_form(seed):
    rng = np.random.default_rng(seed)
    features = sparse_random(60, 15, 0.3, "csr", np.float32, seed)
    targets, weights = rng.normal(1, 1, (60, 40)).astype("f4"), rng.uniform(0.5, 1.5, 60)
    design = np.column_stack([features.toarray(), np.ones(60)])
    weighted = design.T * weights / weights.mean()
    solution = np.linalg.solve(weighted @ design + np.diag([2.0] * 15 + [0]), weighted @ targets)
    found = ridge_predictions(features, targets, weights, 2.0, features[:9])
    np.testing.assert_allclose(found, design[:9] @ solution, atol=0.01)
