"""ocrzoo sends nothing anywhere, and lets none of its libraries do so."""

import json
import os
import subprocess
import sys

import matplotlib
import pytest

from ocrzoo.backend.onnx import no_telemetry
from ocrzoo.formats.tables.database import database
from tests.helpers import draw_text

VARIABLE = "ORT_DISABLE_TELEMETRY"
# Python's own calls are seen and stopped. ONNX Runtime's are not, but it cannot send before it has
# written its device id into the home folder.
WATCHED = """
import json, os, sys

def watch(event, arguments):
    if event.startswith(("socket.connect", "socket.send", "socket.getaddr", "socket.gethostby")):
        os.write(2, event.encode())
        os._exit(9)

sys.addaudithook(watch)
import ocrzoo
from ocrzoo.cli import main
ocrzoo.PageReader(threads=1).read("a.png")
sys.exit(max(main([*words, "--threads", "1"]) for words in json.loads(sys.argv[1])))
"""


def test_no_command_calls_out_or_writes_a_device_id(tmp_path):
    draw_text("123").save(tmp_path / "a.png")
    (tmp_path / "t.csv").write_text("".join(f"u{n % 9},i{n % 13}\n" for n in range(60)))
    (home := tmp_path / "home").mkdir()
    commands = [
        "read a.png --out a.pdf",
        "predict lstm_ctc_digits a.png",
        "train --model mf --data t.csv --steps 2 --out shop",
        "recommend shop --all --out lists.parquet",
    ]
    places = {"HOME": str(home), "MPLCONFIGDIR": matplotlib.get_cachedir()}
    kept = ("PATH", "PYTHONPATH", "NUMBA_CACHE_DIR")  # with CI set, ONNX Runtime is silent anyway
    environment = {name: os.environ[name] for name in kept if name in os.environ} | places
    words = [sys.executable, "-c", WATCHED, json.dumps([one.split() for one in commands])]
    result = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert [path for path in home.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize(("chosen", "inside"), [(None, "1"), ("1", "1"), ("0", "0")])
def test_the_users_own_choice_about_telemetry_counts(chosen, inside, monkeypatch):
    monkeypatch.setenv(VARIABLE, chosen) if chosen else monkeypatch.delenv(VARIABLE)
    with no_telemetry() as is_off:
        assert (os.environ[VARIABLE], is_off) == (inside, inside == "1")
    assert os.environ.get(VARIABLE) == chosen


def test_duckdb_fetches_no_extension():
    with database() as db:
        setting = db.sql("SELECT current_setting('autoinstall_known_extensions')")
        assert setting.fetchall() == [(False,)]
