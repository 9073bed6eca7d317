"""ocrzoo as a guest in another program."""

import subprocess
import sys

import pytest

from tests.helpers import quick


def run(script, **options):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, **options)


def test_importing_loads_nothing_heavy():
    result = run("import sys, ocrzoo; ocrzoo.list_models(); print(*sys.modules)")
    assert "ocrzoo" in result.stdout.split()
    assert not {"numpy", "mxnet", "PIL", "numba", "yaml"} & set(result.stdout.split())


@pytest.mark.parametrize("command", ["train", "bench", "predict", "read"])
def test_a_command_can_set_its_threads_before_numpy_loads(command):
    loaded = run(f"import sys, ocrzoo.cli.{command}; print(*sys.modules)").stdout.split()
    assert ("ocrzoo" in loaded, "numpy" in loaded) == (True, False)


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
