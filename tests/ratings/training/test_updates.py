"""Later tables meet a model: their ids must match, and each event counts once."""

import dataclasses
import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import Ids, Ratings
from ocrzoo.ratings.data.events import load_events, load_update
from ocrzoo.ratings.data.items import read_titles
from ocrzoo.ratings.data.returns import cancel_returns
from ocrzoo.ratings.data.updates import Earlier
from tests.ratings.clicks import clicks, topics, write
from tests.ratings.data.test_events import options
from tests.ratings.data.test_reading import file, triples
from tests.ratings.readers import read_ratings

ORDERS = pd.DataFrame(
    [(float(user[1:]), int(item[1:]), 1, time) for user, item, time in clicks(60, 60, 6)],
    columns=["user", "item", "quantity", "time"],
).assign(time=lambda frame: pd.to_datetime(frame["time"], unit="s").dt.as_unit("ns"))
OLD, DAY = ORDERS[:320], ORDERS[320:]
FIXED = {"confidence": 10, "wd": 0.3, "penalty_power": 0.5, "recency": 0, "threads": 1}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("updates") / "model"
    ocrzoo.train("mf", data=OLD, feedback="implicit", out=out, **FIXED)
    return out


@pytest.fixture(scope="module")
def model(folder):
    return ocrzoo.load(folder)


def added(model, *tables, timed=True, **more):
    """The pairs after an update with each table."""
    pairs = (
        model.factorization.pairs()
        if timed
        else dataclasses.replace(model.factorization.pairs(), times=None)
    )
    earlier = Earlier(pairs, ())
    for table in tables:
        data = load_update(options(table, **more), earlier)
        earlier = Earlier(data.everything, data.updates)
    return earlier.pairs


def test_a_day_written_by_pandas_has_the_same_customers_and_is_added_once(folder, model, tmp_path):
    DAY.to_csv(day := tmp_path / "day.csv", index=False)
    assert ".0," in day.read_text()
    assert model.evaluate(day)["ndcg"] == model.evaluate(DAY)["ndcg"] > 0
    ocrzoo.train(update=folder, data=day, out=tmp_path / "next", threads=1)
    later = ocrzoo.load(tmp_path / "next")
    assert (later.users.names, len(later.factorization.pairs())) == (model.users.names, len(ORDERS))
    with pytest.raises(DataError, match="an earlier `update` has added these events already"):
        ocrzoo.train(update=tmp_path / "next", data=DAY[::-1], out=tmp_path / "again")


def test_a_model_whose_ids_end_in_a_decimal_point_still_matches(folder, model, tmp_path):
    description = shutil.copytree(folder, tmp_path / "m") / "model.json"
    content = json.loads(description.read_text())
    content |= {side: [f"{name}.0" for name in content[side]] for side in ("users", "items")}
    description.write_text(json.dumps(content))
    stored = ocrzoo.load(tmp_path / "m")
    DAY.to_csv(day := tmp_path / "day.csv", index=False)
    for table in (DAY, day):
        assert stored.evaluate(table)["ndcg"] == model.evaluate(table)["ndcg"]
        assert added(stored, table).user_ids.names == content["users"]
    assert stored.recommend(3, only=[9, "15"], include_seen=True)[0].known
    assert set(read_titles(dict.fromkeys(range(60), "A title"), stored.items)) == {"A title"}


def test_the_fingerprint_of_a_file_is_that_of_its_ids_as_written(tmp_path):
    """Checkpoints hold it, so it must not change with the spelling that a model gives its ids."""
    ratings = read_ratings(file(tmp_path, "1.0,a,3\n,b,1\n2.0,a,4\n"), skip_bad=True)
    as_written = dataclasses.replace(ratings, user_ids=Ids(["1.0", "2.0"]))
    assert (ratings.user_ids.names, ratings.digest()) == (["1", "2"], as_written.digest())


@pytest.mark.parametrize("side", ["user", "item"])
def test_ids_that_hardly_match_are_an_error_with_one_of_each_side(side, model):
    table = DAY.assign(**{side: [f"X{name:03.0f}" for name in DAY[side]]})
    table = pd.concat([table, DAY[:1]])  # one that matches does not hide the rest
    message = rf"only 1 of the \d+ {side}s in `\w+`, which has ids like 'X\d+' where .* like '\d+'"
    for use in (model.evaluate, lambda data: added(model, data)):
        with pytest.raises(DataError, match=message):
            use(table)
    with pytest.raises(DataError, match=message):
        load_events(options(OLD, val=table))
    assert len(added(model, table, as_new=True)) == len(OLD) + len(table)


def test_swapped_columns_are_refused_and_a_few_newcomers_are_not(model, caplog):
    with pytest.raises(DataError, match="none of the 1 users"):
        added(model, pd.DataFrame({"user": ["i1"], "item": ["u1"]}))
    assert "anna" in added(model, pd.DataFrame({"user": ["anna"], "item": [1]})).user_ids.names
    assert "added as new" in caplog.text


