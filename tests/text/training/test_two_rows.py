"""Text in two rows, as on many licence plates, is read in its order."""

import numpy as np
import onnxruntime
import pytest

import ocrzoo
from ocrzoo.errors import SettingsError
from tests.pages.drawing import draw


def plates(seed, count):
    rng, samples = np.random.default_rng(seed), []
    for _ in range(count):
        upper, lower = "".join(rng.choice([*"ABEKLMPRST"], 3)), str(rng.integers(1000, 10_000))
        image = draw([(9, 1, upper, 28), (4, 31, lower, 28)], (82 + rng.integers(5), 66))
        samples.append((image.convert("RGB"), upper + lower))
    return samples


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("rows")
    options = {"init": "lstm_ctc_photo", "steps": 60, "batch_size": 8, "threads": 1}
    ocrzoo.train(data=plates(0, 80), prepare="rows", **options, out=out)
    return out


def test_a_few_steps_learn_both_rows(run):
    assert ocrzoo.load(run).evaluate(plates(1, 40))["accuracy"] >= 0.9


def test_the_trial_finds_that_step(tmp_path):
    options = {"init": "lstm_ctc_photo", "steps": 340, "batch_size": 2, "threads": 1}
    report = ocrzoo.train(data=plates(0, 80), **options, out=tmp_path)
    assert list(report["settings"]["prepare"]) == ["rows"]


def test_the_step_goes_into_an_end_to_end_graph(run, tmp_path):
    ocrzoo.export_model(run, tmp_path, "onnx", end_to_end=True)
    session = onnxruntime.InferenceSession((tmp_path / "model.onnx").read_bytes())
    images = [np.asarray(image) for image, _ in plates(2, 10)]
    images += [np.tile(images[0], (1, 3, 1)), images[0][:1, :1]]
    for image, reading in zip(images, ocrzoo.load(run).read(images), strict=True):
        (text,), (confidence,) = session.run(None, {"image": image})
        assert (text, confidence) == (reading.text, pytest.approx(reading.confidence, abs=0.02))


def test_it_goes_with_no_other_step(tmp_path):
    with pytest.raises(SettingsError, match="rows only by itself"):
        ocrzoo.train(model="lstm_ctc", data=plates(0, 9), prepare="rows,tilt", out=tmp_path)
