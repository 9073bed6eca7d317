"""A result replaces no input, no other run's work, and nothing after a run without output."""

import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Barrier

import pytest
from PIL import Image

import ocrzoo
from ocrzoo.errors import DataError, SettingsError, StoreError
from ocrzoo.io.results import claim, claim_folder
from tests.helpers import quick

WAITING_WRITER = """
import signal, sys
from pathlib import Path
from ocrzoo.io.results import claim

signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the tests inherit that it is ignored

def write(draft):
    draft.write_text("secret")
    print(flush=True)
    sys.stdin.read()

with claim([path := Path(sys.argv[1])], overwrite=True) as claimed:
    claimed.write(path, write)
"""
MANY_WRITERS = """
import os, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from ocrzoo.io.results import claim

os.getpid = lambda: 1  # as in a container

def write(number):
    with claim([path := Path(sys.argv[1], f"{sys.argv[2]}-{number}")]) as claimed:
        claimed.write(path, lambda draft: draft.write_text(path.name * 500))

with ThreadPoolExecutor(8) as pool:
    list(pool.map(write, range(48)))
"""


def write(path, text="new", **options):
    with claim([path], **options) as claimed:
        claimed.write(path, partial(Path.write_text, data=text))


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def start_writing(path):
    words = [sys.executable, "-c", WAITING_WRITER, path]
    process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == b"\n"
    return process


def test_threads_and_processes_share_a_folder(tmp_path):
    runs = [subprocess.Popen([sys.executable, "-c", MANY_WRITERS, tmp_path, n]) for n in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    names = {f"{run}-{number}" for run in "ab" for number in range(48)}
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {n: n * 500 for n in names}


def test_of_two_runs_that_start_together_exactly_one_writes(tmp_path):
    start, end = Barrier(2), Barrier(2)

    def run(path):
        start.wait()
        try:
            with claim([path], overwrite=True):
                end.wait()
        except StoreError:
            end.wait()
            return False
        return True

    with ThreadPoolExecutor(2) as pool:
        for _ in range(5):
            assert sorted(pool.map(run, [tmp_path / "t.txt"] * 2)) == [False, True]


def test_a_claim_holds_under_any_name_of_the_file(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path)
    with claim([tmp_path / "t.txt"]), pytest.raises(StoreError, match="another run is writing"):
        write(tmp_path / "link" / "t.txt", overwrite=True)


def test_a_file_that_only_quotes_a_mark_further_down_stays(tmp_path):
    (path := tmp_path / "notes.txt").write_text(notes := "my notes\n" * 200 + "our mark")
    with pytest.raises(SettingsError, match="ocrzoo did not write it"):
        write(path, mark=b"our mark")
    assert path.read_text() == notes


def test_a_file_that_appears_during_the_run_stays(tmp_path):
    path = tmp_path / "t.txt"
    with claim([path]) as claimed, pytest.raises(SettingsError, match="overwrite=True"):
        claimed.write(path, lambda draft: path.write_text("theirs"))
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"t.txt": "theirs"}


@pytest.mark.parametrize("old", [0o600, 0o640, 0o444, 0o666])
def test_permissions_stay_and_the_draft_is_private(old, tmp_path):
    (path := tmp_path / "t.txt").write_text("old")
    os.utime(path, (1, 1))
    path.chmod(old)
    with claim([path], overwrite=True) as claimed:
        claimed.write(path, lambda draft: draft.write_text(oct(mode(draft))))
    assert (path.read_text(), mode(path), path.stat().st_mtime > 1) == ("0o600", old, True)


def test_a_new_file_has_the_usual_permissions_and_a_link_stays(tmp_path):
    (tmp_path / "usual").touch()
    write(tmp_path / "new")
    assert mode(tmp_path / "new") == mode(tmp_path / "usual")
    (link := tmp_path / "link").symlink_to("new")
    write(link, "newer", overwrite=True)
    assert (link.is_symlink(), (tmp_path / "new").read_text()) == (True, "newer")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_run_leaves_no_draft(number, tmp_path):
    (path := tmp_path / "t.txt").write_text("old")
    with start_writing(path) as process:
        process.send_signal(number)
        assert process.wait() == -number
    assert (os.listdir(tmp_path), path.read_text()) == (["t.txt"], "old")


def test_the_drafts_of_a_killed_run_are_cleared_and_not_those_of_a_live_one(tmp_path):
    with start_writing(tmp_path / "live"), start_writing(tmp_path / "killed") as killed:
        killed.kill()
        killed.wait()
        assert len(os.listdir(tmp_path)) == 2
        write(tmp_path / "other")
        with pytest.raises(StoreError, match="another run"):
            write(tmp_path / "live")
    assert {p.name: p.read_text() for p in tmp_path.iterdir()} == {"live": "secret", "other": "new"}


