import logging
from datetime import datetime, timezone

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocrzoo
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.ratings.data.arrays import Ids, Ratings
from ocrzoo.ratings.data.events import load_events
from ocrzoo.ratings.data.split import load_data
from ocrzoo.ratings.settings import RatingSettings
from tests.ratings import clicks
from tests.ratings.data.test_reading import FORMS, file, triples
from tests.ratings.readers import find_feedback, read_events, read_ratings

MOMENTS = [
    datetime(2020, *rest, tzinfo=timezone.utc) for rest in ((1, 25, 9), (2, 3, 0), (2, 3, 15))
]
ROWS = [("007", "A1"), ("7", "318"), ("17850", "é")]


def table(pattern, header=""):
    rows = zip(ROWS, MOMENTS, strict=True)
    return header + "".join(
        pattern.format(u=u, i=i, t=t, s=int(t.timestamp())) + "\n" for (u, i), t in rows
    )


def options(data, **more):
    return RatingSettings(data=data, **more)


UNTIMED = {
    "pairs": table("{u},{i}", "user,item\n"),
    "no header": table("{u}\t{i}"),
    "title": table("{u};{i}", "Clicks of May\n\nUSER;ITEM\n"),
    "title with a number": table("{u},{i}", "Clicks of 2020\n"),
    "title of two cells": table("{u};{i}", "Report;2024-05-01\nKunde;Artikel\n"),
    "comments": table("{u},{i}", "# Exported: 2019-08-13\n# Source: shop\nuser,item\n"),
    "rarer names": table("{i},{u}", "SKU,visitor_id\n"),
    "kind of event": table("{u},view,{i},5", "user,event,item,session_id\n"),
    "pandas": table("0,{u},{i}", ",user,item\n"),
    "pandas, other names": ",login,page\n"
    + "".join(f"{n},{u},{i}\n" for n, (u, i) in enumerate(ROWS)),
    "pandas, no names": ",0,1\n" + "".join(f"{n},{u},{i}\n" for n, (u, i) in enumerate(ROWS)),
    "R": '"","user_id","page"\n' + "".join(f'"{n}",{u},{i}\n' for n, (u, i) in enumerate(ROWS, 1)),
}
TIMED = {
    "seconds": table("{u},{i},{s}", "user,item,timestamp\n"),
    "no header": table("{u} {i} {s}"),
    "created": table("{u},{i},{s}", "user,item,created_at\n"),
    "iso": table("{t:%Y-%m-%d %H:%M:%S},{u},{i}", "InvoiceDate,CustomerID,StockCode\n"),
    "zulu": table("{u},{i},{t:%Y-%m-%dT%H:%M:%S.000Z}", "user,item,time\n"),
    "offset": table("{u},{i},{t:%Y-%m-%dT%H}:30:00+00:30", "user,item,time\n"),
    "american": table("{u},{i},{t.month}/{t.day}/{t:%Y %I:%M %p}", "user,item,Date\n"),
    "british": table("{u},{i},{t:%d/%m/%y %H:%M}", "user,item,Date\n"),
    "german": table("{u};{i};{t:%d.%m.%Y %H:%M}", "user;item;date\n"),
}


@pytest.mark.parametrize("content", [*UNTIMED.values(), *TIMED.values()], ids=[*UNTIMED, *TIMED])
def test_a_table_without_values_is_implicit_in_every_form(content, tmp_path):
    path = file(tmp_path, content)
    assert find_feedback(path) == "implicit"
    events = read_events(path, timed=True)
    assert triples(events) == [(*row, 1) for row in ROWS]
    times = None if events.times is None else events.times.tolist()
    assert times == ([one.timestamp() for one in MOMENTS] if content in TIMED.values() else None)


@pytest.mark.parametrize("form", FORMS)
def test_a_table_of_ratings_keeps_its_meaning(form, tmp_path):
    assert find_feedback(file(tmp_path, FORMS[form])) == "ratings"


@pytest.mark.parametrize(
    "content",
    [
        table("{u},{i},4 stars", "user,item,verdict\n"),
        table("{u},{i},good", "user,item,rating\n"),
        table("{u},{i},good"),
        table("{u},{i},4,9.5", "user,item,note,price\n"),
    ],
)
def test_what_may_be_ratings_is_never_taken_for_clicks(content, tmp_path):
    with pytest.raises(DataError, match=r'is not a number|feedback="implicit"'):
        ocrzoo.train("mf", data=file(tmp_path, content), out=tmp_path / "model")


def test_a_duration_is_a_value_and_no_time(tmp_path):
    events = read_events(file(tmp_path, table("{u},{i},90", "user,item,playtime\n")), timed=True)
    assert (events.values.tolist(), events.times) == ([90] * 3, None)


def test_an_id_or_a_date_is_no_count(tmp_path):
    for name, cell, times in (("session_id", 0, None), ("order_date", 20240331, [20240331] * 3)):
        events = read_events(
            file(tmp_path, table(f"{{u}},{{i}},{cell}", f"user,item,{name}\n")), timed=True
        )
        assert events.values.tolist() == [1] * 3
        assert times == (None if events.times is None else events.times.tolist())


@pytest.mark.parametrize("header", ["seller,buyer,rating", "account,visitor,rating"])
def test_one_rarer_name_does_not_change_the_order_of_the_columns(header, tmp_path):
    assert triples(read_ratings(file(tmp_path, f"{header}\na,b,3\n"))) == [("a", "b", 3)]


