"""A folder of results that can be completed by a later run, and the report of what needs a look."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import ocrzoo
from ocrzoo.io.drafts import PREFIX
from tests.helpers import ROOT, json_lines, user_environment
from tests.pages.drawing import FIRST, SECOND, font, letter
from tests.pages.pdfs import pdf_texts

ONE, TWO = "\n".join(FIRST) + "\n", "\n".join(SECOND) + "\n"


@pytest.fixture
def inputs(tmp_path):
    (tmp_path / "in/a").mkdir(parents=True)
    letter(FIRST).save(tmp_path / "in/a/b.png")
    letter(SECOND).save(tmp_path / "in/c.1.pdf", resolution=150)
    return tmp_path / "in"


def files_in(folder):
    """The results, and any drafts. The folder's record is left out."""
    paths = (path for path in folder.rglob("*") if path.is_file() or path.name.startswith(PREFIX))
    paths = (path for path in paths if path.parent.name != ".ocrzoo" or path.is_dir())
    return {str(path.relative_to(folder)): path.is_file() and path.read_bytes() for path in paths}


def test_each_input_is_read_once_into_each_format(inputs, cli, reader, tmp_path, monkeypatch):
    find, calls = type(reader.detector).find, []
    monkeypatch.setattr(type(reader.detector), "find", lambda *a: calls.append(1) or find(*a))
    out = tmp_path / "out"
    status, printed, _ = cli(
        "read", inputs, "--out", f"{out}/", "--format", "pdf, TEXT,json,markdown"
    )
    assert (status, printed, len(calls)) == (0, "", 2)
    endings = "pdf", "txt", "json", "md"
    assert set(files_in(out)) == {f"{stem}.{end}" for stem in ("a/b", "c.1") for end in endings}
    assert ((out / "a/b.txt").read_text(), pdf_texts(out / "c.1.pdf")) == (ONE, [SECOND])
    assert (out / "a/b.md").read_text() == " ".join(FIRST) + "\n"
    page = json.loads((out / "c.1.json").read_text())
    assert (page["warnings"], page["confidence"] > 0.9, page["blocks"][0]["kind"]) == (
        [],
        True,
        "text",
    )


def test_a_second_run_adds_what_is_lacking_and_replaces_nothing(inputs, cli, tmp_path):
    out = tmp_path / "out"
    cli("read", inputs, "--out", f"{out}/")
    (out / "a/b.txt").write_text("corrected")
    status, _, err = cli("read", inputs, "--out", out)
    assert (status, err.count("\n"), "2 skipped, 2 of them as already read" in err) == (0, 1, True)
    letter(SECOND).save(inputs / "new.png")
    os.utime(inputs / "a/b.png", (time.time() + 99,) * 2)
    status, _, err = cli("read", inputs, "--out", out, "--format", "text,json")
    assert (status, "warning" in err) == (0, False)
    assert [(out / name).read_text() for name in ("a/b.txt", "new.txt")] == ["corrected", TWO]
    assert json.loads((out / "a/b.json").read_text())["text"] == ONE.strip()
    assert cli("read", inputs, "--out", out, "--overwrite")[0] == 0
    assert (out / "a/b.txt").read_text() == ONE


def test_inputs_of_one_stem_stay_apart_also_if_they_come_and_go(inputs, cli, tmp_path):
    def run():
        assert cli("read", inputs / "a", "--out", f"{tmp_path}/out/")[0] == 0
        return {name: text.decode() for name, text in files_in(tmp_path / "out").items()}

    assert run() == {"b.txt": ONE}
    letter(SECOND).save(inputs / "a/B.tif")
    assert run() == {"b.txt": ONE, "B.tif.txt": TWO}
    (inputs / "a/b.png").unlink()
    (tmp_path / "out/b.txt").unlink()
    assert run().keys() == {"B.tif.txt"}


def test_several_folders_keep_their_names(inputs, cli, tmp_path):
    shutil.copytree(inputs / "a", inputs / "z")
    cli("read", inputs / "a", inputs / "z/b.png", inputs / "a/b.png", "--out", f"{tmp_path}/out/")
    assert files_in(tmp_path / "out").keys() == {"a/b.txt", "z/b.txt"}


def test_results_inside_the_inputs_are_not_read(inputs, cli):
    words = "read", inputs, "--out", f"{inputs}/out/", "--format", "pdf,alto"
    assert cli(*words, "--report", inputs / "review.html")[0] == 0
    before = files_in(inputs / "out")
    status, _, err = cli(*words, "--report", inputs / "review.html")
    assert (status, files_in(inputs / "out"), "2 skipped, 2 of them" in err) == (0, before, True)
    status, _, err = cli("read", inputs, "--out", inputs, "--format", "pdf", "--overwrite")
    assert (status, "among the inputs" in err) == (2, True)


