import io
import json
import os
import shutil
import subprocess
import sys

import pytest

import ocrzoo
from ocrzoo.cli import COMMANDS, main
from ocrzoo.errors import DataError
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.preprocess import prepare
from tests.helpers import GPUS, ROOT, draw_text, flags, json_lines, quick

no_gpu = pytest.mark.skipif(GPUS > 0, reason="there is a GPU")


@no_gpu
def test_the_two_scripts_work_and_a_missing_gpu_is_explained(tmp_path):
    def script(*words):
        return subprocess.run(
            [sys.executable, ROOT / words[0], *words[1:]],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=True,
        )

    run = script("train.py", *flags(quick("lstm_ctc")), "--gpus", "0", "--log-every", "6", "--json")
    assert json.loads(run.stdout)["devices"] == ["cpu:0"]
    assert "Running on the CPU" in run.stderr
    assert run.stderr.count("images/s") == 2
    assert "\r" not in run.stderr
    assert "accuracy" in script("evaluate.py", "runs/lstm_ctc-1", "--count", "5").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("trian", "did you mean 'train'"),
        ("train", "--model"),
        ("train --model lstm_ctc --batchsize 3", "did you mean '--batch-size'"),
        ("train --model lstm_ctc --batch-size 0", "at least 1"),
        ("train --model lstm_ctc --length 5-3", "--length"),
        ("train --model lstm_ctc --length 0-99", "1 to 20"),
        ("train --model lstm_ctc --charset 12漢", "lacks '漢'"),
        ("train --model lstm_ctc --font nowhere.ttf", "nowhere.ttf"),
        (f"train --model lstm_ctc --font {ROOT}/LICENSE", "cannot read this as a TrueType"),
        ("train --model lstm_ctc --config nowhere.yaml", "nowhere.yaml"),
        ("train --model lstm_ctc --set steps", "KEY=VALUE"),
        ("train --model lstm_ctc --devices cpu:0,cpu:0", "twice"),
        ("train --model lstm_ctc --devices gpu:63", "gpu:63"),
        ("train --model lstm_ctc --data nowhere", "no such file"),
        ("train --model lstm_ctc --set stretch=0.1", "too narrow"),
        ("train --model lstm_ctc --batch-size 4000000", "lower --batch-size"),
        ("train --model lstm_ctc --set val_size=9999999", "limit of 100,000"),
        ("train --model mf --charset abc", "mf has no setting 'charset'"),
        (f"train --model mf --out {ROOT}/LICENSE/run", "cannot write"),
        ("train --resume nowhere", "nothing to resume"),
        ("evaluate nowhere/model", "no such folder"),
        ("evaluate lstm_ctc_digit", "did you mean 'lstm_ctc_digits'"),
        ("evaluate lstm_ctc_digits --top 3", "--top does not apply"),
        (
            "recommend lstm_ctc_digits --user 1",
            "does not apply to lstm_ctc_digits, a model of text",
        ),
        ("generate --out x --count 0", "--count must be at least 1"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(words, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = cli(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert not list(tmp_path.glob("runs/*"))


def edit(**changes):
    def change(folder):
        described = {**json.loads((folder / "model.json").read_text()), **changes}
        kept = {key: value for key, value in described.items() if value != "gone"}
        (folder / "model.json").write_text(json.dumps(kept))

    return change


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: os.remove(folder / "model.json"), "has no model.json"),
        (lambda folder: os.remove(folder / "model.params"), "model.params is missing"),
        (lambda folder: os.truncate(folder / "model.params", 99), "does not match its hash"),
        (lambda folder: os.truncate(folder / "model.json", 99), "model.json is damaged"),
        (lambda folder: (folder / "model.json").write_text("[]"), "model.json is damaged"),
        (edit(format_version=99), "newer ocrzoo"),
        (edit(charset="gone"), "missing required field 'charset'"),
        (edit(charset="012"), "two values for classes"),
        (edit(arguments={"hidden": 3}), "damaged"),
        (edit(stretch="wide"), "at '$.stretch"),
        (edit(step=0), "at '$.step"),
        (edit(arguments={"layers": 0}), "at '$.arguments.layers"),
        (edit(arguments={"layers": 10**7}), "at '$.arguments.layers"),
        (edit(calibration={"slope": "1", "intercept": 0}), "at '$.calibration.slope"),
        (edit(usual={"length": [1]}), "at '$.usual"),
    ],
)
def test_a_damaged_model_gets_one_line(damage, message, trained, tmp_path, cli):
    damage(shutil.copytree(trained("lstm_ctc"), tmp_path / "model"))
    status, _, err = cli("evaluate", tmp_path / "model", "--count", 2)
    assert (status, err.count("\n")) == (2, 1)
    assert message in err


