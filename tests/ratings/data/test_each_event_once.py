"""An event counts once and at its time, and an id is one id, in training and in updates."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.formats.tables.times import in_another_unit
from ocrzoo.ratings.data.reading import TableReader
from tests.ratings.data.test_reading import triples
from tests.ratings.training.test_updates import FIXED, OLD

START = 1_700_000_000
ORDERS = OLD.assign(user=OLD["user"].astype(int) + 1400, time=START + 60 * np.arange(len(OLD)))
END = int(ORDERS["time"].max())


def table(*rows):
    return pd.DataFrame(rows, columns=ORDERS.columns)


def train(out, data):
    ocrzoo.train("mf", data=data, feedback="implicit", out=out, **FIXED)
    return out


def update(model, data, **more):
    ocrzoo.train(update=model, data=data, out=(out := model.with_name(model.name + "+")), **more)
    return out


def amount(model, user, item):
    pairs = triples(ocrzoo.load(model).factorization.pairs())
    return sum(value for *pair, value in pairs if pair == [str(user), str(item)])


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize(
    "times",
    [
        ("2023-01-05", "2024-06-20"),
        (START, START + 9),
        ('"964,982,703"', '"1,064,982,703"'),
        ("964.982.703", "1.064.982.703"),
        ("964 982 703", "1 064 982 703"),
    ],
)
def test_the_latest_rating_of_a_pair_counts(times, newest_first, tmp_path):
    rows = [f"7,a,1,{times[0]}", f"8,a,3,{times[0]}", f"7,a,5,{times[1]}"]
    lines = ["user,item,rating,timestamp", *rows[:: -1 if newest_first else 1]]
    (path := tmp_path / "ratings.csv").write_text("\n".join(lines))
    assert sorted(triples(TableReader(path).ratings())) == [("7", "a", 5), ("8", "a", 3)]


def test_an_update_does_not_bring_back_an_older_rating(tmp_path, caplog):
    rated = ORDERS.set_axis(["user", "item", "rating", "time"], axis=1)
    rated = rated.drop_duplicates(["user", "item"]).assign(rating=lambda t: 1 + t["item"] % 5)

    def rows(*rows):
        return pd.DataFrame(rows, columns=rated.columns)

    first = pd.concat([rated, rows((1401, 999, 5, END + 5), (1402, 999, 5, END + 5))])
    ocrzoo.train("mf", data=first, out=tmp_path / "model", epochs=1, ranking=False)
    model = update(tmp_path / "model", rows((1401, 999, 1, END + 4), (1402, 999, 2, END + 6)))
    assert (amount(model, 1401, 999), amount(model, 1402, 999)) == (5, 2)
    assert "1 ratings are left out, as the model has later ones" in caplog.text
    with pytest.raises(DataError, match="has a later rating for each"):
        update(model, rows((1402, 999, 5, END + 5)))


@pytest.mark.parametrize("time", ["01/02/2024", "soon", ""])
def test_ratings_need_their_times_only_where_a_pair_repeats(time, tmp_path):
    text = f"user,item,rating,date\n1,a,4,02/01/2024\n1,b,3,{time}\n2,a,1,03/01/2024\n"
    (path := tmp_path / "ratings.csv").write_text(text)
    assert TableReader(path).ratings().values.tolist() == [4, 3, 1]
    path.write_text(text + "1,a,2,01/01/2024\n")
    with pytest.raises(DataError, match="the day or the month could come first"):
        TableReader(path).ratings()


@pytest.mark.parametrize("other", ["Blue\xa0kettle", "Blue\u202fkettle", "\u200bBlue kettle"])
def test_spaces_that_look_alike_make_no_second_id(other):
    frame = pd.DataFrame({"user": ["a", "b"], "item": ["Blue kettle", other]})
    items = TableReader(frame).events().item_ids
    assert (items.names, other in items) == (["Blue kettle"], True)


@pytest.mark.parametrize("mark", [",", " ", "\xa0", ".", "'"])
def test_an_update_with_thousands_marks_in_its_ids_is_refused(mark, tmp_path):
    model = train(tmp_path / "model", ORDERS)
    new = table(*[(user, 3, 1, END + 9) for user in ("1401", "1402", f"1{mark}405")])
    with pytest.raises(DataError, match=r"like .1.405. where the model has '1405'"):
        update(model, new)


@pytest.mark.parametrize("returned", [2, 5])
@pytest.mark.parametrize("in_training", [False, True])
def test_a_return_in_overlapping_tables_counts_once(returned, in_training, tmp_path):
    bought, back = (1401, 999, 5, END + 1), (1401, 999, -returned, END + 2)
    if in_training:
        model = train(tmp_path / "model", pd.concat([ORDERS, table(bought, back)]))
    else:
        model = train(tmp_path / "model", pd.concat([ORDERS, table(bought)]))
        model = update(model, table(back))
    model = update(model, table(back, (1402, 3, 1, END + 3)))
    assert amount(model, 1401, 999) == 5 - returned
    model = update(model, table(bought, (1401, 999, 4, END + 4), (1401, 999, -1, END + 5)))
    assert amount(model, 1401, 999) == 8 - returned


@pytest.mark.parametrize(("unit", "factor"), [(1, 1000), (1, 1e6), (1000, 1)])
def test_a_time_in_another_unit_is_a_faulty_row(unit, factor):
    times = ORDERS["time"].to_numpy(float)
    frame = ORDERS.assign(time=np.where(np.arange(len(times)) == 7, factor, unit) * times)
    with pytest.raises(DataError, match=r"row 8: the time '\d+' is in another unit"):
        TableReader(frame, timed=True).events()
    assert len(TableReader(frame, timed=True, skip_bad=True).events()) == len(frame) - 1


@pytest.mark.parametrize("seed", range(5))
def test_times_that_count_from_zero_are_in_one_unit(seed):
    rng = np.random.default_rng(seed)
    for times in (rng.uniform(0, 1e11, 999), rng.lognormal(20, 2, 999), rng.integers(0, 99, 999)):
        assert not in_another_unit(times.astype(float)).any()


def test_polars_needs_no_pyarrow():
    program = """
import sys
sys.modules["pyarrow"] = sys.modules["pandas"] = None
import polars
from ocrzoo.ratings.data.reading import TableReader
frame = polars.DataFrame({"user": ["a", "b"], "item": [1, 2], "rating": [4.0, 2.5]})
print(TableReader(frame).ratings().values.tolist())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[4.0, 2.5]\n", done.stderr
