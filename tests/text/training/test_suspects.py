"""A run names the labels that are probably wrong."""

import json

import pytest

import ocrzoo
from tests.helpers import draw_text, interrupt

WRONG = {"05.png": "9481", "17.png": "1600"}


@pytest.fixture
def settings(tmp_path):
    (data := tmp_path / "data").mkdir()
    labels = {f"{n:02}.png": str(1000 + 37 * n) for n in range(40)}
    for name, label in labels.items():
        draw_text(label).save(data / name)
    rows = (f"{name}\t{label}\n" for name, label in (labels | WRONG).items())
    (data / "labels.txt").write_text("".join(rows))
    return {"init": "lstm_ctc_print", "data": data, "epochs": 15, "batch_size": 20, "threads": 1}


def test_wrong_labels_come_first_also_after_a_pause(settings, tmp_path, monkeypatch, cli):
    interrupt(monkeypatch, settings | {"prepare": "none"}, tmp_path / "run", step=3)
    status, out, _ = cli("train", "--resume", tmp_path / "run")
    first = json.loads((tmp_path / "run/report.json").read_text())["suspect_labels"][:2]
    assert {one["path"][-6:]: (one["label"], one["reading"], one["misread"]) for one in first} == {
        "05.png": ("9481", "1185", 3),
        "17.png": ("1600", "1629", 3),
    }
    assert (status, "is labelled '9481', and was read as '1185'" in out) == (0, True)
    page = (tmp_path / "run/suspects.html").read_text()
    assert "<code>9481</code>" in page
    assert page.count("<img src=") >= 2
    ocrzoo.train(**settings | {"epochs": 1}, out=tmp_path / "run", overwrite=True)
    assert not (tmp_path / "run/suspects.html").exists()


def test_a_network_that_reads_nothing_accuses_no_label(settings, tmp_path):
    scratch = {"init": None, "pretrained": False, "hidden": 8, "epochs": 5}
    assert (
        ocrzoo.train("lstm_ctc", **settings | scratch, out=tmp_path / "run")["suspect_labels"] == []
    )
