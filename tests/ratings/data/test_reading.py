import csv
import gzip
import io
import logging

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import Ids, Ratings, hold_out
from tests.ratings.readers import read_pairs, read_ratings

ROWS = [("007", "NA", 4.5), ("7", "318", 1.0), ("16777216", "318", 3.0), ("16777217", "é", 0.5)]


def table(pattern, header=""):
    return header + "".join(
        pattern.format(u=u, i=i, r=r, n=n, c=str(r).replace(".", ","))
        for n, (u, i, r) in enumerate(ROWS)
    )


def triples(ratings):
    users, items = ratings.user_ids.names, ratings.item_ids.names
    return [
        (users[u], items[i], r)
        for u, i, r in zip(ratings.users, ratings.items, ratings.values, strict=True)
    ]


def file(tmp_path, content, name="ratings [1].csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


CLEAN = table("{u},{i},{r}\n", "user,item,rating\n")
FORMS = {
    "clean": CLEAN,
    "no header": table("{u},{i},{r}\n"),
    "ratings.csv": table("{u},{i},{r},964982703\n", "userId,movieId,rating,timestamp\n"),
    "u.data": table("{u}\t{i}\t{r}\t881250949\n"),
    "ratings.dat": table("{u}::{i}::{r}::978300760\n"),
    "aligned": table(" {u:10} {i:5}  {r}\n"),
    "spaces around": table("{u} , {i} , {r} \n", "User ID, Item ID, Rating\n"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": table("{u};{i};{c}\n", "sep=;\nUSER;ITEM;RATING\n"),
    "decimal commas, no header": table("{u};{i};{c}\n"),
    "quoted": table('"{u}","{i}","{c}"\n', '"user","item","rating"\n'),
    "title": "My ratings of 2020\n\n" + CLEAN,
    "title, no header": "My ratings,,\n" + table("{u},{i},{r}\n"),
    "padded": table(",{u},{i},{r},\n,,,,\n", "Ratings,,,,\n,,,,\n,user,item,rating,\n"),
    "reordered": table("{r},{i},{u}\n", "Rating,movie_id,user_id\n"),
    "pandas": table("{n},{u},{i},{r}\n", ",user,item,rating\n"),
    "pandas, no names": table("{n},{u},{i},{r}\n", ",0,1,2\n"),
    "other words": table("{u}|{i}|{r}\n", "Kunde|Artikel|Note\n"),
    "big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "reviews": table(
        '{u},{i},{r},"Good, I think.\nReally ""good"""\n', "user,item,rating,review\n"
    ),
    "stray quotes": table('{u}\t{i}\t{r}\t"so {n}\n', "user\titem\trating\treview\n"),
    "two files joined": CLEAN.replace("16777216,", "user,item,rating\n16777216,"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ratings(form, tmp_path):
    assert triples(read_ratings(file(tmp_path, FORMS[form]))) == ROWS


def test_gzip_parquet_and_a_dataframe(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["user", "item", "rating"])
    duckdb.from_df(frame).write_parquet(str(tmp_path / "r.parquet"))
    packed = file(tmp_path, gzip.compress(FORMS["ratings.dat"].encode()), "r.dat.gz")
    for source in (frame, tmp_path / "r.parquet", packed):
        assert triples(read_ratings(source)) == ROWS
    numbers = pd.DataFrame({"stars": [2, 3], "userId": [7.0, 8.0], "movieId": [2**40, 1]})
    assert triples(read_ratings(numbers)) == [("7", str(2**40), 2), ("8", "1", 3)]
    numbers.loc[1, "userId"] = np.nan
    with pytest.raises(DataError, match="row 2"):
        read_ratings(numbers)


def test_flags_settle_what_cannot_be_told(tmp_path):
    path = file(tmp_path, table("{n}~{r}~{u}~{i}\n", 'a~b"; DROP~c~d\n'))
    assert triples(read_ratings(path, ["c", "D", 'b"; DROP'], "~")) == ROWS
    assert triples(read_ratings(path, ["3", "4", "2"], "~")) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\n1,2,nan\n", "line 7: the rating 'nan'"),
        (CLEAN + "1,2,inf\n", "line 6: the rating 'inf'"),
        (CLEAN + "1,2,\n", "line 6: the rating ''"),
        (CLEAN + "1,2\n", "line 6: 2 columns"),
        (CLEAN + "1,2,4,5\n", "line 6: 4 columns"),
        (CLEAN + ",2,4\n", "line 6: the user is empty"),
        (CLEAN.encode("cp1252"), "line 5: not UTF-8"),
        ("1,2,\n" + "3,4,5\n" * 3, "line 1: the rating ''"),
        ("1,2,nan\n" + "3,4,5\n" * 3, "line 1: the rating 'nan'"),
        ("1,2\n" + "3,4,5\n" * 3, "line 1: 2 columns"),
        (table("{n},{u},{i},{r}\n"), "only counts the rows: pass `columns"),
        (table("{u},{i},964982703,{r}\n"), "does not hold ratings: pass `columns"),
        (table("{u},{i},{r},1\n", "a,b,c,d\n"), "pass `columns"),
        ("user;item;rating\n1;2;1,250\n", "decimal comma or a thousands mark"),
        (CLEAN + "1.23457E+11,2,4\n", "rounded the id"),
        ("1~2~3\n", "pass `sep`"),
        ("user,item,rating\n", "no rows"),
        ("", "empty"),
        ("u,a,b,c,d\n" + "".join(f"x{n},{n % 5},3,,{n % 3}\n" for n in range(6)), "like a matrix"),
        ("".join(f"{n},{n % 5},3,4,{n % 3},1\n" for n in range(6)), "like a matrix"),
        (CLEAN + "1," + "x" * 2**21 + ",3\n", "line 6: over the limit"),
    ],
    ids=range(21),
)
def test_a_fault_is_named_with_its_line_or_its_flag(content, message, tmp_path):
    with pytest.raises(DataError, match=message):
        read_ratings(file(tmp_path, content))


def test_of_a_pair_rated_twice_the_last_counts(tmp_path, caplog):
    ratings = read_ratings(file(tmp_path, "1,1,2\n2,1,3\n1,1,5\n"))
    assert triples(ratings) == [("2", "1", 3), ("1", "1", 5)]
    assert "the last rating of each pair counts" in caplog.text


@pytest.mark.parametrize(
    "content", ["user,item\n7,1\n7,1\n", "7,1\n7,1\n", "7\t1\t4\t9\n7\t1\t5\t9\n"]
)
def test_pairs_keep_their_rows(content, tmp_path):
    assert triples(read_pairs(file(tmp_path, content))) == [("7", "1", 1)] * 2


@given(st.integers(0, 999), st.integers(0, 20))
def test_holding_out_loses_nothing_and_leaves_no_row_untrained(seed, count):
    rng, ids = np.random.default_rng(seed), Ids(list("abcdefghijklmnopqrst"))
    ratings = Ratings(ids, ids, *rng.integers(20, size=(2, 60)), np.arange(60))
    shuffled, cut = hold_out(ratings, count, rng)
    assert sorted(triples(shuffled)) == sorted(triples(ratings))
    assert len(ratings) - cut <= count
    assert set(shuffled[:cut].users) == set(ratings.users)
    assert set(shuffled[:cut].items) == set(ratings.items)


@pytest.mark.parametrize("first", range(5))
def test_no_pair_is_taken_for_a_title(first, tmp_path):
    pairs = ["anna,Heat", "bob,Casino", "carl,Alien", "dora,2012", "eve,Heat"]
    pairs = pairs[first:] + pairs[:first]
    found = triples(read_pairs(file(tmp_path, "\n".join(pairs))))
    assert [f"{user},{item}" for user, item, _ in found] == pairs


def test_quotes_in_a_tab_separated_item_stay(tmp_path):
    rows = [("1", '"Live" vol 1', 4), ("1", '"Live" vol 2', 3), ("2", '12" single', 5)]
    assert triples(read_ratings(file(tmp_path, "".join("%s\t%s\t%d\n" % r for r in rows)))) == rows  # noqa: UP031


def test_lines_that_are_not_data_are_reported(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    read_ratings(file(tmp_path, FORMS["title"]))
    assert "line 1 is a title or a comment: 'My ratings of 2020'" in caplog.text


cells = st.text('ab7 ,;"\n#', min_size=1, max_size=5).map(lambda text: f"x{text}y")


@given(
    st.lists(st.tuples(cells, cells, st.sampled_from([1, 2.5])), min_size=1, max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_spreadsheet_wrote_is_read_back(tmp_path_factory, rows, sep, quoting):
    writer = csv.writer(content := io.StringIO(), delimiter=sep, quoting=quoting)
    writer.writerows([("user", "item", "rating"), *rows])
    path = file(tmp_path_factory.getbasetemp(), content.getvalue())
    last = sorted((*pair, value) for pair, value in {row[:2]: row[2] for row in rows}.items())
    assert sorted(triples(read_ratings(path))) == last


def test_too_many_rows_are_refused_before_they_are_held(tmp_path, monkeypatch):
    monkeypatch.setattr("ocrzoo.formats.tables.table.available_memory", lambda: 10**6)
    packed = gzip.compress(b"1,2,3\n" * 10**6)
    with pytest.raises(DataError, match="which is the limit with"):
        read_ratings(file(tmp_path, packed * 1000, "r.csv.gz"))
