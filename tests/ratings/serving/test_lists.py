import csv
import json
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import pytest

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.ratings.data.arrays import Ids
from ocrzoo.ratings.data.items import mark_items, read_titles
from tests.helpers import json_lines
from tests.ratings.clicks import clicks, topics, write
from tests.ratings.data.test_reading import file

ROWS = [*clicks(), ("=1+1", "i0", 0), ("-7", "i0", 0), ("17850.0", "i0", 0)]
ITEMS = Ids(["007", "7", "Big, red hat", "unused"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    home = tmp_path_factory.mktemp("lists")
    ocrzoo.train("mf", data=write(home / "c.csv", ROWS), out=home / "model")
    ocrzoo.export_model(home / "model", home / "export", "onnx")
    return home / "export"


@pytest.fixture(scope="module")
def model(folder):
    return ocrzoo.load(folder)


def ids(found):
    return [one.item for one in found.items]


def test_a_list_holds_the_best_scores_among_its_candidates(model):
    seen = {item for user, item, _ in ROWS if user == "u3"}
    ranked = [
        one.item
        for one in sorted(model.predict("u3", model.items.names), key=lambda one: -one.rating)
    ]
    unseen = [item for item in ranked if item not in seen]
    assert ids(model.recommend("u3")[0]) == unseen[:10]
    assert ids(model.recommend("u3", include_seen=True)[0]) == ranked[:10]
    assert ids(model.recommend("u3", exclude=unseen[:2])[0]) == unseen[2:12]
    assert (
        ids(model.recommend("u3", only=[*seen, *unseen[20:23]], exclude=unseen[21:22])[0])
        == unseen[20:23:2]
    )
    with pytest.raises(DataError, match="none of the 1 items in `only`"):
        model.recommend("u3", only=["nothing"])


def test_a_new_user_is_fitted_as_the_trained_ones_are(model):
    history = [item for user, item, _ in ROWS if user == "u4"]
    new, old = model.recommend_for(history), model.recommend("u4")[0]
    assert (topics(new), new.known) == ({4}, True)
    assert len({*ids(new)} & {*ids(old)}) >= 8


def test_similar_items_share_the_topic(model):
    found = model.similar_items(["i1", "i2"], exclude=["i7"], top=18)
    assert [topics(one) for one in found] == [{1}, {2}]
    assert not {"i1", "i7"} & {*ids(found[0])}


def test_an_unknown_user_gets_the_most_popular_items_marked_as_such(folder, cli):
    counts = Counter(item for _, item, _ in ROWS)
    for words in (["--user", "nobody"], ["--history", "nothing"]):
        (found,) = json_lines(cli("recommend", folder, *words, "--json")[1])
        assert (found["known"], found["popular"]) == (False, True)
        assert [counts[one["item"]] for one in found["items"]] == sorted(counts.values())[::-1][:10]
    assert (
        "user nobody (unknown): the most popular items"
        in cli("recommend", folder, "--user", "nobody")[1]
    )


def test_a_whole_number_is_one_id_with_and_without_its_decimal_point(model):
    lists = model.recommend([17850, 17850.0, "17850", "17850.0", "17850.5"])
    assert [one.known for one in lists] == [True, True, True, True, False]


def test_all_lists_go_into_csv_and_parquet_where_text_stays_text(
    folder, model, cli, tmp_path, monkeypatch
):
    monkeypatch.setattr("ocrzoo.ratings.serving.top_k._CHUNK_SCORES", 5000)
    titles = {name: f'=cmd("{name}"),\né' for name in model.items.names}
    with (tmp_path / "names.csv").open("w", newline="", encoding="utf-8") as names:
        csv.writer(names).writerows([("item", "title"), *titles.items()])
    for name in ("l.csv", "l [1].parquet") * 2:
        words = ["--all", "--top", 3, "--names", tmp_path / "names.csv", "--out", tmp_path / name]
        assert json.loads(cli("recommend", folder, *words, "--json")[1])["rows"] == 3 * 243
    lists = model.recommend(model.users.names, top=3)
    expected = [
        (one.user, n, item, titles[item]) for one in lists for n, item in enumerate(ids(one), 1)
    ]
    (tmp_path / "l [1].parquet").rename(tmp_path / "l.parquet")
    assert (
        duckdb.read_parquet(str(tmp_path / "l.parquet")).project("#1, rank, item, title").fetchall()
        == expected
    )
    with (tmp_path / "l.csv").open(newline="", encoding="utf-8") as text:
        rows = [
            (row["user"], int(row["rank"]), row["item"], row["title"])
            for row in csv.DictReader(text)
        ]
    assert rows == [
        ("'" * (u == "=1+1") + u, n, item, "'" + title) for u, n, item, title in expected
    ]


def test_signed_numbers_stay_in_a_csv_file_and_other_changed_ids_are_counted(
    model, tmp_path, caplog
):
    numbers, formulas = ["+49171", "-7", "-1.5", "+0049"], ["+49 171", "-1+1", "@anna"]
    model.write_lists(tmp_path / "l.csv", numbers, top=1)
    assert "apostrophe" not in caplog.text
    model.write_lists(tmp_path / "l.csv", numbers + formulas, top=2)
    with (tmp_path / "l.csv").open(newline="") as text:
        users = [row["user"] for row in csv.DictReader(text)]
    assert users[::2] == numbers + [f"'{one}" for one in formulas]
    assert "3 ids or titles, such as '+49 171', have an apostrophe" in caplog.text


@pytest.mark.parametrize("name", ["mine.csv", "mine.parquet", "lists.xlsx"])
def test_a_file_of_the_users_is_never_replaced(name, folder, cli, tmp_path):
    (tmp_path / name).write_text("user,item\n")
    assert cli("recommend", folder, "--all", "--out", tmp_path / name)[0] == 2
    assert (tmp_path / name).read_text() == "user,item\n"


def test_evaluation_counts_new_pairs_and_the_share_of_items_listed(model, tmp_path):
    best = ids(model.recommend("u0")[0])
    rows = [("u0", best[1], 2), ("u0", "new", 1), ("u0", best[0], -1), ("nobody", "i0", 1)]
    rows += [(*row[:2], 1) for row in ROWS[:50]]
    found = model.evaluate(write(tmp_path / "t.csv", rows, "user,item,quantity"))
    ndcg = 1 / np.log2(3) / (1 + 1 / np.log2(3))
    scores = [found[key] for key in ("ranked_users", "recall", "ndcg", "coverage", "unknown_users")]
    assert scores == pytest.approx([1, 0.5, ndcg, 10 / 120, 1])


@pytest.mark.parametrize(
    "content",
    [
        "007\nBig, red hat\n",
        '\ufeffitem\r\n\r\n 007 \r\n"Big, red hat"\r\nunknown\r\n',
        "In stock\nshelf;Item ID\n7;007\n7;Big, red hat\n",
        "007\t7\nBig, red hat\t1\n",
    ],
)
def test_a_file_of_items_may_have_any_form(content, tmp_path):
    assert mark_items(file(tmp_path, content), ITEMS, "only").tolist() == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "content",
    [
        'movieId,title,genres\n007,"Heat, The (1995)",Crime\n7,2012,Drama\n',
        "007::Heat, The (1995)::Crime\n7::2012::Drama\n",
        "Films\n\nGenre;Name;Nr\nCrime;Heat, The (1995);007\nDrama;2012;7\nDrama;Again;7\n",
        "007 Heat, The (1995)\n7 2012\n",
        "Heat, The (1995)\t007\n2012\t7\n",
    ],
)
def test_a_table_of_titles_may_have_any_form(content, tmp_path):
    assert read_titles(file(tmp_path, content), ITEMS) == ["Heat, The (1995)", "2012", "", ""]


def test_row_numbers_are_not_taken_for_ids(tmp_path):
    items, rows = Ids(list("01234")), "0,4,Four\n1,2,Two\n2,3,Three\n"
    with pytest.raises(DataError, match="could be in column 1 or 2"):
        read_titles(file(tmp_path, rows), items)
    path = file(tmp_path, ",id,title\n" + rows)
    assert read_titles(path, items) == ["", "", "Two", "Three", "Four"]
    assert np.flatnonzero(mark_items(path, items, "only")).tolist() == [2, 3, 4]
    assert np.flatnonzero(mark_items(file(tmp_path, "1,3,4"), items, "only")).tolist() == [
        1,
        3,
        4,
    ]


def test_pandas_objects_and_single_ids_are_taken(model):
    frame = pd.DataFrame({"item": ["i1", "i7"], "name": ["a", "b"]})
    assert model.recommend_for(frame["item"]) == model.recommend_for(["i1", "i7"])
    assert "".join(read_titles(frame, model.items)) == "ab"
    assert mark_items(7, ITEMS, "only").tolist() == [False, True, False, False]


def test_titles_come_from_parquet_and_are_printed(folder, cli, tmp_path):
    query = "SELECT 'Film ' || range AS title, 'i' || range AS item FROM range(120)"
    duckdb.sql(query).write_parquet(str(names := tmp_path / "n.parquet"))
    (found,) = json_lines(cli("recommend", folder, "--user", "u1", "--names", names, "--json")[1])
    assert [one["title"] for one in found["items"]] == [
        f"Film {one['item'][1:]}" for one in found["items"]
    ]
    assert cli("recommend", folder, "--similar", "i5", "--names", names)[1].startswith(
        "item i5\tFilm 5\n"
    )