def test_predict_reports_an_unreadable_file_and_reads_the_rest(learned, tmp_path, cli):
    for name in ("b.png", "sub/a.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        draw_text("12").save(tmp_path / name)
    (tmp_path / "bad.png").write_text("no image")
    status, out, err = cli(
        "predict", learned, tmp_path / "sub", "--json", tmp_path / "bad.png", tmp_path / "b.png"
    )
    assert status == 1
    assert [row["path"] for row in json_lines(out)] == [
        str(tmp_path / "sub/a.png"),
        str(tmp_path / "b.png"),
    ]
    assert "bad.png: not an image" in err
    (tmp_path / "words.txt").write_bytes(b"\xef\xbb\xbf0042\r\n\r\n")
    assert (
        cli("predict", learned, tmp_path / "b.png", "--words", tmp_path / "words.txt")[1].split(
            "\t"
        )[1]
        == "0042"
    )


@pytest.mark.parametrize("generator", ["library", "fast"])
def test_generated_files_are_seeded_and_read_as_labelled(generator, learned, tmp_path, cli):
    for out in "ab":
        cli(
            "generate",
            "--out",
            tmp_path / out,
            "--count",
            30,
            "--length",
            2,
            "--generator",
            generator,
        )
    first, second = (
        [path.read_bytes() for path in sorted((tmp_path / out).iterdir())] for out in "ab"
    )
    assert first == second
    metrics = json.loads(cli("evaluate", learned, "--data", tmp_path / "a", "--json")[1])
    assert metrics["samples"] == 30
    assert metrics["accuracy"] > 0.6
    assert cli("generate", "--out", tmp_path / "a")[0] == 2


def test_labels_that_no_file_name_can_hold(tmp_path, cli):
    cli("generate", "--out", tmp_path, "--count", 6, "--charset", "/_.", "--length", 4)
    labels = list(find_labels(tmp_path).labels.values())
    assert ([len(label) for label in labels], set("".join(labels))) == ([4] * 6, set("/_."))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, cli, capsys):
    with pytest.raises(SystemExit, match="0"):
        cli(command, "--help")
    assert "--json" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("is_terminal", "expected"), [(False, "Grüße ж".encode()), (True, rb"Gr\xfc\xdfe " + b"\xe6")]
)
def test_text_is_utf_8_unless_it_goes_to_a_terminal(is_terminal, expected, tmp_path, monkeypatch):
    draw_text("12").save(tmp_path / "Grüße ж.png")
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, stream := io.TextIOWrapper(io.BytesIO(), "cp1251"))
        stream.isatty = lambda: is_terminal
    main(["predict", "lstm_ctc_digits", str(tmp_path), "Grüße ж.jpg"])
    assert expected + b".png" in sys.stdout.buffer.getvalue()
    assert expected + b".jpg" in sys.stderr.buffer.getvalue()


def test_predict_reads_or_names_every_file_and_ends_with_the_counts(tmp_path, cli, monkeypatch):
    def prepare_crop(image, *steps, **options):
        if image.width == 99:
            raise ZeroDivisionError("a fault that nobody foresaw")
        return usual(image, *steps, **options)

    usual = prepare.prepare_crop
    monkeypatch.setattr(prepare, "prepare_crop", prepare_crop)
    draw_text("12", (99, 36)).save(tmp_path / "a.png")
    draw_text("12").save(tmp_path / "b.webp", save_all=True, append_images=[draw_text("34")])
    draw_text("12").save(tmp_path / "z.png")
    for name in ("c.cr3", "d.pdf", ".e.png", "f.jpg", "z.gt.txt"):
        (tmp_path / name).write_text("no image")
    os.mkfifo(tmp_path / "g.png")
    (tmp_path / "h.png").symlink_to("nowhere")
    status, out, err = cli("predict", "lstm_ctc_digits", tmp_path)
    assert (status, out.count("\n")) == (1, 2)
    assert [path for path in tmp_path.iterdir() if str(path) not in out + err] == []
    assert "b.webp has 2 pages or frames" in err
    assert err.splitlines()[-1] == "Read 2 images; 3 failed; 5 skipped."


def test_a_page_that_the_detector_refuses_does_not_end_the_batch(tmp_path, cli, monkeypatch):
    def find(detector, image):
        if image.width == 99:
            raise DataError("it has too many lines")
        return usual(detector, image)

    usual = ocrzoo.LineDetector.find
    monkeypatch.setattr(ocrzoo.LineDetector, "find", find)
    draw_text("12", (99, 36)).save(tmp_path / "a.png")
    draw_text("harbour", (300, 90)).save(tmp_path / "b.png")
    (tmp_path / "c.cr3").write_text("no image")
    status, out, err = cli("predict", "line_detector_print", tmp_path)
    assert (status, "b.png" in out, "a.png: it has too many lines" in err) == (1, True, True)
    assert err.splitlines()[-1] == "Read 1 page; 1 failed; 1 skipped."