def test_a_run_without_a_result_leaves_no_folder(tmp_path):
    with claim([tmp_path / "a" / "b" / "t.txt"]):
        assert (tmp_path / "a" / "b").is_dir()
    assert not os.listdir(tmp_path)


@pytest.fixture
def inbox(tmp_path):
    (folder := tmp_path / "in").mkdir()
    page = Image.new("L", (64, 64), 255)
    page.save(folder / "one.pdf")
    page.save(folder / "two.pdf", save_all=True, append_images=[page])
    (folder / "broken.pdf").write_bytes(b"%PDF-1.4 and no more")
    Image.effect_noise((200, 200), 60).save(cut := tmp_path / "cut.jpg")
    cut.write_bytes(cut.read_bytes()[:2000])
    return folder


def test_read_replaces_no_input_that_gives_no_page(inbox, tmp_path, cli):
    before = {path: path.read_bytes() for path in inbox.iterdir()}
    os.link(inbox / "broken.pdf", tmp_path / "linked.pdf")
    for out in (inbox / "broken.pdf", inbox / "one.pdf", tmp_path / "linked.pdf"):
        for given in ([inbox], before):
            status, _, err = cli("read", *given, "--pages", "2-", "--out", out, "--overwrite")
            assert (status, "one of the files to read" in err) == (2, True)
    assert before == {path: path.read_bytes() for path in inbox.iterdir()}


@pytest.mark.parametrize("name", ["good.txt", "good.json", "good.pdf"])
def test_read_replaces_nothing_if_it_read_nothing(name, inbox, tmp_path, cli):
    (out := tmp_path / name).write_text("good")
    status, _, err = cli("read", tmp_path / "cut.jpg", "--out", out, "--overwrite")
    assert (status, out.read_text(), f"{name} was not written" in err) == (1, "good", True)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_lists_are_each_their_own_and_replace_no_input(ending, trained, tmp_path):
    shop = ocrzoo.load(trained("mf"))
    paths = {user: tmp_path / f"{user}.{ending}" for user in shop.users.names[:4]}
    for user, path in paths.items():
        shop.write_lists(path, [user])
        path.chmod(0o600)
    alone = {path: (path.read_bytes(), 0o600) for path in paths.values()}
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda user: shop.write_lists(paths[user], [user]), paths))
    with pytest.raises(SettingsError, match="one of the files to read"):
        shop.write_lists(path, exclude=path)
    with pytest.raises(DataError, match="left as it is"):
        shop.write_lists(path, exclude=shop.items.names)
    assert {path: (path.read_bytes(), mode(path)) for path in tmp_path.iterdir()} == alone


@pytest.mark.parametrize(
    "words",
    [
        "evaluate lstm_ctc_digits --count 2 --report",
        "evaluate {detector} --count 1 --report",
        "bench infer --model mf --out",
        "bench ops --model mf --trace",
        "generate --count 2 --out",
        "export lstm_ctc_digits --out",
    ],
)
def test_every_command_respects_another_runs_claim(words, trained, tmp_path, cli):
    out = tmp_path / "out"
    words = words.format(detector=trained("line_detector"))
    with claim_folder(out) if words.startswith(("generate", "export")) else claim([out]):
        status, _, err = cli(*words.split(), out)
    assert (status, "another run is writing" in err, os.listdir(tmp_path)) == (2, True, [])


def test_a_model_an_export_and_a_report_keep_their_permissions(trained, tmp_path, cli):
    def run():
        ocrzoo.train(**quick("mf"), out=tmp_path / "model", overwrite=True)
        ocrzoo.export_model(trained("mf"), tmp_path / "export", overwrite=True)
        cli("evaluate", "lstm_ctc_digits", "--count", 2, "--report", tmp_path / "report.html")
        return {path: mode(path) for path in tmp_path.rglob("*") if path.is_file()}

    for path in (files := run()):
        path.chmod(0o600)
    assert run() == dict.fromkeys(files, 0o600)


def test_a_generator_that_is_stopped_leaves_nothing(tmp_path, cli, monkeypatch):
    def save(image, path):
        path.touch()
        raise KeyboardInterrupt

    monkeypatch.setattr(Image.Image, "save", save)
    assert (cli("generate", "--out", tmp_path / "new")[0], os.listdir(tmp_path)) == (130, [])
