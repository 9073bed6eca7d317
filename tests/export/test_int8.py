import json

import numpy as np
import onnx
import pytest

import ocrzoo
from ocrzoo.errors import DataError, ExportError, SettingsError
from ocrzoo.export import int8
from ocrzoo.imaging.geometry import LineShape
from ocrzoo.pages.comparison import DetectorComparison
from ocrzoo.store.zoo import HOME
from tests.helpers import draw_text
from tests.pages.drawing import letter

MODEL = "lstm_ctc_digits"


@pytest.fixture(scope="module")
def captchas(tmp_path_factory):
    """Their names say nothing of their text."""
    folder = tmp_path_factory.mktemp("captchas")
    assert ocrzoo.cli.main(["generate", "--out", str(folder), "--count", "60"]) == 0
    for number, path in enumerate(sorted(folder.glob("*.png"))):
        path.rename(folder / f"scan {number}.png")
    return folder


def integer_weights(folder):
    arrays = onnx.load(folder / "model.onnx").graph.initializer
    return sum(np.prod(one.dims) for one in arrays if one.data_type == onnx.TensorProto.INT8)


def test_it_reads_like_its_model_and_whatever_the_batch(cli, captchas, tmp_path):
    words = "export", MODEL, "--format", "onnx", "--quantize", "int8", "--data", captchas
    status, out, _ = cli(*words, "--out", tmp_path, "--json")
    verified = json.loads(out)["quantized"]
    assert (status, verified["images"], verified["changed"]) == (0, 30, 0)
    assert json.loads((tmp_path / "model.json").read_text())["quantized"] == "int8"
    assert integer_weights(tmp_path) > 60_000
    images, reader = sorted(captchas.iterdir()), ocrzoo.load(tmp_path)
    readings = reader.read(images)
    assert [one.text for one in readings] == [one.text for one in ocrzoo.load(MODEL).read(images)]
    alone = [reader.read(image)[0].confidence for image in images]
    assert alone == pytest.approx([one.confidence for one in readings], abs=1e-4)


def test_a_graph_that_reads_otherwise_is_not_written(captchas, monkeypatch, tmp_path):
    quantized = int8._quantized

    def with_wrong_ranges(path, batches):
        return quantized(path, [1000.0 * batch for batch in batches])

    monkeypatch.setattr(int8, "_quantized", with_wrong_ranges)
    with pytest.raises(ExportError, match=r"changes [\d.]+% of the characters"):
        ocrzoo.export_model(MODEL, tmp_path / "out", "onnx", quantize="int8", data=captchas)
    assert not list(tmp_path.rglob("*.onnx"))


def test_images_that_the_model_cannot_read_verify_nothing(tmp_path):
    data = [(draw_text("word").rotate(90), "word")] * 4
    with pytest.raises(ExportError, match="sure of no image"):
        ocrzoo.export_model(MODEL, tmp_path, "onnx", quantize="int8", data=data)


def test_a_detector_is_verified_on_pages(tmp_path):
    (pages := tmp_path / "pages").mkdir()
    for angle in (0, 1):
        letter().rotate(angle, fillcolor=255).save(pages / f"{angle}.png")
    out, options = tmp_path / "out", {"quantize": "int8", "data": pages}
    result = ocrzoo.export_model("line_detector_print", out, "onnx", **options)["quantized"]
    assert (result["unit"], result["images"], result["changed"]) == ("lines", 1, 0)
    assert integer_weights(out) > 200_000
    exact = ocrzoo.load(HOME / "line_detector_print")
    assert len(ocrzoo.load(out).detect(letter())) == len(exact.detect(letter())) > 1


def test_lost_and_invented_lines_both_count():
    lines = [LineShape(np.array([[0.0, y], [200, y]]), 10) for y in (0, 30, 60)]
    changed = DetectorComparison.__new__(DetectorComparison).changed
    assert changed([lines], [lines[:2]]) == changed([lines[:2]], [lines]) == pytest.approx(1 / 5)


def test_options_that_make_no_sense_are_named(trained, tmp_path):
    (empty := tmp_path / "empty").mkdir()
    for model, kind, options, error, cause in [
        (MODEL, "mxnet", {"quantize": "int8"}, SettingsError, "needs `format"),
        (MODEL, "onnx", {"quantize": "int4"}, SettingsError, "only int8"),
        (MODEL, "onnx", {"data": empty}, SettingsError, "applies only to `quantize`"),
        (MODEL, "onnx", {"quantize": "int8", "data": empty}, DataError, "holds no images"),
        (trained("mf"), "onnx", {"quantize": "int8"}, SettingsError, "does not apply"),
    ]:
        with pytest.raises(error, match=cause):
            ocrzoo.export_model(model, tmp_path / "out", kind, **options)


def test_the_faulty_rows_of_a_list_are_reported(captchas, tmp_path, caplog):
    rows = [f"{path}\t1" for path in sorted(captchas.glob("*.png"))]
    (listed := tmp_path / "list.tsv").write_text("\n".join([*rows, "gone.png\t2", "lost.png\t3"]))
    ocrzoo.export_model("lstm_ctc_digits", tmp_path / "out", "onnx", quantize="int8", data=listed)
    assert ("Skipping 2 with faults" in caplog.text, "gone.png" in caplog.text) == (True, True)
