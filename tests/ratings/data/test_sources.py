"""One table means the same from every kind of file and DataFrame."""

import datetime
import decimal
import importlib.util

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from ocrzoo.errors import DataError
from ocrzoo.formats.tables.database import database
from ocrzoo.ratings.data.arrays import UNKNOWN, Ids
from tests.ratings.data.test_reading import file, triples
from tests.ratings.readers import find_feedback, read_events, read_ratings

BERLIN = "Europe/Berlin"
ID_TYPES = ["float64", "Float64", "Int64", "UInt64", "object", "category", "string[python]"]
TEXT_TYPES = ["object", "category", "str", "string[python]"]
VALUE_TYPES = ["int8", "float32", "Int64", "object", "category", "str"]
DAY_TYPES = ["object", "datetime64[s]"]
TIME_FORMS = {
    **{unit: lambda t, unit=unit: t.dt.as_unit(unit) for unit in ("s", "ms", "us", "ns")},
    "zone": lambda t: t.dt.tz_localize("UTC").dt.tz_convert(BERLIN).dt.as_unit("ns"),
    "zone in seconds": lambda t: TIME_FORMS["zone"](t).dt.as_unit("s"),
    "objects": lambda t: t.astype(object),
    "objects with a zone": lambda t: TIME_FORMS["zone"](t).astype(object),
    "categories": lambda t: t.astype("category"),
    "text": lambda t: t.dt.strftime("%d %b %Y %H:%M:%S"),
    "numbers": lambda t: (t - pd.Timestamp(0)).dt.total_seconds(),
}
HAS_ARROW = importlib.util.find_spec("pyarrow") is not None  # which pandas needs only on request
if HAS_ARROW:
    ID_TYPES += ["int64[pyarrow]", "double[pyarrow]", "string[pyarrow]"]
    TEXT_TYPES += ["large_string[pyarrow]"]
    VALUE_TYPES += ["int32[pyarrow]"]
    DAY_TYPES += ["date32[pyarrow]", "timestamp[s][pyarrow]"]
    TIME_FORMS["arrow"] = lambda t: t.astype("timestamp[ms][pyarrow]")
    TIME_FORMS["arrow, zone"] = lambda t: TIME_FORMS["zone"](t).convert_dtypes(
        dtype_backend="pyarrow"
    )
INDEXES = {
    "plain": lambda frame: frame,
    "reversed": lambda frame: frame.set_axis(np.arange(len(frame))[::-1] * 3),
    "user": lambda frame: frame.set_index("user"),
    "time": lambda frame: frame.set_index("time"),
    "pair": lambda frame: frame.set_index(["user", "item"]),
}
rows = st.tuples(
    st.sampled_from([0, 7, 12504, 100_000, 2**53 - 1]),
    st.sampled_from(["007", "7", "4.5", "A7", "é, or not", str(2**70)]),
    st.integers(1, 9),
    st.integers(-(10**8), 2 * 10**9),
)


def sources(frame, folder):
    frame.to_csv(folder / "t.csv")
    frame.to_csv(folder / "semicolons.csv", sep=";", decimal=",")
    if HAS_ARROW:
        frame.to_parquet(folder / "t.parquet")
    else:
        columns = frame.reset_index(drop=frame.index.names == [None])
        duckdb.from_df(columns).write_parquet(str(folder / "t.parquet"))
    return [frame, folder / "t.csv", folder / "semicolons.csv", folder / "t.parquet"]


def quadruples(source):
    events = read_events(source, skip_bad=True, timed=True)
    return [(*row, time) for row, time in zip(triples(events), events.times, strict=True)]


@pytest.mark.parametrize("time_form", TIME_FORMS)
@settings(max_examples=2, phases=[Phase.generate])
@given(table=st.lists(rows, min_size=2, max_size=5), seed=st.integers(0, 10**6))
def test_one_table_gives_the_same_events_from_every_source(
    time_form, tmp_path_factory, table, seed
):
    rng = np.random.default_rng([seed, list(TIME_FORMS).index(time_form)])
    users, items, values, seconds = zip(*table, (None, "x", 1, 0), strict=True)  # nobody's row
    frame = pd.DataFrame(
        {
            "user": pd.Series(users, dtype="Int64").astype(str(rng.choice(ID_TYPES))),
            "item": pd.Series(items).astype(str(rng.choice(TEXT_TYPES))),
            "quantity": pd.Series(values).astype(str(rng.choice(VALUE_TYPES))),
            "time": TIME_FORMS[time_form](pd.Series(pd.to_datetime(seconds, unit="s"))),
        }
    )
    frame = INDEXES[rng.choice(list(INDEXES))](frame)
    for source in sources(frame, tmp_path_factory.getbasetemp()):
        assert quadruples(source) == [(str(user), *rest) for user, *rest in table], source


@pytest.mark.parametrize("kind", DAY_TYPES)
def test_days_are_their_midnights(kind, tmp_path):
    days = pd.Series([datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 4)]).astype(kind)
    frame = pd.DataFrame({"user": [1, 1, 2], "item": ["a", "b", "c"], "date": days})
    for source in sources(frame, tmp_path):
        assert quadruples(source) == [("1", "a", 1, 86_400), ("2", "c", 1, 3 * 86_400)]


