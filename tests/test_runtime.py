"""What ocrzoo-runtime does. Here the packages that it lacks are hidden; CI also installs it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import ocrzoo
from tests.helpers import ROOT, draw_text, json_lines, run_command

SAMPLES = Path(__file__).parent / "store/samples"
HIDE = """
import importlib.metadata as metadata, os, sys, psutil
version = metadata.version
metadata.version = lambda name: version("no-such-package" if name == "ocrzoo" else name)
for name in "captcha fontTools matplotlib mxnet numba onnx yaml".split():
    sys.modules[name] = None
del os.getloadavg, os.fork  # as on Windows
"""
COMMANDS = """
import contextlib, io, json
from ocrzoo.cli import main
results = []
for words in json.loads(sys.argv[1]):
    with contextlib.redirect_stdout(out := io.StringIO()):
        with contextlib.redirect_stderr(err := io.StringIO()):
            results.append((main(words), out.getvalue(), err.getvalue()))
print(json.dumps(results))
"""


def in_the_runtime(*commands):
    """The status, the output and the messages of each command."""
    words = json.dumps([list(map(str, command)) for command in commands])
    return json.loads(subprocess.check_output([sys.executable, "-c", HIDE + COMMANDS, words]))


def without_speeds(out, parse_float):
    content = json_lines(out) if out.startswith('{"') else [json.loads(out)]
    text = json.dumps([{k: v for k, v in one.items() if "second" not in k} for one in content])
    return json.loads(text, parse_float=parse_float)


def test_all_of_inference_gives_what_the_full_install_gives(trained, pictures, tmp_path, cli):
    (words := tmp_path / "words.txt").write_text("a2\n00\n838\n")
    (table := tmp_path / "r.csv").write_text("user,item,rating\n1,2,3\n7,new,4\n8,5,5\n")
    ocrzoo.export_model(trained("mf"), films := tmp_path / "films", "onnx")
    (clicks := tmp_path / "c.csv").write_text("user,item\n1,3\n2,4\n")
    ocrzoo.export_model(ROOT / "tests/store/samples/v2/mf_als", shop := tmp_path / "shop", "onnx")
    commands = [
        ["evaluate", shop, "--data", clicks],
        ["recommend", shop, "--history", 1, "--exclude", clicks, "--names", table],
        ["recommend", shop, "--all", "--out", tmp_path / "lists.parquet"],
        *(["predict", name, pictures] for name in ("lstm_ctc_print", "captcha_cnn_digits")),
        ["predict", "lstm_ctc_print", pictures, "--length", 3, "--allow", "0123456789a"],
        ["predict", "lstm_ctc_print", pictures, "--words", words, "--beam", 4],
        ["evaluate", "lstm_ctc_print", "--data", pictures, "--report", tmp_path / "page.html"],
        ["read", pictures / "00_0.png"],
        ["predict", films, table],
        ["evaluate", films, "--data", table],
        ["recommend", films, "--user", 1, "nobody"],
        ["recommend", films, "--rated", "1=4"],
        ["recommend", films, "--similar", 1],
        ["models"],
    ]
    commands = [[*command, "--json"] for command in commands]
    found = in_the_runtime(*commands)
    assert "<svg" in (tmp_path / "page.html").read_text()
    for command, (status, out, _) in zip(commands, found, strict=True):
        close = without_speeds(cli(*command)[1], lambda text: pytest.approx(float(text), abs=1e-3))
        assert (status, without_speeds(out, float)) == (0, close)


def test_what_needs_mxnet_gets_one_line_that_says_what_to_do(trained, tmp_path):
    draw_text("12").save(image := tmp_path / "a.png")
    remedies = {
        ("train", "--model", "lstm_ctc"): "install the full ocrzoo",
        ("export", "lstm_ctc_digits", "--out", tmp_path / "e"): "install the full ocrzoo",
        ("generate", "--out", tmp_path / "g"): "install the full ocrzoo",
        ("bench", "infer", "--model", "lstm_ctc_digits"): "install the full ocrzoo",
        ("predict", trained("lstm_ctc"), image): "ocrzoo export MODEL --format onnx",
        ("recommend", trained("mf"), "--user", 1): "ocrzoo export MODEL --format onnx",
        ("predict", SAMPLES / "v1/export_mxnet", image): "ocrzoo export MODEL --format onnx",
        ("evaluate", "lstm_ctc_digits"): "labelled images with --data",
        ("predict", "lstm_ctc_digits", image, "--devices", "gpu:0"): "on the CPU only",
    }
    for remedy, (status, out, err) in zip(
        remedies.values(), in_the_runtime(*remedies), strict=True
    ):
        assert (status, out, err.count("\n"), remedy in err) == (2, "", 1, True)


@pytest.mark.parametrize(
    "call", ["train('mf')", "get_model('mf')", "export_model('a', 'b')", "register_model('a')"]
)
def test_the_functions_that_need_mxnet_say_so(call):
    script = f"{HIDE}import ocrzoo\ntry: ocrzoo.{call}\nexcept ocrzoo.OcrzooError as e: print(e)"
    out = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert (out.count("\n"), "needs the full ocrzoo" in out) == (1, True)


def test_doctor_finds_nothing_wrong_with_it(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(HIDE)
    command = [sys.executable, "-m", "ocrzoo", "doctor", "--json"]
    report = json.loads(subprocess.check_output(command, env={"PYTHONPATH": tmp_path}))
    assert [one["level"] for one in report["problems"] if "both" not in one["problem"]] == ["note"]
    assert report["runtime"]["version"]


@pytest.mark.parametrize("command", ["train --model mf", "doctor"])
def test_a_full_install_without_mxnet_gives_the_command_that_adds_it(command, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['mxnet'] = None")
    (tmp_path / "ocrzoo-1.dist-info").mkdir()
    (tmp_path / "ocrzoo-1.dist-info/METADATA").write_text("Name: ocrzoo\nVersion: 1\n")
    done = run_command(*command.split(), env={"PYTHONPATH": str(tmp_path)}, cwd=ROOT)
    assert done.returncode > 0
    assert "pip install --no-deps mxnet==1.9.1" in done.stdout + done.stderr


def test_it_sets_no_upper_bound():
    assert "<" not in (ROOT / "runtime/pyproject.toml").read_text()
