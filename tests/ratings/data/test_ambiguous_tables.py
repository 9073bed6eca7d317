"""Tables that could be misread are read rightly, or refused with the doubt."""

import numpy as np
import pandas as pd
import pytest

from ocrzoo.errors import DataError
from tests.ratings.data.test_reading import file, triples
from tests.ratings.readers import find_feedback, read_events, read_ratings


def lines(pattern, numbers=range(6)):
    return "".join(pattern.format(n=n, u=n % 3 + 1, i=n % 4 + 10) + "\n" for n in numbers)


def read(source):
    """As a run without flags reads it."""
    return (read_ratings if find_feedback(source) == "ratings" else read_events)(source)


@pytest.mark.parametrize(
    "content",
    [
        "user,timestamp\n" + lines("anna,2024-03-{i} 09:15:00"),
        "user,timestamp\n" + lines("u{u},17000000{i}"),
        "CustomerID;InvoiceDate\n" + lines("{u};{i}.03.2024"),
        "user_id,created_at\n" + lines("{u},17000000{i}"),
        "Clicks of May\n\ntime,item\n" + lines("2024-03-{i},Heat"),
        "user,quantity\n" + lines("anna,{u}"),
        "user,unit_price\n" + lines("anna,{i}.5"),
        lines("anna,17000000{i}"),
        "user,rating\n" + lines("anna,{u}"),
        "user,Datum,rating\n" + lines("anna,2024-03-{i},{u}"),
        lines("anna,2024-03-{i} 09:15:00"),
        pd.DataFrame({"user": [1, 2], "when": pd.to_datetime(["2024-03-01", "2024-03-02"])}),
    ],
    ids=range(12),
)
def test_a_table_without_users_or_items_is_refused(content, tmp_path):
    with pytest.raises(DataError, match=r"(is|would be) the (item|user).*`columns"):
        read(file(tmp_path, content) if isinstance(content, str) else content)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("user,page", "anna,home"),
        ("Kunde,Artikel", "u{u},{i}"),
        ("login,page", "u{u},p{i}"),
        (",user,item", "0,{u},{i}"),
    ],
)
def test_a_header_with_unusual_names_is_no_event(header, row, tmp_path):
    events = read(file(tmp_path, f"{header}\n{lines(row)}"))
    assert events.values.tolist() == [1] * 6


@pytest.mark.parametrize("content", ["anna,book\nbob,film\n", "user,tea\nuser,rye\n"])
def test_an_event_with_a_word_of_a_header_is_kept(content, tmp_path):
    assert len(read(file(tmp_path, content))) == 2


@pytest.mark.parametrize(
    "content",
    [
        lines("{n},{u},{i}"),
        lines("{n}\t{u}\t{i}", range(1, 7)),
        lines("{n},{u},{i}", range(0, 90, 3)),
        lines("{n},{u},{i}", np.random.default_rng(0).permutation(50)[:40]),
        "Nr;Kunde;Artikel\n" + lines("{n};{u};{i}"),
        pd.DataFrame([(n, n % 3, n % 4) for n in range(6)]),
    ],
    ids=range(6),
)
def test_numbers_of_rows_are_not_taken_for_users(content, tmp_path):
    source = file(tmp_path, content) if isinstance(content, str) else content
    with pytest.raises(DataError, match="only counts the rows: pass `columns"):
        read(source)
    assert len(read_events(source, "2,3" if isinstance(content, str) else "1,2").user_ids) <= 3


@pytest.mark.parametrize("name", ["id", "line", "order_no"])
def test_numbers_of_rows_are_not_taken_for_ratings(name, tmp_path):
    events = read(file(tmp_path, f"{name},user,item\n" + lines("{n},{u},{i}")))
    assert events.values.tolist() == [1] * 6


@pytest.mark.parametrize("many", ["1 200", "1\xa0200", "1'200", "1\u202f200,0"])
def test_spaces_between_thousands_and_the_minus_of_accounting_are_read(many, tmp_path):
    rows = "".join(f"a;tea;{value}\n" for value in (many, "(100)", "20-", "\u22123"))
    events = read_events(file(tmp_path, f"user;item;quantity\n{rows}"))
    assert triples(events) == [("a", "tea", 1077)]


def test_an_impossible_time_of_day_is_a_fault(tmp_path):
    rows = lines("a,b,2024-03-01 {i}:00") + "a,c,2024-03-01 25:61\n"
    path = file(tmp_path, f"user,item,time\n{rows}")
    with pytest.raises(DataError, match="line 8: '2024-03-01 25:61' is not a time"):
        read_events(path, timed=True)


def test_times_in_an_unknown_form_are_not_dropped_without_a_word(tmp_path, caplog):
    path = file(tmp_path, "user,item,date\n" + lines("a,b,Friday the {i}th"))
    assert read_events(path, timed=True).times is None
    assert "column date is not used, as 'Friday the 10th' is no time" in caplog.text


@pytest.mark.parametrize("total", ["Total,,9", "Grand Total,all,9", ",Summe:,9", "TOTAL,9"])
def test_a_row_of_totals_is_named_as_one(total, tmp_path):
    path = file(tmp_path, f"user,item,quantity\n{lines('u{u},{i},1')}\n{total}\n")
    with pytest.raises(DataError, match="line 9: it is a row of totals"):
        read_events(path)
    assert len(read_events(path, skip_bad=True)) == 6


@pytest.mark.parametrize("reading", [read, read_events])
def test_a_quantity_is_called_one(reading, tmp_path):
    with pytest.raises(DataError, match="line 8: the quantity 'two' is not a number"):
        reading(file(tmp_path, f"user,item,qty\n{lines('u{u},{i},1')}u1,9,two\n"))


def quantities(tmp_path, sep, values):
    rows = [("user", "item", "quantity"), *(("a", f"i{n}", v) for n, v in enumerate(values))]
    return read_events(file(tmp_path, "".join(sep.join(row) + "\n" for row in rows)))


@pytest.mark.parametrize(
    ("sep", "values"),
    [
        (";", ["1.200", "3"]),
        (";", ["1.234", "12.345"]),
        (";", ["2,5", "1.200"]),
        (";", ["3"] * 400 + ["1.200"]),
        ("\t", ["1.234", "3"]),
        (",", ["1.200", "3"]),
        (",", ["1.234", "1.234.567"]),
        ("\t", ["1,200", "2.5"]),
    ],
)
def test_a_mark_that_may_stand_between_thousands_is_refused(sep, values, tmp_path):
    with pytest.raises(DataError, match=r"line \d+: the value 1.2\d\d could hold .* thousands"):
        quantities(tmp_path, sep, values)


@pytest.mark.parametrize(
    ("sep", "values"),
    [
        (";", ["1.200", "0.500"]),
        (";", ["1.200"] * 400 + ["2.5"]),
        (";", ["1,200", "2,5"]),
        (",", ["4.500", "3.000"]),
        ("\t", ["4.500", "3.000"]),
        (",", ["4.125", "3"]),
    ],
)
def test_a_mark_that_the_table_shows_to_be_decimal_is_read_so(sep, values, tmp_path):
    found = [value for *_, value in triples(quantities(tmp_path, sep, values))]
    assert found == pytest.approx([float(value.replace(",", ".")) for value in values])
