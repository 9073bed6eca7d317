"""Runs that were stored before tables, labels and pages came to be read differently."""

import json
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.ratings.data.events import load_events
from ocrzoo.ratings.data.split import DataOptions, load_data
from ocrzoo.ratings.request import RatingRequest
from tests.helpers import interrupt, quick

SAMPLES = Path(__file__).with_name("samples") / "v2"
PAIRS = [(1 + n * 7 % 12, n * n % 11) for n in range(40)]


def sample(name, tmp_path):
    return shutil.copytree(SAMPLES / name, tmp_path / "run")


def test_a_run_on_returns_ends_as_it_would_have_and_is_still_scored(tmp_path):
    run = sample("old_rules/mf_returns", tmp_path)
    expected = json.loads((run / "expected.json").read_text())
    files = {"data": str(run / "orders.csv"), "val": str(run / "later.csv")}
    report = json.loads((run / "report.json").read_text())
    report["settings"] |= files
    (run / "report.json").write_text(json.dumps(report))
    assert ocrzoo.load(run).evaluate()["ndcg"] == pytest.approx(expected["stopped_ndcg"])

    assert ocrzoo.train(resume=run, **files)["resumed_from_step"] == 7
    model = ocrzoo.load(run)
    assert (model.users.names, model.items.names) == (expected["users"], expected["items"])
    scores = [pair.rating for pair in model.predict(["1"], model.items.names)]
    assert scores == pytest.approx(expected["scores"], abs=1e-4)
    assert model.evaluate()["ndcg"] == pytest.approx(expected["ndcg"])


def test_a_factorization_still_refuses_a_changed_table(tmp_path):
    run = sample("old_rules/mf_returns", tmp_path)
    with (run / "orders.csv").open("a") as file:
        file.write("0,3,1\n")
    with pytest.raises(DataError, match="changed since the checkpoint"):
        ocrzoo.train(resume=run, data=run / "orders.csv", val=run / "later.csv")


def table(header, row):
    def write(folder):
        lines = [header, *(row(n, *pair) for n, pair in enumerate(PAIRS))]
        (folder / "table.csv").write_text("\n".join(filter(None, lines)) + "\n")
        return folder / "table.csv"

    return write


def frame(_):
    users, items = np.array(PAIRS).T
    times = (1_700_000_000_000_000 + 1_234_567 * np.arange(len(PAIRS))).astype("datetime64[us]")
    return pd.DataFrame({"user": users.astype("f4") * 2**24, "item": items, "timestamp": times})


def parquet(folder):
    duckdb.from_df(frame(folder)).write_parquet(str(folder / "table.parquet"))
    return folder / "table.parquet"


RATINGS = {
    "floats": table("user,item,rating", lambda n, u, i: f"{u}{'.0' * (n > 20)},{i}.0,{n % 5}"),
    "missing": table("user,item,rating", lambda n, u, i: f"{'NA' if u == 3 else u},{i},{n % 5}"),
    "thousands": table("user;item;rating", lambda n, u, i: f"{u};{i};{n % 5 or '1.200'}"),
    "accounting": table("user,item,rating", lambda n, u, i: f"{u},{i},{'(3)' if n == 9 else 2}"),
    "row numbers": table("", lambda n, u, i: f"{n},{u},{i}"),
}
EVENTS = {
    "returns": table("user,item,quantity", lambda n, u, i: f"{u % 4},{i},{n % 4 + n % 3 - 1}"),
    "half a header": table("user,page", lambda n, u, i: f"{chr(97 + u)}x,{chr(97 + i)}y"),
    "unusual header": table("who,what", lambda n, u, i: f"u{u},p{i}"),
    "prices": table("user,price", lambda n, u, i: f"{u},{i}"),
    "paid": table("user,item,paid", lambda n, u, i: f"{u},{i},{1 + n % 4}"),
    "index": table("n,user,item", lambda n, u, i: f"{n + 1},{u},{i}"),
    "frame": frame,
    "parquet": parquet,
}
# How the fingerprints begin that ocrzoo stored for these tables when it had the first rules.
STORED = {
    "floats": "630535534960",
    "missing": "019081d33c3f",
    "thousands": "5745b44c5991",
    "accounting": "6ea719befe0f",
    "row numbers": "1ccbec51bc58",
    "returns": "41de7dd7b08b",
    "half a header": "4e7105f9b9c8",
    "unusual header": "3aa600591791",
    "prices": "4dbca8387674",
    "paid": "4dbca8387674",
    "index": "10eb601a60e9",
    "frame": "be9ca436b648",
    "parquet": "be9ca436b648",
}


@pytest.mark.parametrize("name", RATINGS | EVENTS)
def test_the_first_rules_give_the_stored_fingerprint_and_the_second_do_not(name, tmp_path):
    data, load = (RATINGS | EVENTS)[name](tmp_path), load_data if name in RATINGS else load_events

    def fingerprint(rules):
        request = RatingRequest(data=data, skip_bad=True, table_rules=rules)
        return load(DataOptions.of(vars(request))).fingerprint[:12]

    assert fingerprint(1) == STORED[name]
    try:
        today = fingerprint(2)
    except DataError:
        today = None
    assert today != STORED[name]


def test_a_run_on_labels_with_no_break_spaces_goes_on_with_a_warning(tmp_path, caplog):
    run = sample("old_rules/lstm_ctc_spaces", tmp_path)
    done = ocrzoo.train(resume=run, data=run / "lines")
    assert (done["resumed_from_step"], done["finished"]) == (7, True)
    assert done["settings"]["charset"] == "12 "
    assert "reads it differently" in caplog.text


def test_a_detector_goes_on_with_a_warning_if_its_lines_are_now_others(tmp_path, caplog):
    run = sample("line_detector", tmp_path)
    text = (run / "pages/page.xml").read_text()
    start, end = text.index("<TextLine"), text.index("</TextLine>") + len("</TextLine>")
    (run / "pages/page.xml").write_text(text[:start] + text[end:])
    assert ocrzoo.train(resume=run, data=run / "pages")["resumed_from_step"] == 7
    assert "reads it differently" in caplog.text


def test_a_run_of_today_refuses_changed_labels(pictures, tmp_path, monkeypatch):
    interrupt(monkeypatch, quick("lstm_ctc", data=pictures, val_size=4), tmp_path / "run")
    next(pictures.iterdir()).unlink()
    with pytest.raises(DataError, match="changed since the checkpoint"):
        ocrzoo.train(resume=tmp_path / "run")
