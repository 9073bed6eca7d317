"""What a release stored must open in every later one. Never rewrite the files in samples/."""

import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

import ocrzoo
from ocrzoo.bench import results
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.store import checkpoint, folder
from ocrzoo.store.ownership import CHECKPOINT
from ocrzoo.training.output import report

SAMPLES = Path(__file__).with_name("samples")
RUNS = sorted(path.parent for path in SAMPLES.glob(f"*/*/{CHECKPOINT}"))
MODELS = sorted(path.parent for path in SAMPLES.glob("*/*/model.json"))


def name_of(path):
    return str(path.relative_to(SAMPLES))


def outputs(path):
    """A model's numbers for a fixed input."""
    model = ocrzoo.load(path)
    if isinstance(model, ocrzoo.Recommender):
        rated = [one.rating for one in model.predict(["1", "2", "nobody"], ["3"])]
        return rated + [one.score for one in model.recommend(["1"], top=3)[0].items]
    image = (np.arange(60 * 160).reshape(60, 160) * 7 % 256).astype(np.uint8)
    if isinstance(model, ocrzoo.LineDetector):
        return model.forward(image[None, None, :32])[0, :, 5, 9].tolist()
    pixels = model.prepare(image)
    return model.forward(pixels[None])[0, 1].tolist()


def version_in(path):
    if path.suffix == ".npz":
        return json.loads(zipfile.ZipFile(path).read("header.json"))["format_version"]
    return json.loads(path.read_bytes())["format_version"]


@pytest.mark.parametrize(
    ("module", "pattern"),
    [
        *(
            (folder, f"{name}/model.json")
            for name in [*ARCHITECTURES, "export_onnx", "export_mxnet"]
        ),
        *((checkpoint, f"{name}/{CHECKPOINT}") for name in ARCHITECTURES),
        (report, "*/report.json"),
        (results, "bench.json"),
    ],
)
def test_every_version_of_every_format_has_a_sample(module, pattern):
    versions = {version_in(path) for path in SAMPLES.glob(f"*/{pattern}")}
    first = 2 if pattern.startswith("line_detector") else 1
    assert versions == set(range(first, module.FORMAT_VERSION + 1))


@pytest.mark.parametrize("path", MODELS, ids=name_of)
def test_models_and_exports_give_what_they_gave(path):
    expected = json.loads((path.parent / "expected.json").read_text())[path.name]
    assert outputs(path) == pytest.approx(expected, abs=1e-4)


def test_a_stored_catalogue_knows_the_words_of_a_later_one(tmp_path):
    (tmp_path / "new.csv").write_text("item,title\n90,A garden tool\n91,A kitchen tool\n")
    stored, out = SAMPLES / "v3/mf_catalogue", tmp_path / "model"
    ocrzoo.train(update=stored, item_features=tmp_path / "new.csv", out=out)
    lists = ocrzoo.load(out).recommend(["0", "1"], top=1, only=["90", "91"])
    assert [one.items[0].item for one in lists] == ["90", "91"]


@pytest.mark.parametrize("path", RUNS, ids=name_of)
def test_checkpoints_resume(path, tmp_path):
    shutil.copytree(path, tmp_path / "run")
    data = next((own for own in (path / "pages", path / "events.csv") if own.exists()), None)
    done = ocrzoo.train(resume=tmp_path / "run", data=data)
    assert (done["resumed_from_step"], done["steps"], done["finished"]) == (7, 12, True)


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*/bench.json")), ids=name_of)
def test_benchmark_files_compare(path, cli):
    if stored := json.loads(path.read_text()).get("comparison"):
        found = json.loads(cli("compare", path, "--json")[1])["results"]
        changes = [one["change"] for one in stored["results"]]
        assert [one["change"] for one in found] == pytest.approx(changes)
    for other in SAMPLES.glob("*/bench.json"):
        found = json.loads(cli("compare", other, path, "--json")[1])
        assert found["corrected"] == (other == path and not stored)
        assert other != path or {one["change"] for one in found["results"]} == {0}


def test_a_stored_graph_from_image_to_text_reads_as_its_network_does():
    path, image = SAMPLES / "v3/export_end_to_end", np.full((40, 50, 3), 255, np.uint8)
    image[9:15, 5:45:4] = 0
    session = onnxruntime.InferenceSession((path / "model.onnx").read_bytes())
    (text,), (confidence,) = session.run(None, {"image": image})
    assert [(text, pytest.approx(confidence, abs=0.01))] == ocrzoo.load(path).read(image)


def test_stored_detectors_keep_their_threshold_and_their_size_of_pages():
    assert ocrzoo.load(SAMPLES / "v3/line_detector_threshold").threshold == 0.5
    assert ocrzoo.load(SAMPLES / "v3/line_detector_pixels").pixels == 64496
