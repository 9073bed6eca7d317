import os

# Before MXNet loads. One thread makes results repeatable, and suits a busy machine.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
# On Ampere and later cards, cuDNN would round to 10 bits, and miss the tests' tolerances.
os.environ["NVIDIA_TF32_OVERRIDE"] = "0"
# Some tests import ONNX Runtime themselves.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import pytest
from hypothesis import settings

import ocrzoo
from ocrzoo.cli import main
from ocrzoo.registry import ARCHITECTURES
from tests.helpers import TINY, draw_text, quick

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The slowest files start first, so that no worker is left waiting at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_distributed.py", "test_run.py"))


@pytest.fixture(autouse=True)
def forget_registrations():
    before = dict(ARCHITECTURES)
    yield
    ARCHITECTURES.clear()
    ARCHITECTURES.update(before)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of a briefly trained model of any architecture."""
    home = tmp_path_factory.mktemp("trained")

    def get(model):
        if not (home / model).exists():
            ocrzoo.train(**quick(model), out=home / model)
        return home / model

    return get


@pytest.fixture(scope="session")
def learned(tmp_path_factory):
    """A model that has learnt to read captchas of one or two digits."""
    out = tmp_path_factory.mktemp("learned")
    settings = {**TINY, "widths": "16,32,32", "hidden": 16, "glyphs": 1500, "batch_size": 32}
    ocrzoo.train("lstm_ctc", **settings | {"test_size": 200}, length="1-2", steps=250, out=out)
    return out


@pytest.fixture
def pictures(tmp_path):
    """A folder of 24 drawn words, with their labels in the file names."""
    folder = tmp_path / "pictures"
    folder.mkdir()
    for number in range(24):
        label = f"{number * 7919 % 1000:03}"[: 2 + number % 2].replace("1", "a")
        draw_text(label).save(folder / f"{label}_{number}.png")
    return folder


@pytest.fixture
def cli(capsys):
    """Run a command; gives its status, standard output and standard error."""

    def run(*argv):
        capsys.readouterr()
        status = main([str(word) for word in argv])
        return status, *capsys.readouterr()

    return run
