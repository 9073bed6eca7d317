"""A shop's questions: baskets, repeat purchases, and results for pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import ocrzoo
from ocrzoo.errors import DataError, SettingsError
from tests.helpers import assert_same_weights, json_lines
from tests.ratings.clicks import TOPICS, clicks, topics, write

FIXED = {"factor_size": 12, "wd": 0.3, "confidence": 5, "count_power": 1, "penalty_power": 0.5}


@pytest.fixture(scope="module")
def events():
    return pd.DataFrame(clicks(), columns=["user", "item", "timestamp"])


@pytest.fixture(scope="module")
def shop(events, tmp_path_factory):
    out = tmp_path_factory.mktemp("shop")
    ocrzoo.train("mf", data=events, out=out, **FIXED, recency=0.5, threads=1)
    return ocrzoo.load(out)


def stars(users, seed=0):
    """Even users like even items, and odd users odd ones."""
    rng = np.random.default_rng(seed)
    pairs = [(user, item) for user in users for item in rng.choice(40, 24, replace=False)]
    rows = [(user, item, 1 + 4 * (user % 2 == item % 2)) for user, item in pairs]
    return pd.DataFrame(rows, columns=["user", "item", "rating"])


@pytest.fixture(scope="module", params=[True, False], ids=["ranking", "ratings alone"])
def films(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("films")
    settings = {"solver": "sgd", "factor_size": 4, "ranking": request.param, "threads": 1}
    ocrzoo.train("mf", data=stars(range(80)), out=out, **settings)
    return ocrzoo.load(out)


def scores(result):
    return {one.item: one.score for one in result.items}


def test_a_basket_adds_to_what_is_known_of_a_customer(shop, events, cli):
    plain, basket = shop.recommend("u0", top=30)[0], ["i1", "i7", "i13"]
    assert scores(shop.recommend("u0", 30, history=[])[0]) == pytest.approx(scores(plain), abs=1e-4)
    (both,) = shop.recommend(["u0"], history=basket, top=20)
    assert (both.user, both.known, topics(both)) == ("u0", True, {0, 1})
    assert not scores(both).keys() & {*basket, *events[events.user == "u0"].item}
    assert shop.recommend("nobody", history=basket)[0].items == shop.recommend_for(basket).items
    words = "--user", "u0", "--history", *basket, "--top", 20, "--json"
    (printed,) = json_lines(cli("recommend", shop.folder.path, *words)[1])
    assert [one["item"] for one in printed["items"]] == list(scores(both))
    with pytest.raises(SettingsError, match="`history` belongs to one user"):
        shop.recommend(["u0", "u1"], history=basket)


def test_quantities_weigh_the_items_of_a_basket(shop):
    for heavy, light in (("i1", "i2"), ("i2", "i1")):
        for basket in (
            {heavy: 50, light: 1},
            pd.Series([heavy] * 50 + [light], name="item").value_counts(),
        ):
            assert topics(shop.recommend_for(basket, top=3)) == {int(heavy[1])}
    assert shop.recommend_for({"i1": 1}).items == shop.recommend_for(["i1"]).items
    with pytest.raises(DataError, match="quantity -2 of i1"):
        shop.recommend("u0", history={"i1": -2})


def test_ids_and_baskets_mean_the_same_in_every_form(films):
    import torch

    ids = pd.DataFrame({"user": [17, 8]})
    for form in (ids, ids.values, ids.user, torch.tensor([17, 8]), list(torch.tensor([17, 8]))):
        assert films.recommend(form) == films.recommend(["17", "8"])
    assert (
        list(films.users.rows("17"))
        == list(films.users.rows(17))
        == [list(films.users).index("17")]
    )
    table = pd.DataFrame({"user": 7, "item": [30, 31], "rating": [5, 1]})
    for form in (table.set_index("item").rating, pd.Series({"30": 5, "31": 1})):
        assert films.recommend_for(form) == films.recommend_for({30: 5, 31: 1})
    for form in (table.item, table.set_index("user").item, table[["item"]]):
        assert films.recommend_for(form) == films.recommend_for([30, 31])
    for form in (pd.Series({30: 5, 31: 1}), [(30, 5)], table):
        with pytest.raises(DataError):
            films.recommend_for(form)


def test_a_callback_can_stop_the_final_fit_to_implicit_feedback(events, tmp_path):
    settings = {"data": events, "epochs": 10, "threads": 1, **FIXED, "recency": 0}
    report = ocrzoo.train("mf", **settings, callback=lambda event: np.True_, out=tmp_path)
    assert (report["stopped_by_callback"], report["steps"]) == (True, 1)


def test_new_ratings_move_a_known_users_predictions(films):
    options = {"top": 40, "include_seen": True}

    def rating_of_even_items(**more):
        items = films.recommend(0, **options, **more)[0].items
        return np.mean([one.rating for one in items if int(one.item) % 2 == 0])

    assert rating_of_even_items(history={}) == pytest.approx(rating_of_even_items(), abs=1e-3)
    disliked = dict.fromkeys(range(0, 20, 2), 1)
    as_a_stranger = [
        o.rating for o in films.recommend_for(disliked, **options).items if int(o.item) % 2 == 0
    ]
    assert (
        np.mean(as_a_stranger) + 0.5
        < rating_of_even_items(history=disliked)
        < rating_of_even_items() - 0.3
    )


def test_repeat_purchases_are_scored_beside_what_was_bought_before(shop, events, tmp_path, cli):
    again = events.sort_values("timestamp").groupby("user").tail(1)
    with pytest.raises(DataError, match="trained on all of these"):
        shop.evaluate(again)
    found = shop.evaluate(again, include_seen=True, top=20)
    assert found["repeats"] == found["samples"] == len(again)
    assert found["baselines"]["bought_before"]["ndcg"] == 1
    assert found["baselines"]["popularity"]["recall"] < 0.5 < 0.9 < found["recall"]
    path = write(tmp_path / "again.csv", again.values)
    _, out, _ = cli("evaluate", shop.folder.path, "--data", path, "--include-seen")
    assert "what they bought before 1.0000" in out


def test_only_and_exclude_narrow_what_is_recommended_and_what_can_be_missed(shop):
    later = pd.DataFrame([*clicks(seed=1), ("u1", "novelty", 0)], columns=["user", "item", "time"])
    first = [item for item in shop.items if int(item[1:]) % TOPICS == 0]
    only = shop.evaluate(later, only=first, top=20)
    assert only["ranked_users"] == 240 // TOPICS
    assert only["recall"] == only["baselines"]["popularity"]["recall"] == 1
    others = shop.evaluate(later, exclude=first, top=200)
    assert others["ranked_users"] == 200
    assert 0.99 < others["recall"] < 1
    assert others["coverage"] == pytest.approx(5 / 6)


def test_results_become_frames(shop, films, tmp_path):
    for model in (shop, films):
        users = [model.users[3], "nobody"]
        model.write_lists(tmp_path / "lists.parquet", users, top=3)
        written = pd.read_parquet(tmp_path / "lists.parquet")
        frame = model.recommend(users, top=3).to_frame()
        pd.testing.assert_frame_equal(frame, written, check_dtype=False, atol=1e-5)
        assert list(model.recommend_for(model.items[0]).to_frame()) == list(written)
        assert list(model.recommend([]).to_frame()) == list(written)
    assert list(films.predict([0, 1], 2).to_frame()["user"]) == ["0", "1"]
    assert list(shop.similar_items("i0", top=2).to_frame()["similar_to"]) == ["i0", "i0"]


def test_the_factors_give_the_scores(shop, films):
    for model in (shop, films):
        user = model.users[5]
        assert user in model.users
        assert "nobody" not in model.users
        assert list(model.users)[5] == user
        products = model.user_factors[5] @ model.item_factors.T
        found = scores(model.recommend(user)[0])
        assert products[model.items.rows(found)] == pytest.approx(list(found.values()), abs=1e-4)


@pytest.mark.parametrize("columns", [2, 3])
def test_a_sparse_matrix_is_the_table_of_its_entries(columns, tmp_path):
    table = stars(range(50)).sort_values(["user", "item"]).iloc[:, :columns]
    values = table.get("rating", np.ones(len(table)))
    matrix = sparse.coo_matrix((values, (table.user, table.item)), (60, 40))
    settings = {"model": "mf", "factor_size": 4, "epochs": 2, "ranking": columns == 2, "threads": 1}
    for name, data in (("frame", table), ("matrix", matrix.tocsc())):
        report = ocrzoo.train(**settings, data=data, out=tmp_path / name)
    assert report["settings"]["feedback"] == ("implicit", "ratings")[columns - 2]
    assert_same_weights(tmp_path / "frame", tmp_path / "matrix")


def test_an_update_adds_ratings_and_keeps_the_earlier_ones(films, tmp_path):
    changed = stars([0]).assign(rating=lambda table: 6 - table.rating)
    new = pd.concat([changed, stars(range(100, 110), seed=1)])
    report = ocrzoo.train(update=films.folder.path, data=new, out=tmp_path / "next", threads=1)
    assert report["settings"]["solver"] == "sgd"
    assert report["metrics"]["rmse"] < 0.8
    later = ocrzoo.load(tmp_path / "next")
    assert len(later.users) == 90
    assert len(later.factorization.pairs()) == 90 * 24
    ratings = later.predict([0, 2, 100, 101], 4).to_frame().rating
    assert list(ratings > 3) == [False, True, True, False]
    with pytest.raises(DataError, match="run from 20 to 100"):
        ocrzoo.train(
            update=tmp_path / "next", data=new.assign(rating=new.rating * 20), out=tmp_path / "x"
        )
