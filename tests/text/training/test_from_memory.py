"""Training and scoring on what a program holds, and watching the run."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from PIL import Image

import ocrzoo
from ocrzoo import mx
from ocrzoo.errors import DataError, SettingsError
from ocrzoo.store.ownership import CHECKPOINT
from tests.helpers import NET, assert_same_weights, draw_text, interrupt, resolved

RUN = {"model": "lstm_ctc", **NET, "steps": 8, "batch_size": 8, "val_every": 4, "threads": 1}


def pairs_of(folder):
    return [(np.array(Image.open(p)), p.name.partition("_")[0]) for p in sorted(folder.iterdir())]


def draw(rng):
    label = "".join(rng.choice(list("0123"), rng.integers(1, 4)))
    return draw_text(label, ink=tuple([int(rng.integers(90))] * 3)), label


def test_pairs_give_the_weights_and_the_scores_of_their_files(pictures, tmp_path):
    pairs = pairs_of(pictures)
    reports = [
        ocrzoo.train(**RUN, data=data, out=tmp_path / name)
        for name, data in (("files", pictures), ("memory", pairs))
    ]
    assert_same_weights(tmp_path / "files", tmp_path / "memory")
    assert reports[0]["metrics"]["cer"] == reports[1]["metrics"]["cer"]
    assert [report["in_memory"] for report in reports] == [[], ["data"]]
    reader = ocrzoo.load(tmp_path / "memory")
    scores = reader.evaluate(pairs, report=tmp_path / "report.html")
    assert (scores["samples"], scores["cer"]) == (24, reader.evaluate(pictures)["cer"])
    with pytest.raises(
        SettingsError, match="images in memory, so give labelled images with `data`"
    ):
        reader.evaluate()


def test_every_form_of_the_same_samples_gives_the_same_data(pictures):
    import torch

    pairs, paths = pairs_of(pictures), sorted(pictures.iterdir())
    images, labels = map(list, zip(*pairs, strict=True))

    class Tensors(torch.utils.data.Dataset):
        def __len__(self):
            return len(pairs)

        def __getitem__(self, number):
            return torch.tensor(images[number]).permute(2, 0, 1) / 255, labels[number]

    shuffled_index = np.arange(24)[::-1]
    forms = [
        tuple(pairs),
        zip(map(Image.open, paths), labels, strict=True),
        dict(zip(paths, labels, strict=True)),
        [
            {"Text": label, "image": path.read_bytes(), "id": 1}
            for path, label in zip(paths, labels, strict=True)
        ],
        mx.gluon.data.ArrayDataset([mx.nd.array(image, dtype="uint8") for image in images], labels),
        Tensors(),
        pd.Series(labels, paths),
        {"img_path": paths, "text": labels, "split": labels},
        pd.DataFrame({"path": paths, "label": labels}).values,
        pd.DataFrame({"label": labels, "source": "x", "File Name": paths}, shuffled_index),
        pd.DataFrame({"a": images, "b": pd.array(labels, "string")}),
    ]
    expected = resolved(**NET, data=pictures)[1].fingerprint
    for form in forms:
        assert resolved(**NET, data=form)[1].fingerprint == expected, type(form)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda pairs: [(pairs[0][0], 12), *pairs], r"data\[0\]: the label is 12.*`skip_bad=True`"),
        (lambda pairs: [*pairs, (b"junk", "12")], r"data\[24\]: not an image"),
        (lambda pairs: list(zip(*pairs, strict=True)), r"list\(zip\(images, labels\)\)"),
        (iter, "samples with len"),
        (lambda pairs: [], "`data` holds no usable"),
        (lambda pairs: pd.DataFrame(columns=list("abc")), "give just 'image' and 'label'"),
    ],
)
def test_faulty_samples_are_named(pictures, change, message):
    with pytest.raises(DataError, match=message):
        resolved(**NET, data=change(pairs_of(pictures)))


def test_validation_and_unlabelled_images_may_be_in_memory(pictures, tmp_path):
    pairs = pairs_of(pictures)
    unlabelled = np.stack([draw_text(str(n)) for n in range(40, 50)])
    report = ocrzoo.train(
        **RUN, data=pairs[:20], val=pairs[20:], unlabelled=unlabelled, out=tmp_path / "m"
    )
    assert report["metrics"]["samples"] == 4
    least_sure = report["metrics"]["unlabelled"]["least_sure"]
    assert {one["path"] for one in least_sure} == {f"unlabelled[{n}]" for n in range(10)}


def test_a_dataset_whose_labels_change_is_refused():
    rng = np.random.default_rng(0)

    class Drawing:
        def __len__(self):
            return 30

        def __getitem__(self, number):
            return draw(rng)

    with pytest.raises(SettingsError, match="is given as `generator`"):
        resolved(**NET, data=Drawing())


def test_a_lazy_dataset_is_not_held_in_memory():
    class Large:
        def __len__(self):
            return 600

        def __getitem__(self, number):
            return np.full((200, 1000, 1), number % 250, np.uint8), str(number)

    tracemalloc.start()
    resolved(**NET, data=Large())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 600 * 200 * 1000 * 0.6  # a sample of 200 images is open at once


@pytest.mark.parametrize("key", ["data", "generator"])
def test_resuming_asks_for_the_same_data_again(key, pictures, tmp_path, monkeypatch, cli):
    pairs = pairs_of(pictures)
    given, other = (
        (pairs, pairs[1:]) if key == "data" else (draw, lambda rng: (*draw(rng)[:1], "1"))
    )
    monkeypatch.setattr("ocrzoo.text.training.corpora.drawn._FIRST_SAMPLES", 40)
    settings, out = {**RUN, key: given, "val_size": 4}, tmp_path / "broken"
    ocrzoo.train(**settings, out=tmp_path / "whole")
    interrupt(monkeypatch, settings, out, step=3)
    status, _, errors = cli("train", "--resume", out)
    assert (status, f"resume it in Python, with the same {key}" in errors) == (2, True)
    with pytest.raises(DataError, match=f"`{key}` has changed"):
        ocrzoo.train(resume=out, **{key: other})
    ocrzoo.train(resume=out, **{key: given})
    assert_same_weights(tmp_path / "whole", out)


def test_a_generator_is_learnt_and_what_it_gets_wrong_is_counted(tmp_path, caplog):
    calls = iter(range(10**6))

    def now_and_then_wrong(rng):
        number = next(calls)
        return (draw_text("9"), "9") if number > 2000 and number % 100 == 0 else draw(rng)

    settings = RUN | {"steps": 150, "val_every": 150, "batch_size": 16, "widths": "16,32,32"}
    report = ocrzoo.train(**settings, generator=now_and_then_wrong, out=tmp_path)
    assert report["settings"]["charset"] == "0123"
    assert report["metrics"]["accuracy"] > 0.9
    assert report["metrics"]["left_out"] >= 24
    assert caplog.text.count("its label has '9'; to learn that, give `charset`") == 1


def test_the_callback_sees_each_validation_and_can_stop_the_run(pictures, tmp_path):
    events = []

    def watch(event):
        events.append(event)
        return event.step >= 8 or 17  # only True stops a run

    report = ocrzoo.train(**RUN | {"steps": 100}, data=pictures, callback=watch, out=tmp_path / "m")
    assert [event.step for event in events] == [4, 8]
    assert events[1].metrics["cer"] == report["validations"][1]["cer"]
    assert events[1].loss > 0
    assert events[1].samples_per_second > 0
    assert events[1].seconds > 0
    assert (report["steps"], report["finished"], report["stopped_by_callback"]) == (8, True, True)
    assert report["metrics"]["samples"]
    assert not (tmp_path / "m" / CHECKPOINT).exists()


@pytest.mark.parametrize("step", [4, 8])
def test_a_callback_that_raises_leaves_a_checkpoint(step, pictures, tmp_path):
    ocrzoo.train(**RUN, data=pictures, out=tmp_path / "whole")
    with pytest.raises(ZeroDivisionError):
        ocrzoo.train(
            **RUN, data=pictures, callback=lambda e: 1 / (e.step - step), out=tmp_path / "m"
        )
    assert ocrzoo.train(resume=tmp_path / "m")["resumed_from_step"] == step
    assert_same_weights(tmp_path / "whole", tmp_path / "m")


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("table_of", [pyarrow.table, polars.DataFrame])
def test_tables_of_arrow_and_polars_hold_images(table_of, nested):
    labels, files = ["12", "345"], [io.BytesIO(), io.BytesIO()]
    for label, file in zip(labels, files, strict=True):
        draw_text(label).save(file, "png")
    images = [{"bytes": one.getvalue(), "path": "a"} if nested else one.getvalue() for one in files]
    table = table_of({"label": labels, "image": images})
    assert ocrzoo.load("lstm_ctc_print").evaluate(table)["accuracy"] == 1
