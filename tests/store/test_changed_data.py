"""Stored runs whose files are read differently now, or have changed."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import ocrzoo
from ocrzoo.errors import DataError
from ocrzoo.store.checkpoint import read_group
from tests.helpers import interrupt, quick

SAMPLES = Path(__file__).with_name("samples") / "v2"


def sample(name, tmp_path):
    return shutil.copytree(SAMPLES / name, tmp_path / "run")


def test_a_run_on_returns_goes_on_under_todays_rules_with_a_warning(tmp_path, caplog):
    run = sample("old_rules/mf_returns", tmp_path)
    done = ocrzoo.train(resume=run, data=run / "orders.csv", val=run / "later.csv")
    assert (done["resumed_from_step"], done["finished"]) == (7, True)
    assert "reads it differently" in caplog.text
    assert ocrzoo.load(run).evaluate()["ndcg"] == pytest.approx(done["metrics"]["ndcg"])


def as_of_an_earlier_release(run):
    with zipfile.ZipFile(run / "checkpoint.npz") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    files["header.json"] = json.dumps(json.loads(files["header.json"]) | {"format_version": 2})
    with zipfile.ZipFile(run / "checkpoint.npz", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("solver", ["gluon", "bayes"])
@pytest.mark.parametrize("has_model", [True, False])
def test_each_row_of_a_factorization_stays_with_its_id(
    solver, has_model, monkeypatch, tmp_path, caplog
):
    table, run = tmp_path / "ratings.csv", tmp_path / "run"
    rows = "".join(f"{10 + n % 13},{10 + n * 7 % 11},{1 + n * n % 5}\n" for n in range(140))
    table.write_text(rows)
    settings = {"model": "mf", "data": table, "solver": solver, "steps": 12, "ranking": False}
    interrupt(monkeypatch, settings, run)
    before = read_group(run, "state")
    table.write_text(rows + "1,10,5\n")  # this user comes first, and so moves all the others
    with pytest.raises(DataError, match="changed since the checkpoint"):
        ocrzoo.train(resume=run)
    as_of_an_earlier_release(run)
    if not has_model:  # as after kill -9: nothing names the rows
        for path in set(run.iterdir()) - {run / "checkpoint.npz"}:
            path.unlink()
        assert ocrzoo.train(resume=run)["resumed_from_step"] == 0
        assert "starts again" in caplog.text
        return
    monkeypatch.setattr("ocrzoo.training.run._stopping", lambda *_: True)
    with pytest.raises(KeyboardInterrupt):
        ocrzoo.train(resume=run)
    for name, array in read_group(run, "state").items():
        is_of_users = "user" in name or name.startswith("optimizer.0")
        np.testing.assert_array_equal(array[1:] if is_of_users else array, before[name], name)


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