@pytest.mark.parametrize(
    ("odd", "name"),
    [
        (4.5, "4.5"),
        ("007", "007"),
        ("A7", "A7"),
        (2**64 + 1, str(2**64 + 1)),
        (7.0, "7"),
        (decimal.Decimal("7.000"), "7"),
        (b"A7", "A7"),
    ],
)
def test_one_odd_id_among_thousands_of_objects_stays_as_it_is(odd, name):
    users = [*range(2501), odd, *range(2499)]
    frame = pd.DataFrame({"user": pd.Series(users, dtype=object), "item": 1})
    events = read_events(frame)
    assert events.user_ids.names[events.users[2501]] == name
    assert set(events.user_ids.names) == {*map(str, range(2501)), name}


def test_huge_integers_keep_every_digit(tmp_path):
    users = np.array([2**64 - 1, 2**64 - 2], np.uint64)
    frame = pd.DataFrame({"user": users, "item": pd.array([2**53 + 1, 2**53], "Int64")})
    for source in sources(frame, tmp_path):
        assert triples(read_events(source)) == [
            (str(2**64 - 1), str(2**53 + 1), 1),
            (str(2**64 - 2), str(2**53), 1),
        ]


@pytest.mark.parametrize("user", [np.float64(2**53 + 1), np.float64(10**18), np.float32(2**30)])
def test_ids_that_a_float_has_rounded_are_refused(user, tmp_path):
    for source in sources(pd.DataFrame({"user": [user], "item": ["a"]}), tmp_path):
        if user.itemsize == 4 and str(source).endswith(".csv"):
            continue  # text does not say that it came from a float32
        with pytest.raises(DataError, match="has rounded the id"):
            read_events(source)


def test_decimals_in_parquet_are_plain_ids_and_a_folder_adds_no_column(tmp_path):
    path = tmp_path / "rating=5" / "t.parquet"
    path.parent.mkdir()
    duckdb.sql("SELECT 7::DECIMAL(18, 3) AS user, 4.5::FLOAT AS item").write_parquet(str(path))
    assert (find_feedback(path), triples(read_events(path))) == ("implicit", [("7", "4.5", 1)])


def test_other_columns_and_labels_of_rows_do_no_harm():
    frame = pd.DataFrame({"user": [1, 1], "item": [2, 3], "tags": [["a"], {}], "z": [1j, 2j]})
    frame = frame.assign(price=pd.cut([1, 9], 2)).rename_axis("line")
    assert triples(read_events(frame)) == [("1", "2", 1), ("1", "3", 1)]
    assert find_feedback(frame[["user", "item"]]) == "implicit"


def test_values_as_text_are_read_as_in_a_file():
    frame = pd.DataFrame({"user": [1, 1], "item": [2, 3], "rating": ["4,5", " 3"]})
    assert read_ratings(frame).values.tolist() == [4.5, 3]
    with pytest.raises(DataError, match="thousands mark"):
        read_ratings(frame.assign(rating=["1.200", "3"]))


def test_the_spellings_of_a_whole_number_are_one_id_and_no_others(tmp_path):
    same, others = (
        ["100000", "100000.0", "100000,0", "100000.00", "1e+05"],
        ["1.000", "07.0", "1.10"],
    )
    content = "user;item\n" + "".join(f"a;{item}\n" for item in same + others)
    found = [item for _, item, _ in triples(read_events(file(tmp_path, content)))]
    assert found == ["100000"] * len(same) + others


def test_a_stored_id_with_a_decimal_point_matches_either_way_and_itself_first():
    stored = Ids(["12", "12.0", "13.0", "14"])
    assert stored.rows(["12", "12.0", 13, "13", "13.0", "14.0", "014"]).tolist() == [
        0,
        1,
        2,
        2,
        2,
        3,
        UNKNOWN,
    ]


@pytest.mark.parametrize("word", ["NA", "nan", "NULL", "\\N", "n/a", "#DIV/0!"])
def test_a_word_for_a_missing_number_is_no_user(word, tmp_path):
    path = file(tmp_path, f"user,item\n1.0,a\n{word},b\n2.0,c\n")
    with pytest.raises(DataError, match="line 3: the user is missing"):
        read_events(path)
    assert triples(read_events(path, skip_bad=True)) == [("1", "a", 1), ("2", "c", 1)]


def test_the_database_loads_no_extension_and_spills_into_no_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with database() as db:
        for name in ("autoinstall_known_extensions", "autoload_known_extensions"):
            assert db.execute("SELECT current_setting(?)", [name]).fetchall() == [(False,)]
        db.execute("SET memory_limit = '8MB'")
        with pytest.raises(duckdb.OutOfMemoryException):
            db.execute("CREATE TABLE big AS SELECT random() FROM range(5000000)")
    assert not list(tmp_path.iterdir())


def test_a_path_that_looks_like_an_address_is_a_local_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s3:").mkdir()
    frame = pd.DataFrame({"user": [1], "item": [2]})
    for path in sources(frame, tmp_path / "s3:")[1:]:
        assert triples(read_events(f"s3://{path.name}")) == [("1", "2", 1)]
