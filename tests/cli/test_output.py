"""What the commands print, and that they end well when their surroundings do not."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import pytest

import ocrzoo
from ocrzoo.formats.tables import database
from tests.helpers import ROOT, draw_text, flags, quick, run_command


def test_odd_ids_stay_on_one_row_each(tmp_path, cli):
    ids = ["a\tb", "c\nd", "\x1b[2Je", "f\u2028g"]
    rows = [f'"{user}","{item}",{len(user + item)}\n' for user in ids for item in ids[:3]]
    (tmp_path / "r.csv").write_text("user,item,rating\n" + "".join(rows) + f'x,"{ids[3]}",3\n')
    ocrzoo.train("mf", data=tmp_path / "r.csv", solver="sgd", steps=2, out=tmp_path / "m")
    out = cli("predict", tmp_path / "m", tmp_path / "r.csv")[1]
    assert [len(line.split("\t")) for line in out.splitlines()] == [4] * 13
    assert out.startswith("a\\tb\ta\\tb\t")
    listed = cli("recommend", tmp_path / "m", "--user", "x", ids[2])[1]
    assert (len(listed.splitlines()), "\x1b" in out + listed) == (2 + 3 + 1, False)


def test_odd_paths_stay_on_one_row_each(tmp_path, cli):
    draw_text("12").save(tmp_path / "a\n\x1b[31m.png")
    (tmp_path / "b\n\x1b[31m.png").write_text("no image")
    _, out, err = cli("predict", "lstm_ctc_print", tmp_path)
    assert (out.count("\n"), err.count("\n"), "\x1b" in out + err) == (1, 2, False)


def test_training_goes_on_when_nobody_reads_its_output(tmp_path):
    command = [sys.executable, "-m", "ocrzoo", "train", *flags(quick("mf", out=tmp_path))]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(240) == 141
    assert json.loads((tmp_path / "report.json").read_text())["metrics"]["rmse"] > 0


def test_ctrl_c_while_ratings_load_gets_one_line(tmp_path, cli, monkeypatch):
    def interrupted(db, *columns):
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        db.execute("SELECT sum(hash(range)) FROM range(1000000000000)").fetchall()

    monkeypatch.setattr(database, "read_columns", interrupted)
    (tmp_path / "r.csv").write_text("1,2,3\n")
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        found = cli("train", "--model", "mf", "--data", tmp_path / "r.csv", "--out", tmp_path / "m")
    finally:
        signal.signal(signal.SIGALRM, before)
    assert found == (130, "", "Stopped.\n")


def test_a_limit_on_file_sizes_gets_one_line(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    words = flags(quick("mf", factor_size=500, checkpoint_steps=2, out=tmp_path))
    done = run_command("train", *words, preexec_fn=limit)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert done.stderr.endswith("checkpoint.npz: File too large\n")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc as a folder that cannot be made")
def test_an_install_and_a_home_that_cannot_be_written_to(tmp_path):
    copy = shutil.copytree(
        ROOT / "ocrzoo", tmp_path / "ocrzoo", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [path.parent for path in copy.rglob("__init__.py")]:
        (folder / "__pycache__").touch()  # unlike permissions, this also stops root
    draw_text("4071").save(tmp_path / "a.png")
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "NUMBA_"))}
    options = {"cwd": tmp_path, "env": {**kept, "HOME": "/proc/nobody"}}
    assert "\t4071\t" in run_command("predict", "lstm_ctc_print", "a.png", **options).stdout
    assert "NUMBA_CACHE_DIR" in run_command("doctor", **options).stdout