@pytest.mark.parametrize("second", ["02/01/2020", "01/02/2020"])
def test_dates_that_read_both_ways_are_refused(second, tmp_path):
    path = file(tmp_path, f"user,item,date\n1,2,01/02/2020\n1,3,{second}\n")
    with pytest.raises(DataError, match="the day or the month could come first"):
        read_events(path, timed=True)
    assert len(load_events(options(path, split="random")).everything) == 2


@pytest.mark.parametrize("kind", ["TIMESTAMP", "TIMESTAMPTZ", "VARCHAR"])
def test_parquet_gives_the_same_times(kind, tmp_path):
    rows = duckdb.read_csv(str(file(tmp_path, TIMED["zulu"], "t.csv")), all_varchar=True)
    rows.project(f"#1, #2, #3::{kind} AS time").write_parquet(str(tmp_path / "t.parquet"))
    assert find_feedback(tmp_path / "t.parquet") == "implicit"
    times = read_events(tmp_path / "t.parquet", timed=True).times
    assert times.tolist() == [one.timestamp() for one in MOMENTS]


ORDERS = """Invoice,StockCode,Quantity,UnitPrice,CustomerID,Date
1,A,2,9.5,5.0,2020-01-01
1,B,1,9.5,,2020-01-01
2,A,3,9.5,5.0,2020-01-03
C3,C,-1,9.5,6.0,2020-01-04
4,B,0,9.5,5.0,2020-01-04
5,B,4,9.5,7.0,soon
6,B,4,9.5,8.0,2020-01-02
"""


def test_orders_add_up_and_every_other_row_is_accounted_for(tmp_path, caplog):
    with pytest.raises(DataError, match=r"line 3: the user is empty \(`skip_bad=True`"):
        read_events(path := file(tmp_path, ORDERS))
    pairs = read_events(path, skip_bad=True, timed=True).summed()
    assert triples(pairs) == [("5", "A", 5), ("8", "B", 4)]
    assert (pairs.user_ids.names, pairs.times[0] - pairs.times[1]) == (["5", "8"], 86_400)
    for words in (
        "Skipping 2 faulty rows",
        "line 3: ",
        "line 7: 'soon'",
        "1 rows with a quantity of 0",
        "1 rows with a negative value",
    ):
        assert words in caplog.text


def test_faulty_rows_of_ratings_and_of_a_dataframe_can_be_skipped(tmp_path):
    assert triples(read_ratings(file(tmp_path, "1,2,3\n1,3,x\n,3,4\n"), skip_bad=True)) == [
        ("1", "2", 3)
    ]
    frame = pd.DataFrame({"user": [np.nan, 4], "item": ["a", "b"]})
    events = read_events(frame, skip_bad=True)
    assert (triples(events), events.item_ids.names) == ([("4", "b", 1)], ["b"])


@pytest.mark.parametrize(
    ("values", "suggested"),
    [
        ([1], True),
        ([1, 1, 1, 2, 5], True),
        ([2, 6, 12, 12, 240], True),
        ([1, 3, 4, 5, 5], False),
        ([0, 1, 1], False),
        ([5, 40, 60, 100], False),
    ],
)
def test_values_like_counts_get_a_suggestion(values, suggested, tmp_path, caplog):
    caplog.set_level(logging.WARNING)
    load_data(options(file(tmp_path, "".join(f"a,{n},{v}\n" for n, v in enumerate(values * 3)))))
    assert ('feedback="implicit"' in caplog.text) == suggested


@given(
    st.lists(st.tuples(*[st.integers(0, 3)] * 2, st.integers(1, 5), st.integers(0, 9)), min_size=1)
)
def test_summing_keeps_each_pairs_total_and_last_time(rows):
    ids = Ids(list("abcd"))
    pairs = Ratings(ids, ids, *np.array(rows).T).summed()
    own = {
        pair: [row for row in rows if row[:2] == pair] for pair in sorted({row[:2] for row in rows})
    }
    expected = [
        (*pair, sum(r[2] for r in all_), max(r[3] for r in all_)) for pair, all_ in own.items()
    ]
    assert list(zip(pairs.users, pairs.items, pairs.values, pairs.times, strict=True)) == expected


def test_the_latest_events_are_held_out_and_reach_no_weight(tmp_path):
    rows = clicks.clicks()
    data = load_events(options(clicks.write(tmp_path / "c.csv", [*rows, (*rows[0][:2], 2e9)])))
    assert data.train.times.max() < data.held.times.min()
    assert (len(data.train), len(data.held), data.train.values.max()) == (1944, 216, 1)
    assert data.everything.values.max() == 2


def test_where_users_come_one_after_the_other_each_gives_their_last_event(tmp_path):
    rows = [(user, item, at) for at, (user, item, _) in enumerate(sorted(clicks.clicks()))]
    data = load_events(options(clicks.write(tmp_path / "c.csv", rows)))
    assert sorted(data.held.times) == list(range(8, len(rows), 9))


def test_ratings_are_split_by_time_only_on_request(tmp_path):
    rows = [(user, item, at, time) for at, (user, item, time) in enumerate(clicks.clicks())]
    path = clicks.write(tmp_path / "r.csv", rows, "user,item,rating,timestamp")
    assert load_data(options(path)).held.values.min() < 100
    assert sorted(load_data(options(path, split="time")).held.values) == list(range(1944, 2160))
    with pytest.raises(SettingsError, match="`time_column`"):
        load_data(options(file(tmp_path, FORMS["clean"]), split="time"))
