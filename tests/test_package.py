"""ocrzoo as a guest in another program."""

import re
import subprocess
import sys

import pytest

from ocrzoo import limits
from tests.helpers import ROOT, quick
from tests.pages.drawing import letter


def run(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **options)


def test_importing_loads_nothing_heavy():
    result = run("import sys, ocrzoo; ocrzoo.list_models(); print(*sys.modules)")
    assert "ocrzoo" in result.stdout.split()
    assert not {"numpy", "mxnet", "PIL", "numba", "yaml"} & set(result.stdout.split())


def test_training_is_quiet_and_leaves_global_state_alone(tmp_path):
    script = f"""
import logging, os, random, signal, numpy, ocrzoo
from ocrzoo.backend.mxnet import mx
def state():
    mine = numpy.random.get_state()[1].tobytes(), random.getstate(), dict(os.environ)
    return mine, signal.getsignal(signal.SIGINT), list(logging.root.handlers)
mx.random.seed(1); expected = mx.nd.random.uniform().asscalar(); mx.random.seed(1)
before = state()
ocrzoo.train(**{quick("lstm_ctc")}, out="run")
ocrzoo.export_model("run", "export", "onnx")
assert [a == b for a, b in zip(before, state())] == [True] * 3
assert mx.nd.random.uniform().asscalar() == expected
"""
    result = run(script, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("library", "package"), [("libgomp.so.1", "libgomp1"), ("libquadmath.so.0", "libquadmath0")]
)
def test_a_missing_system_library_is_named_with_its_package(library, package):
    script = f"""
import ctypes, sys, numpy
class Missing(ctypes.CDLL):
    def __init__(self, *args, **kwargs):
        raise OSError("{library}: cannot open shared object file")
ctypes.CDLL = Missing
from ocrzoo.cli import main
sys.exit(main(["train", "--model", "mf"]))
"""
    result = run(script)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert f"apt install {package}" in result.stderr


PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_the_examples_in_the_docs_run(page, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    cli("generate", "--out", "captchas", "--count", 64, "--length", 4)
    (tmp_path / "image.png").write_bytes(min(tmp_path.glob("captchas/*")).read_bytes())
    letter().save("scan.pdf")
    letter().save("page.png")
    rows = (
        f"{u},{i},{1 + u * i % 5}\n"
        for u in range(20)
        for i in (1, 2, 260, 318, 356)
        if (u + i) % 4
    )
    (tmp_path / "ratings.csv").write_text("".join(rows))
    (tmp_path / "clicks.csv").write_text("".join(f"{n % 9},{n % 13}\n" for n in range(40)))
    blocks = re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    exec(compile("\n".join(blocks), page.name, "exec"), {})  # they hold their own assertions


def test_the_manual_states_every_limit():
    rows = re.findall(r"\| ([\d,]+) \| `(\w+)` \|", (ROOT / "docs/limits.md").read_text())
    stated = {name: int(value.replace(",", "")) for value, name in rows}
    assert stated == {name: value for name, value in vars(limits).items() if name.isupper()}
