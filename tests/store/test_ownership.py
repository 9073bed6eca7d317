"""ocrzoo replaces only what it wrote, and only once the successor is whole."""

import itertools
import os
import shutil
from pathlib import Path

import pytest

import ocrzoo
from ocrzoo.errors import SettingsError
from ocrzoo.io import atomic
from ocrzoo.io.results import claim_folder
from ocrzoo.store.folder import ModelFolder
from tests.helpers import NET, assert_same_weights, interrupt, quick


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_model_stays_until_its_successor_is_finished(trained, tmp_path, monkeypatch):
    out = shutil.copytree(trained("lstm_ctc"), tmp_path / "run")
    interrupt(monkeypatch, quick("mf", overwrite=True), out)
    assert contents(out).items() > contents(trained("lstm_ctc")).items()
    interrupt(monkeypatch, {"resume": out}, out, step=9)
    assert_same_weights(out, trained("lstm_ctc"))
    ocrzoo.train(resume=out)
    assert_same_weights(out, trained("mf"))
    assert contents(out).keys() == contents(trained("mf")).keys()


def test_a_kill_at_any_rename_leaves_the_old_model_or_the_new_one(trained, tmp_path, monkeypatch):
    old, new, replace, found = trained("lstm_ctc"), trained("captcha_cnn"), Path.replace, []
    out, copies = shutil.copytree(old, tmp_path / "run"), itertools.count()

    def watched(self, target):  # what a kill just before this rename would leave
        found.append(shutil.copytree(out, tmp_path / str(next(copies))))
        return replace(self, target)

    writers = {n: lambda p, n=n: shutil.copy(new / n, p) for n in ("model.params", "model.json")}
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        atomic.write_files(out, writers)
    names = [ModelFolder.open(folder).spec.architecture for folder in found]
    assert names == ["lstm_ctc", "captcha_cnn", "captcha_cnn"]
    with claim_folder(found[-1]):
        assert_same_weights(found[-1], new)
    assert sorted(os.listdir(found[-1])) == sorted(os.listdir(old))


@pytest.mark.parametrize(
    "name", ["report.json", "history.npz", "model.json", "curves.png", "checkpoint.npz"]
)
def test_a_users_file_is_never_replaced(name, tmp_path):
    (tmp_path / name).write_text('{"mine": 1}')
    with pytest.raises(SettingsError, match=f"{name} is in the way"):
        ocrzoo.train(**quick("mf"), out=tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b'{"mine": 1}'}


def test_other_files_are_left_alone(trained, tmp_path):
    mine = dict.fromkeys([".lock", "samples.png", "tuning.json", "model.onnx"], b"mine")
    for folder in (tmp_path / "run", tmp_path / "export"):
        folder.mkdir()
        for name, content in mine.items():
            (folder / name).write_bytes(content)
    for _ in range(2):
        ocrzoo.train(**quick("mf"), out=tmp_path / "run", overwrite=True)
        ocrzoo.export_model(trained("mf"), tmp_path / "export", overwrite=True)
    with pytest.raises(SettingsError, match=r"model\.onnx is in the way"):
        ocrzoo.export_model(trained("mf"), tmp_path / "export", "onnx", overwrite=True)
    assert all(contents(tmp_path / n).items() > mine.items() for n in ("run", "export"))


@pytest.mark.parametrize(
    "words", ["evaluate lstm_ctc_digits --count 2 --report", "bench infer --model mf --out"]
)
def test_a_single_output_replaces_no_users_file(words, tmp_path, cli):
    (tmp_path / "notes").write_text("mine")
    status, _, err = cli(*words.split(), tmp_path / "notes")
    assert (status, "is in the way" in err, contents(tmp_path)) == (2, True, {"notes": b"mine"})


def test_a_run_among_its_own_data_resumes(pictures, monkeypatch):
    interrupt(monkeypatch, {"model": "lstm_ctc", "data": pictures, "steps": 12, **NET}, pictures)
    assert (pictures / "curves.png").exists()
    assert ocrzoo.train(resume=pictures)["finished"]


def test_a_path_that_is_not_utf_8(pictures, tmp_path, caplog):
    caplog.set_level("CRITICAL", "ocrzoo")  # pytest-xdist cannot pass on a log with such a path
    home = Path(os.fsdecode(os.fsencode(tmp_path) + b"/caf\xe9"))
    data = pictures.rename(home)
    report = ocrzoo.train("lstm_ctc", data=data, steps=2, out=home / ".run", **NET)
    assert ocrzoo.load(home / ".run").evaluate()["cer"] == report["metrics"]["cer"]
    for kind in ("mxnet", "onnx"):
        ocrzoo.export_model(home / ".run", home / f".{kind}", kind)
        assert len(ocrzoo.load(home / f".{kind}").read(data.glob("*.png"))) == 24