@pytest.mark.parametrize("flag", ["--names", "--exclude", "--only"])
def test_a_file_of_items_must_match(flag, folder, cli, tmp_path):
    path = file(tmp_path, "item,title\n003,Heat\n004,Alien\n")
    status, _, error = cli("recommend", folder, "--user", 1, flag, path)
    assert status == 2
    assert f"{flag}, which has ids like '004' where the model has ids like '0'" in error
    assert (
        cli("recommend", folder, "--user", 1, flag, file(tmp_path, "item,title\n3.0,Heat\n"))[0]
        == 0
    )


@pytest.mark.parametrize("content", ["", "\n\n", "item\n", "item,reason\n"])
def test_an_empty_file_of_items_is_told_of(content, model, tmp_path, caplog):
    assert model.recommend(1, exclude=file(tmp_path, content)) == model.recommend(1)
    assert "`exclude` holds no items" in caplog.text
    with pytest.raises(DataError, match=r"`only`.* holds no items"):
        model.recommend(1, only=file(tmp_path, content))


@pytest.mark.parametrize("timed", [True, False])
def test_no_table_counts_twice_unless_that_is_asked_for(timed, model):
    returns = DAY[:1].assign(quantity=-0.5)
    for tables in ([OLD], [OLD[100:150]], [DAY[:2], DAY[2:], DAY[:2]], [DAY, returns, returns]):
        with pytest.raises(DataError, match=r"already.*as_new=True"):
            added(model, *tables, timed=timed)
    assert added(model, DAY, DAY, timed=timed, as_new=True).values.sum() == len(OLD) + 2 * len(DAY)


def test_of_overlapping_tables_only_the_later_events_are_added(model, caplog):
    again = OLD[:1].assign(time=DAY["time"].max())  # a second purchase
    pairs = added(model, ORDERS[300:340], pd.concat([ORDERS, again]))
    assert (len(pairs), pairs.values.sum()) == (len(ORDERS), len(ORDERS) + 1)
    assert "340 events are left out" in caplog.text
    with pytest.raises(DataError, match="without times it cannot tell"):
        added(model, ORDERS, timed=False)


def test_dates_do_not_follow_the_day_numbers_of_a_spreadsheet(model):
    pairs = dataclasses.replace(model.factorization.pairs(), times=np.full(len(OLD), 45_000.0))
    with pytest.raises(DataError, match="the same unit"):
        load_update(options(DAY), Earlier(pairs, ()))


def test_a_later_table_of_returns_cancels_what_the_model_has(folder, model, tmp_path):
    returns = OLD[OLD["user"] == 5].assign(quantity=-1, time=DAY["time"].max())
    ocrzoo.train(update=folder, data=returns, out=tmp_path / "m", threads=1)
    later = ocrzoo.load(tmp_path / "m")
    assert triples(later.factorization.pairs()) == [
        row for row in triples(model.factorization.pairs()) if row[0] != "5"
    ]


def test_a_list_is_not_of_the_kind_that_was_returned(tmp_path):
    rows = [(user, item, 1) for user, item, _ in clicks()]
    rows += [("anna", f"i{6 * n + 1}", sign) for n in range(7) for sign in (1, -1)]
    rows += [("anna", f"i{6 * n + 2}", 1) for n in range(3)]
    data = write(tmp_path / "orders.csv", rows, "user,item,quantity")
    ocrzoo.train("mf", data=data, feedback="implicit", out=tmp_path / "m", **FIXED)
    assert topics(ocrzoo.load(tmp_path / "m").recommend("anna", top=5)[0]) == {2}


@given(
    st.lists(st.tuples(st.integers(0, 1), st.sampled_from([-3, -1, 1, 2]), st.integers(0, 4))),
    st.booleans(),
)
def test_what_is_left_of_a_pair_is_what_its_user_still_has(rows, timed):
    rows = [(2, 1, 0), *rows]
    items, values, times = np.array(rows).T
    ids = Ids(list("abc"))
    events = Ratings(ids, ids, items * 0, items, values.astype("f4") / 10, times if timed else None)
    stock = dict.fromkeys(ids.names, 0)
    for item, value, _ in sorted(rows, key=lambda row: (row[2] * timed, row[1] < 0)):
        stock[ids.names[item]] = max(0, stock[ids.names[item]] + value)
    left = {item: value * 10 for _, item, value in triples(cancel_returns(events).summed())}
    assert left == pytest.approx({item: count for item, count in stock.items() if count})


@pytest.mark.parametrize(
    ("more", "settings"),
    [
        ({"feedback": "implicit"}, "the settings"),
        ({"solver": "sgd", "tune": True, "ranking": False}, "the settings"),
        ({"solver": "sgd"}, "the settings of the ranking factors"),
    ],
)
def test_a_search_that_the_time_limit_ends_is_warned_of(more, settings, tmp_path, caplog):
    rated = ORDERS.assign(quantity=ORDERS["item"] % 5 + 1)
    ocrzoo.train("mf", data=rated, max_seconds=1e-4, threads=1, out=tmp_path, **more)
    assert f"`max_seconds` ended the search for {settings} after 1 trial," in caplog.text


def test_a_search_that_ends_by_itself_is_not_warned_of(tmp_path, caplog):
    ocrzoo.train("mf", data=ORDERS, feedback="implicit", max_seconds=3600, steps=2, out=tmp_path)
    assert "ended the search" not in caplog.text
