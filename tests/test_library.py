"""What people who work in Python expect of a library."""

import inspect
import os
import pickle
import re
import shutil
import subprocess
import sys

import nbclient
import nbformat
import pytest

import ocrzoo
from ocrzoo.cli.output import with_flags
from ocrzoo.errors import SettingsError, StoreError
from tests.helpers import ROOT, draw_text, quick
from tests.pages.drawing import letter


@pytest.mark.parametrize(
    ("message", "from_a_command"),
    [
        ("lower `batch_size`.", "lower --batch-size."),
        ("another `out`, or `overwrite=True`", "another --out, or --overwrite"),
        ('a GPU (`gpus=0`) or `solver="als"`', "a GPU (--gpus 0) or --solver als"),
        ("`hybridize=False`; `rehearse=False`", "--no-hybridize; --set rehearse=false"),
        ("give `arguments`, or `format`", "give --arg, or --format"),
        ("the label 'a`b' needs `charset`", "the label 'a`b' needs --charset"),
        ("the label '`a` ` b`' of my --scan.png", None),
    ],
)
def test_a_command_names_flags_for_the_arguments_in_a_message(message, from_a_command):
    assert with_flags(message) == (from_a_command or message)


def test_errors_warnings_and_verdicts_name_what_their_reader_can_give(tmp_path, cli, caplog):
    with pytest.raises(SettingsError, match=r"^`batch_size` must be at least 1, not 0$"):
        ocrzoo.train("lstm_ctc", batch_size=0)
    assert "--batch-size must" in cli("train", "--model", "lstm_ctc", "--batch-size", 0)[2]
    report = ocrzoo.train(**quick("mf"), skip_bad=True, out=tmp_path)
    assert "`skip_bad=True` is not used: it applies only to `data`" in caplog.text
    assert "--" not in report["verdict"]


def test_every_argument_that_a_message_names_is_a_flag_or_only_pythons():
    sources = "".join(path.read_text() for path in ROOT.glob("ocrzoo/**/*.py"))
    messages = re.sub(r'(?s)""".*?"""|#[^\n]*', "", sources)
    named = set(re.findall(r"`([a-z_]+)[`=]", messages))
    without_a_flag = {name for name in named if with_flags(f"`{name}`").startswith("`")}
    assert without_a_flag <= {"callback", "classes", "config", "ctx", "like", "rng"}


def test_a_page_without_text_is_a_warning_in_python_too(caplog):
    list(ocrzoo.PageReader().read(draw_text("", (300, 400))))
    assert "no text was found" in caplog.text


def test_train_documents_each_of_its_arguments():
    documented = re.findall(
        r"^ {4}\**(\w+):", inspect.getdoc(ocrzoo.train).split("Returns:")[0], re.M
    )
    assert documented == list(inspect.signature(ocrzoo.train).parameters)


def test_pickled_predictors_work_where_their_folders_are_not(trained, learned, tmp_path):
    for name, source in (("text", learned), ("mf", trained("mf"))):
        shutil.copytree(source, tmp_path / name)
    reader, films = (ocrzoo.load(tmp_path / name) for name in ("text", "mf"))
    models = reader, films, ocrzoo.load("line_detector_print"), ocrzoo.PageReader(reader)
    packed = pickle.dumps((*models, draw_text("12"), letter()))
    for name in ("text", "mf"):
        shutil.rmtree(tmp_path / name)
    answers = (
        "[reader.read(word), films.recommend(films.users[0], 3), len(detector.detect(page)),"
        " next(pages.read(page)).text]"
    )
    names = "reader", "films", "detector", "pages", "word", "page"
    code = f"""import pickle, sys
{", ".join(names)} = pickle.load(sys.stdin.buffer)
sys.stdout.buffer.write(pickle.dumps({answers}))"""
    (tmp_path / "scratch").mkdir()
    env = {**os.environ, "TMPDIR": str(tmp_path / "scratch")}
    out = subprocess.check_output([sys.executable, "-c", code], input=packed, env=env, timeout=200)
    here = eval(answers, dict(zip(names, (*models, draw_text("12"), letter()), strict=True)))
    assert pickle.loads(out) == here
    assert len(pickle.loads(out)[1].to_frame()) == 3
    assert not list((tmp_path / "scratch").glob("ocrzoo-*"))
    with pytest.raises(StoreError, match="has changed since it was loaded"):
        pickle.dumps(films)


def test_readings_and_pages_become_frames():
    page = next(ocrzoo.PageReader().read(letter()))
    words = page.to_frame()
    assert list(words.groupby("line").text.agg(" ".join)) == page.text.split("\n")
    assert tuple(words.iloc[0][["left", "top", "right", "bottom"]]) == page.lines[0].words[0].box
    readings = ocrzoo.load("lstm_ctc_print").read([draw_text("12"), draw_text("345")])
    assert list(readings.to_frame().text) == ["12", "345"]


@pytest.mark.parametrize("name", ["reader", "shop"])
def test_the_notebooks_run_to_their_end(name, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}{os.pathsep}{os.environ['PATH']}")
    notebook = nbformat.read(ROOT / "examples" / f"{name}.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("widget-view" in str(output.get("data")) for output in outputs)  # the progress bar
    assert "text/html" in outputs[-1]["data"]  # a DataFrame
