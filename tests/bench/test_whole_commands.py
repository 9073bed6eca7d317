"""bench command. Only the shape of what it finds is checked."""

import json
import sys

import pytest

from ocrzoo.bench.runner import command_words
from tests.helpers import draw_text


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_inputs_are_found_from_another_folder_and_outputs_stay_there(tmp_path):
    for name in ("train", "my scans"):
        (tmp_path / name).mkdir()
    words = command_words("ocrzoo train --data 'my scans' --val=train --out train --report=train")
    inputs = "--data", f"{tmp_path}/my scans", f"--val={tmp_path}/train"
    assert words == ("train", *inputs, "--out", "train", "--report=train")


def test_a_command_is_timed_and_compared(cli, tmp_path):
    draw_text("123").save("a.png")
    words = "command", "--run", "read a.png --out a.txt", "--repeats", 2, "--out", "old.json"
    status, out, _ = cli("bench", *words)
    assert (status, out.split()[:4]) == (0, ["command", "seconds", "spread", "read"])
    assert not (tmp_path / "a.txt").exists()
    content = json.loads((tmp_path / "old.json").read_text())
    (result,) = content["results"]
    assert len(result["seconds"]) == len(result["reference"]) == 2
    result["seconds"] = [2 * seconds for seconds in result["seconds"]]
    (tmp_path / "new.json").write_text(json.dumps(content))
    comparison = json.loads(cli("compare", "old.json", "new.json", "--json")[1])
    assert comparison["corrected"]
    assert comparison["results"][0]["change"] == pytest.approx(1)


def test_two_environments_take_turns_each_time_without_kernels(cli, tmp_path):
    (python := tmp_path / "python").write_text(
        f'#!/bin/sh\n[ "$3" = models ] && echo "$SIDE $NUMBA_CACHE_DIR" >>{tmp_path}/runs && exit\n'
        f'exec {sys.executable} "$@"\n'
    )
    python.chmod(0o755)
    sides = "--against", python, "--against", "SIDE=old", "--with", python, "--with", "SIDE=new"
    cli("bench", "command", "--run", "models", "--cold", *sides, "--max-seconds", 0.001)
    names, caches = zip(*map(str.split, (tmp_path / "runs").read_text().splitlines()), strict=True)
    assert (names, len(set(caches))) == (("old", "new", "old", "new"), 4)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["command"], "say what to time"),
        (["command", "--run", "read 'a"], "cannot be split"),
        (["command", "--run", "models", "--model", "mf"], "inside --run"),
        (["train", "--model", "mf", "--cold"], "only to bench command"),
        (["command", "--run", "predict nothing a.png"], "nothing is not a model"),
    ],
)
def test_mistakes_are_named(words, cause, cli):
    status, _, err = cli("bench", *words)
    assert (status, cause in err) == (2, True)
