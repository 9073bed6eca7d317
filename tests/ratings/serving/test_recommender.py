"""Two camps of users, each fond of its own half of the items."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.ratings.serving.top_k import best_columns, ranking_scores
from tests.helpers import json_lines


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home, rng = tmp_path_factory.mktemp("camps"), np.random.default_rng(0)
    rows = [
        (user, f"i{item}", (4.5 if user % 2 == item % 2 else 1.5) + rng.choice([-0.5, 0, 0.5]))
        for user in range(80)
        for item in (range(2, 30) if user == 0 else rng.choice(30, 15, replace=False))
    ]
    rows += [("007", f"i{item}", 1 if item % 2 else 5) for item in range(8)] + [(0, "obscure", 5)]
    (home / "r.csv").write_text("".join(f"{u},{i},{r}\n" for u, i, r in rows))
    ocrzoo.train("mf", data=home / "r.csv", solver="sgd", threads=1, out=home / "model")
    return home


@pytest.fixture(scope="module")
def model(home):
    return ocrzoo.load(home / "model")


def camps(found):
    return {int(one.item[1:]) % 2 for one in found.items}


def test_ids_are_text_however_they_are_asked_for(model):
    number, text, floating, other = model.predict([7, "7", np.float64(7), "007"], "i1")
    assert number == text == floating
    assert (text.known, other.known) == (True, True)
    assert text.rating > 3.5 > 2.5 > other.rating
    with pytest.raises(DataError, match="2 users cannot be paired with 3 items"):
        model.predict([1, 2], [1, 2, 3])


def test_unknown_ids_fall_back_to_the_biases(model):
    found = model.predict(["nobody", "7", "nobody"], ["i1", "nothing", "nothing"])
    biases = [
        model.factorization.item_table[model.items.rows(["i1"])[0], -1],
        model.factorization.user_table[model.users.rows([7])[0], -1],
        0,
    ]
    assert [one.known for one in found] == [False] * 3
    assert [one.rating for one in found] == pytest.approx(
        model.factorization.mean + model.factorization.scale * np.array(biases)
    )


def test_recommendations_are_personal_unseen_and_never_padded(model, home):
    nearly_all, odd, nobody = model.recommend([0, 7, "nobody"], top=5)
    seen = {line.split(",")[1] for line in (home / "r.csv").read_text().split() if line[:2] == "7,"}
    assert [one.item for one in nearly_all.items] == ["i0", "i1"]
    assert camps(odd) == {1}
    assert not seen & {one.item for one in odd.items}
    assert [one.rating for one in odd.items] == pytest.approx(
        [p.rating for p in model.predict(7, [one.item for one in odd.items])], abs=1e-5
    )
    assert (nobody.known, len(nobody.items)) == (False, 5)


def test_an_item_with_one_good_rating_does_not_lead(model):
    def place(**options):
        return [one.item for one in model.recommend("nobody", 99, **options)[0].items].index(
            "obscure"
        )

    assert place(popularity=0) < 10 < 25 < place()


def test_a_new_user_and_similar_items(model):
    found = model.recommend_for({"i1": 5, "i3": 4.5, "i2": 1, "nothing": 3}, top=8)
    assert (found.known, camps(found)) == (True, {1})
    assert not {"i1", "i3"} & {one.item for one in found.items}
    assert not model.recommend_for({"nothing": 3}).known
    with pytest.raises(DataError, match="not on the scale of 1 to 5"):
        model.recommend_for({"i1": 80})
    similar, unknown = model.similar_items(["i4", "nothing"])
    assert camps(similar) == {0}
    assert "i4" not in [one.item for one in similar.items]
    assert unknown == ("nothing", False, [])


def test_evaluation_counts_unknown_ids_and_beats_its_baselines(model, tmp_path):
    (tmp_path / "test.csv").write_text("0,i0,5\n0,nothing,5\nnobody,i0,1\n")
    metrics = model.evaluate(tmp_path / "test.csv", top=1)
    predicted = [one.rating for one in model.predict([0, 0, "nobody"], ["i0", "nothing", "i0"])]
    assert metrics["mae"] == pytest.approx(np.abs(np.array(predicted) - [5, 5, 1]).mean())
    assert [metrics[key] for key in ("samples", "unknown_users", "unknown_items")] == [3, 1, 1]
    assert [metrics[key] for key in ("precision", "recall", "ndcg")] == [1, 0.5, 1]
    held = model.evaluate()
    assert held["rmse"] < 0.7 < 1.4 < held["baselines"]["biases"]["rmse"]
    assert held["ndcg"] > held["baselines"]["popularity"]["ndcg"]


def test_ranking_scores_of_a_small_example():
    ndcg = (1 / math.log2(3)) / (1 + 1 / math.log2(3))
    assert ranking_scores(np.array([[False, True, False]]), np.array([2]), 3)[0] == pytest.approx(
        [1 / 3, 0.5, ndcg]
    )


@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([1, 12, 300, 2000]), st.booleans())
def test_the_top_is_that_of_a_full_sort(seed, top, width, ties):
    rng = np.random.default_rng(seed)
    scores = rng.integers(6 if ties else 10**6, size=(4, width)).astype(np.float32)
    seen = rng.random((4, width)) < [[0], [0.5], [0.99], [1]]
    for best, row, skip in zip(
        best_columns(scores.copy(), csr_matrix(seen), top), scores, seen, strict=True
    ):
        assert (
            best[best >= 0].tolist()
            == [i for i in np.argsort(-row, kind="stable") if not skip[i]][:top]
        )


def test_predict_stops_at_a_faulty_row_unless_it_may_skip_it(home, cli, tmp_path):
    (tmp_path / "pairs.csv").write_text("user,item\n007,i1\n,i2\n007,i3\n")
    status, out, err = cli("predict", home / "model", tmp_path / "pairs.csv")
    assert (status, out) == (2, "")
    assert "line 3: the user is empty (--skip-bad" in err
    status, out, err = cli("predict", home / "model", tmp_path / "pairs.csv", "--skip-bad")
    assert (status, [line.split("\t")[1] for line in out.splitlines()]) == (0, ["i1", "i3"])
    assert "Skipping 1 faulty row" in err


def test_the_commands_answer_in_the_files_own_ids(home, model, cli, tmp_path):
    (tmp_path / "pairs.csv").write_text("item,user\ni1,007\ni1,nobody\n")
    rows = json_lines(cli("predict", home / "model", tmp_path / "pairs.csv", "--json")[1])
    assert rows == [one._asdict() for one in model.predict(["007", "nobody"], "i1")]
    first, second = json_lines(
        cli("recommend", home / "model", "--user", 0, "x", "--top", 3, "--json")[1]
    )
    assert (first["user"], first["known"], second["known"]) == ("0", True, False)
    assert [one["item"] for one in first["items"]] == ["i0", "i1"]
    assert first["items"][0]["score"] > first["items"][1]["score"]
    assert cli("recommend", home / "model", "--rated", "i1=5", "--top", 2)[1].count("\n") == 3
    assert cli("recommend", home / "model", "--similar", "i1")[1].startswith("item i1\n")
    assert "biases alone" in cli("evaluate", home / "model", "--data", home / "r.csv")[1]
