import json
import os
import subprocess
import sys
import venv
from importlib import metadata

import numpy as np
import onnx
import pytest

import ocrzoo
from ocrzoo.backend.mxnet import mx
from ocrzoo.errors import SettingsError, StoreError
from ocrzoo.export import verified
from ocrzoo.inference.networks import runner
from ocrzoo.registry import ARCHITECTURES
from tests.helpers import ROOT, TEXT_MODELS, draw_text, quick

FORMATS = ["mxnet", "onnx"]


@pytest.fixture(scope="module")
def exported(trained, tmp_path_factory):
    home = tmp_path_factory.mktemp("exports")

    def get(model, kind):
        if not (home / model / kind).exists():
            assert (
                ocrzoo.export_model(trained(model), home / model / kind, kind)["max_abs_error"]
                < 1e-4
            )
        return home / model / kind

    return get


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    """A venv that holds ONNX Runtime, NumPy and Pillow alone, linked in, not downloaded."""
    home = tmp_path_factory.mktemp("bare")
    venv.create(home, symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    for name in ("onnxruntime", "numpy", "pillow"):
        distribution = metadata.distribution(name)
        for top in {file.parts[0] for file in distribution.files} - {".."}:
            (packages / top).symlink_to(distribution.locate_file(top))
    python = [home / "bin/python", "-I"]
    for absent in ("ocrzoo", "mxnet"):
        assert subprocess.run([*python, "-c", f"import {absent}"], capture_output=True).returncode
    return python


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("model", TEXT_MODELS)
def test_a_text_export_reads_like_its_model(model, kind, trained, exported):
    images = [draw_text(text) for text in ("1", "23", "45", "67", "123456789")]
    ours, theirs = (
        ocrzoo.load(path).read(images) for path in (trained(model), exported(model, kind))
    )
    assert [one.text for one in theirs] == [one.text for one in ours]
    assert [one.confidence for one in theirs] == pytest.approx(
        [one.confidence for one in ours], rel=1e-3
    )
    described = json.loads((exported(model, kind) / "model.json").read_text())
    width = None if model == "lstm_ctc" else 160
    assert [described[key] for key in ("channels", "height", "width", "charset")] == [
        1,
        32,
        width,
        "0123456789",
    ]


@pytest.mark.parametrize("kind", FORMATS)
def test_a_ratings_export_answers_like_its_model(kind, trained, exported):
    ours, theirs = ocrzoo.load(trained("mf")), ocrzoo.load(exported("mf", kind))
    assert theirs.predict([1, "x"], 2) == ours.predict([1, "x"], 2)
    assert theirs.recommend([1]) == ours.recommend([1])
    # Those answers come from the export's tables. Other programs run its graph.
    users, items = np.arange(60, dtype=np.int32), np.arange(60, dtype=np.int32) % 40
    rated = runner(theirs.folder, None)({"user": users, "item": items})
    np.testing.assert_allclose(rated, ours.factorization.predict(users, items), atol=1e-5)
    assert np.ptp(rated) > 0.5


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_the_symbol_runs_in_the_module_api_without_batch_norm(model, exported):
    symbol, arguments, auxiliary = mx.model.load_checkpoint(
        str(exported(model, "mxnet") / "model"), 0
    )
    shapes = {"data": (3, 1, 32, 160)} if model != "mf" else {"user": (3,), "item": (3,)}
    module = mx.mod.Module(symbol, list(shapes), label_names=None)
    module.bind(list(shapes.items()), for_training=False)
    module.set_params(arguments, auxiliary)
    module.forward(mx.io.DataBatch([mx.nd.ones(shape) for shape in shapes.values()]))
    out = module.get_outputs()[0].asnumpy()
    if model in TEXT_MODELS:
        np.testing.assert_allclose(out.sum(axis=2), 1, atol=1e-5)
    elif model == "line_detector":
        assert out.shape == (3, 3, 16, 80)
    else:
        assert out[0] == pytest.approx(
            ocrzoo.load(exported(model, "mxnet")).predict(1, 1)[0].rating
        )
    assert "BatchNorm" not in {node["op"] for node in json.loads(symbol.tojson())["nodes"]}
    graph = onnx.load(exported(model, "onnx") / "model.onnx").graph
    assert [one.name for one in graph.input] == list(shapes)
    assert "BatchNormalization" not in {node.op_type for node in graph.node}


@pytest.mark.parametrize("model", TEXT_MODELS)
def test_the_examples_read_an_export_of_a_custom_model_without_ocrzoo(model, bare_python, tmp_path):
    custom = {"charset": "éxY7", "length": "2-3", "height": 40, "channels": 3, "steps": 1}
    ocrzoo.train(**quick(model, **custom), lr=1e-6, out=tmp_path / "run")
    paths = [tmp_path / f"{text}.png" for text in ("xY", "77éx7Y")]
    for path in paths:
        draw_text(path.stem).save(path)
    readings = ocrzoo.load(tmp_path / "run").read(paths)
    assert any(one.text for one in readings)
    expected = "".join(f"{path}\t{one.text}\n" for path, one in zip(paths, readings, strict=True))
    for kind, python in (("onnx", bare_python), ("mxnet", [sys.executable])):
        if kind == "mxnet" and sys.version_info >= (3, 12):
            continue  # plain MXNet does not import there
        ocrzoo.export_model(tmp_path / "run", tmp_path / kind, kind)
        command = [*python, ROOT / f"examples/read_{kind}.py", tmp_path / kind, *paths]
        assert subprocess.check_output(command, encoding="utf-8") == expected


def test_the_ratings_example(bare_python, exported, trained):
    command = [*bare_python, ROOT / "examples/rate_onnx.py", exported("mf", "onnx"), "7", "3", "12"]
    ratings = [float(line.split()[2]) for line in subprocess.check_output(command).splitlines()]
    assert ratings == pytest.approx(
        [one.rating for one in ocrzoo.load(trained("mf")).predict(7, [3, 12])], abs=1e-4
    )


def test_onnx_exports_run_without_importing_mxnet_or_training(exported, pictures, tmp_path):
    (table := tmp_path / "r.csv").write_text("1,2,3\n")
    text, ratings = exported("lstm_ctc", "onnx"), exported("mf", "onnx")
    commands = [
        ["predict", text, pictures],
        ["evaluate", text, "--count", 4],
        ["predict", ratings, table],
        ["evaluate", ratings, "--data", table],
    ]
    script = f"""
import sys
from ocrzoo.cli import main
assert not any(map(main, {[list(map(str, command)) for command in commands]}))
assert not [name for name in sys.modules if name == "mxnet" or ".training" in name]
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("kind", FORMATS)
def test_an_export_that_differs_fails_and_leaves_no_files(
    kind, trained, tmp_path, monkeypatch, cli
):
    def faulty(graph):
        bias = graph.arrays["output.bias"].copy()
        bias[-1] += 0.1
        return graph._replace(arrays={**graph.arrays, "output.bias": bias})

    monkeypatch.setattr(verified, "fold_batch_norm", faulty)
    status, _, err = cli("export", trained("lstm_ctc"), "--out", tmp_path / "a/b", "--format", kind)
    assert (status, os.listdir(tmp_path)) == (1, [])
    assert "differs from the model" in err


def test_an_export_replaces_nothing_unasked(trained, tmp_path):
    with pytest.raises(SettingsError, match="holds a trained model"):
        ocrzoo.export_model(trained("mf"), trained("mf"), overwrite=True)
    ocrzoo.export_model(trained("lstm_ctc"), tmp_path)
    with pytest.raises(SettingsError, match="overwrite=True"):
        ocrzoo.export_model(trained("lstm_ctc"), tmp_path, "onnx")
    ocrzoo.export_model(trained("lstm_ctc"), tmp_path, "onnx", overwrite=True)
    assert sorted(os.listdir(tmp_path)) == ["model.json", "model.onnx"]
    with pytest.raises(StoreError, match="is an export"):
        ocrzoo.export_model(tmp_path, tmp_path / "again")
