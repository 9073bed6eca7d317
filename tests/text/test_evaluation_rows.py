"""`evaluate --out` writes a row for each image."""

import csv
import json

from tests.helpers import draw_text


def test_the_rows_agree_with_the_scores_and_hold_no_formula(tmp_path, cli):
    (data := tmp_path / "data").mkdir()
    for name, shown, label in (("a", "Total", "Total"), ("b", "Paris", "=Paris")):
        draw_text(shown).save(data / f"{name}.png")
        (data / f"{name}.txt").write_text(label)
    words = "evaluate", "lstm_ctc_print", "--data", data, "--json", "--out"
    for _ in range(2):  # it replaces its own file
        status, out, err = cli(*words, tmp_path / "rows.csv")
    assert (status, json.loads(out)["accuracy"], "apostrophe" in err) == (0, 0.5, True)
    rows = list(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    assert [(row["image"][-5:], row["label"], row["reading"], row["edits"]) for row in rows] == [
        ("a.png", "Total", "Total", "0"),
        ("b.png", "'=Paris", "Paris", "1"),
    ]
    (own := tmp_path / "own.csv").write_text("a,b\n")
    assert cli(*words, own)[0] == cli(*words, tmp_path / "rows.xlsx")[0] == 2
    assert own.read_text() == "a,b\n"
