"""From ocrzoo to a user's own Gluon code, and back."""

import json

import numpy as np
import pytest

import ocrzoo
from ocrzoo import mx
from ocrzoo.errors import DataError, SettingsError
from tests.helpers import NET, TINY, draw_text, flags, weights

gluon, LIKE = mx.gluon, "lstm_ctc_digits"


class Columns(gluon.HybridBlock):
    def __init__(self, classes, height, filters=8, dropout=0.0, odd=False, hidden=5, **kwargs):
        super().__init__(**kwargs)
        self.odd = odd
        with self.name_scope():
            self.features = gluon.nn.Conv2D(filters, (height, 12), 4, (0, 4), activation="relu")
            self.dropout = gluon.nn.Dropout(dropout)
            self.output = gluon.nn.Dense(classes + 1, flatten=False)

    def hybrid_forward(self, F, images):
        columns = F.reshape(self.features(1 - images / 255), (0, 0, -1))
        columns = F.arcsinh(columns) if self.odd else columns
        return self.output(self.dropout(F.transpose(columns, (0, 2, 1))))


def words(count, seed=0):
    rng = np.random.default_rng(seed)
    labels = ["".join(rng.choice(list("12-x"), rng.integers(2, 7))) for _ in range(count)]
    return [(draw_text(label, (40 + 22 * len(label), 60)), label) for label in labels]


def test_a_new_charset_keeps_the_weights_of_known_characters():
    old = ocrzoo.get_model(LIKE, pretrained=True)
    new = ocrzoo.get_model(LIKE, pretrained=True, charset="9x1")
    images = mx.nd.random.uniform(0, 255, (2, 1, 32, 96))
    before, after = old(images).asnumpy(), new(images).asnumpy()
    assert (new.charset, after.shape[2]) == ("9x1", 4)
    np.testing.assert_allclose(after[..., [0, 2, 3]], before[..., [9, 1, 10]], atol=1e-4)
    with pytest.raises(SettingsError, match="only to a text model"):
        ocrzoo.get_model("line_detector_print", pretrained=True, charset="ab")


def test_an_epoch_has_every_sample_once_among_those_of_its_width():
    pairs = words(21)
    batches = ocrzoo.make_batches(pairs, LIKE, "12-x", batch_size=4)
    epochs = [list(batches), list(batches)]
    texts = [
        [
            "".join("12-x"[int(n)] for n in row if n >= 0)
            for _, rows in epoch
            for row in rows.asnumpy()
        ]
        for epoch in epochs
    ]
    assert texts[0] != texts[1]
    assert sorted(texts[0]) == sorted(label for _, label in pairs)
    assert len(batches) == len(epochs[0]) == 6
    assert len({images.shape[3] for images, _ in epochs[0]}) > 2
    with pytest.raises(DataError, match="which `charset` lacks"):
        ocrzoo.make_batches(pairs, LIKE, "12")


def test_a_block_from_a_users_loop_decodes_evaluates_and_exports(tmp_path):
    net = ocrzoo.get_model(LIKE, pretrained=True, charset="12-x")
    net.hybridize()
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.004})
    batches = ocrzoo.make_batches(words(160), LIKE, net.charset, batch_size=8)
    for images, labels in (batch for _ in range(4) for batch in batches):
        with mx.autograd.record():
            loss = gluon.loss.CTCLoss()(net(images), labels)
        loss.backward()
        trainer.step(len(images))
    ocrzoo.save_model(net, tmp_path / "m", like=LIKE)
    plain, test = ocrzoo.load(tmp_path / "m"), words(40, seed=1)
    assert plain.evaluate(test)["accuracy"] > 0.8
    ocrzoo.export_model(tmp_path / "m", tmp_path / "onnx", "onnx")
    assert ocrzoo.load(tmp_path / "onnx").evaluate(test)["cer"] == plain.evaluate(test)["cer"]

    with pytest.raises(SettingsError, match="choose another `out`, or `overwrite=True`"):
        ocrzoo.save_model(net, tmp_path / "m", like=LIKE)
    wrong = [(image, "1") for image, _ in test]
    ocrzoo.save_model(net, tmp_path / "m", like=LIKE, val=wrong, overwrite=True)
    image = test[0][0]
    assert ocrzoo.load(tmp_path / "m").read(image)[0].confidence < 0.3
    assert plain.read(image)[0].confidence > 0.3


def test_a_block_that_would_load_as_another_is_not_saved(tmp_path):
    net, out = Columns(10, 32, filters=6, odd=True), tmp_path / "m"
    with pytest.raises(SettingsError, match="register_model"):
        ocrzoo.save_model(net, out, like=LIKE)
    ocrzoo.register_model("columns")(Columns)
    with pytest.raises(SettingsError, match="no weights yet"):
        ocrzoo.save_model(net, out, like=LIKE)
    net.initialize(mx.init.Normal(1))
    net(mx.nd.zeros((1, 1, 32, 64)))
    for options in ({}, {"arguments": {"filters": 6}}, {"charset": "abc"}):
        with pytest.raises(SettingsError, match="cannot be built again"):
            ocrzoo.save_model(net, out, like=LIKE, **options)
    assert not out.exists()
    ocrzoo.save_model(net, out, like=LIKE, arguments={"filters": 6, "odd": True})
    assert ocrzoo.load(out).charset.chars == "0123456789"


def test_saving_a_pretrained_block_like_another_model_is_warned_of(tmp_path, caplog):
    net = ocrzoo.get_model(LIKE, pretrained=True)
    for like, is_warned_of in ((LIKE, False), ("lstm_ctc_print", True)):
        ocrzoo.save_model(net, tmp_path / like, like=like)
        assert ("prepares its images differently" in caplog.text) == is_warned_of


def test_a_registered_block_takes_its_own_arguments(tmp_path, cli, caplog):
    ocrzoo.register_model("columns")(Columns)
    small = {key: value for key, value in TINY.items() if key not in NET} | {"steps": 2}
    given = {"filters": 6, "dropout": 0.3, "hidden": 7}
    ocrzoo.train("columns", **small, arguments=given, out=tmp_path / "a")
    words = "--arg", "filters=6", "--arg", "dropout=.3", "--arg", "hidden=7"
    assert (
        cli("train", "--model", "columns", *words, *flags(small), "--out", tmp_path / "b")[0] == 0
    )
    ocrzoo.train(init=tmp_path / "a", **small, out=tmp_path / "c")
    for name in "abc":
        assert len(weights(tmp_path / name)["features.weight"]) == 6
        stored = json.loads((tmp_path / name / "model.json").read_text())["arguments"]
        assert stored == {"classes": 10, "height": 32, **given}
    assert "ONNX" not in caplog.text
    for arguments, message in (
        ({"droput": 1}, "did you mean 'dropout'"),
        ({"classes": 3}, "follows from the data"),
        ({"filters": object()}, "`arguments` takes names with numbers"),
    ):
        with pytest.raises(SettingsError, match=message):
            ocrzoo.train("columns", **small, arguments=arguments, out=tmp_path / "d")


def test_a_block_learns_before_training_that_it_will_not_export(tmp_path, caplog):
    ocrzoo.register_model("columns")(Columns)
    small = {key: value for key, value in TINY.items() if key not in NET} | {"steps": 2}
    caplog.set_level("INFO", "ocrzoo")
    ocrzoo.train("columns", **small, arguments={"odd": True}, out=tmp_path)
    warning = caplog.text.index("will not export to ONNX: the layer columns")
    assert warning < caplog.text.index("Training columns on")