def test_a_file_with_a_page_that_fails_gets_no_result_and_the_others_do(scans, cli, tmp_path):
    (scans / "b.tif").write_bytes((scans / "b.tif").read_bytes()[:-9000])
    (tmp_path / "out/a.txt").mkdir(parents=True)
    for _ in range(2):
        status, _, err = cli("read", scans, "--out", tmp_path / "out")
        assert (status, "b.tif gets no result" in err, "a.txt is in the way" in err) == (
            1,
            True,
            True,
        )
        assert files_in(tmp_path / "out") == {"c.txt": f"{ONE}\f\n{TWO}".encode()}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--format", "text,json"], "needs --out FOLDER/"),
        (["--format", "pdf,text", "--out", "all.pdf"], "several formats need a folder"),
        (["--format", "docx"], "choose from text, json"),
    ],
)
def test_what_cannot_be_written_is_refused(flags, cause, inputs, cli):
    status, _, err = cli("read", inputs, *flags)
    assert (status, cause in err) == (2, True)


@pytest.mark.pretrained
def test_a_killed_run_goes_on_to_the_results_of_an_unbroken_one(inputs, cli, tmp_path):
    for number in range(4):
        shutil.copy(inputs / "a/b.png", inputs / f"{number}.png")
    words = ["read", inputs, "--format", "pdf,text,json", "--threads", "1", "--out"]
    command = [sys.executable, "-m", "ocrzoo", *words, f"{tmp_path}/broken/"]
    with subprocess.Popen(command, env=user_environment()) as process:
        while not (tmp_path / "broken/1.txt").exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    (tmp_path / f"broken/{PREFIX}0").mkdir()  # as a run leaves it that has claimed nothing yet
    os.utime(tmp_path / f"broken/{PREFIX}0", (0, 0))
    assert [cli(*words, f"{tmp_path}/{name}/")[0] for name in ("broken", "whole")] == [0, 0]
    assert files_in(tmp_path / "broken") == files_in(tmp_path / "whole")


def test_the_report_shows_the_pages_to_check_worst_first_also_after_a_rerun(inputs, cli, tmp_path):
    foreign = letter(FIRST * 2).crop((0, 0, 700, 250))
    foreign.paste(255, (0, 205, 700, 250))
    ImageDraw.Draw(foreign).text((60, 210), "הנמל היה שקט כאשר הסירות", 0, font(26, "DejaVuSans"))
    foreign.save(inputs / "<b>mixed.png")
    noise = np.random.default_rng(0).normal(0, 25, (360, 700))
    blurred = letter().filter(ImageFilter.GaussianBlur(2.9)) + noise
    Image.fromarray(blurred.clip(0, 255).astype("u1")).save(inputs / "z-blurred.png")
    words = "read", inputs, "--out", f"{tmp_path}/out/", "--format", "json"
    assert "2 pages to check" in cli(*words, "--report", tmp_path / "first.html")[2]
    report = (tmp_path / "first.html").read_text()
    pages = [json_lines(path.read_text())[0] for path in (tmp_path / "out").glob("*[dd].json")]
    names = [
        os.path.basename(page["path"])[-9:] for page in sorted(pages, key=lambda p: p["confidence"])
    ]
    assert report.index(names[0]) < report.index(names[1])
    assert ("&lt;b&gt;mixed" in report, "<b>" in report, "b.png" in report) == (True, False, False)
    assert (report.count("data:image/jpeg"), '<rect class="lost"' in report) == (2, True)
    cli(*words, "--report", tmp_path / "first.html")
    assert (tmp_path / "first.html").read_text() == report
    (tmp_path / "own.html").write_text("mine")
    assert cli(*words, "--report", tmp_path / "own.html")[0] == 2


def test_a_pickled_reader_is_small_and_reads_the_same(inputs):
    reader = ocrzoo.PageReader(threads=1, redo=True)
    stored = pickle.dumps(reader)
    copy = pickle.loads(stored)
    assert (len(stored) < 300, copy.redo, copy.threads) == (True, True, 1)
    assert list(copy.read(inputs)) == list(reader.read(inputs))


def test_the_example_reads_a_folder_on_a_dask_cluster(inputs, tmp_path):
    (inputs / "notes.txt").write_text("no image")
    command = [sys.executable, ROOT / "examples/read_on_dask.py", inputs, tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, check=True)
    texts = {name: text.decode().strip() for name, text in files_in(tmp_path / "out").items()}
    assert texts == {"a/b.png.md": " ".join(FIRST), "c.1.pdf.md": " ".join(SECOND)}
    assert "notes.txt: image: not an image" in done.stderr
