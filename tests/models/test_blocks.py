"""What holds for every architecture in the registry."""

import json

import numpy as np
import pytest

import ocrzoo
from ocrzoo.backend.mxnet import autograd, gluon, mx, nd
from ocrzoo.backend.mxnet.transfer import to_device
from ocrzoo.backend.mxnet.weights import draw_weights, get_weights, set_weights
from ocrzoo.errors import SettingsError
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.text.training.losses import ctc_loss, position_loss

every_model = pytest.mark.parametrize("name", ARCHITECTURES)


def example(name, ctx=None):
    rng = np.random.default_rng(0)
    if name != "mf":
        return [nd.array(rng.integers(256, size=(3, 1, 32, 160)), ctx)]
    return [nd.array(rng.integers(1000, size=3), ctx, "int32") for _ in range(2)]


def make(name, ctx=None, **arguments):
    net = ocrzoo.get_model(name, **arguments)
    net.initialize(mx.init.Xavier(), ctx=ctx)
    return net


@every_model
def test_hybridizing_changes_no_output(name):
    net, inputs = make(name, mx.cpu(1)), example(name, mx.cpu(1))
    plain = net(*inputs).asnumpy()
    net.hybridize(static_alloc=True, static_shape=True)
    assert isinstance(net, gluon.HybridBlock)
    assert np.ptp(plain) > 0
    np.testing.assert_allclose(net(*inputs).asnumpy(), plain, atol=1e-5)


@every_model
def test_two_nets_nested_in_a_users_block_save_and_load(name, tmp_path):
    class Pair(gluon.HybridBlock):
        def __init__(self):
            super().__init__()
            with self.name_scope():
                self.first, self.second = ocrzoo.get_model(name), ocrzoo.get_model(name)

        def hybrid_forward(self, F, *inputs):
            return self.first(*inputs) - self.second(*inputs)

    pair, again = Pair(), Pair()
    pair.initialize(mx.init.Xavier())
    pair.hybridize()
    expected = pair(*example(name)).asnumpy()
    pair.save_parameters(str(tmp_path / "pair.params"))
    again.load_parameters(str(tmp_path / "pair.params"))
    assert np.abs(expected).max() > 0
    assert len(pair.collect_params().keys()) == 2 * len(pair.first.collect_params().keys())
    np.testing.assert_allclose(again(*example(name)).asnumpy(), expected, atol=1e-5)


@every_model
def test_model_params_loads_with_plain_gluon(name, trained):
    folder = trained(name)
    net = ocrzoo.get_model(name, **json.loads((folder / "model.json").read_text())["arguments"])
    net.load_parameters(str(folder / "model.params"))
    assert all(np.isfinite(array).all() for array in get_weights(net).values())


@pytest.mark.parametrize("width", [16, 80, 1000])
def test_lstm_ctc_takes_any_width(width):
    assert make("lstm_ctc", classes=7)(nd.zeros((2, 1, 32, width))).shape == (2, width // 4, 8)


def test_captcha_cnn_ends_its_label_where_its_count_ends():
    net = make("captcha_cnn")
    logits = net(*example("captcha_cnn"))
    counts, ends = net.count(nd, logits).asnumpy(), logits.asnumpy()[:, :, -1]
    assert logits.shape == (3, 10, 11)
    np.testing.assert_array_equal(ends > 0, np.arange(10) + 0.5 > counts[:, None])


@pytest.mark.parametrize(("name", "loss"), [("lstm_ctc", ctc_loss), ("captcha_cnn", position_loss)])
def test_labels_of_any_length_and_an_empty_one_share_a_batch(name, loss):
    labels = np.full((3, 10), -1)
    labels[0], labels[1, :3] = 1, [4, 0, 4]
    net = make(name)
    with autograd.record():
        values = loss(nd, net, *example(name), nd.array(labels, dtype="int32"))
    values.backward()
    assert np.isfinite(values.asnumpy()).all()
    assert (values.asnumpy() > 0).all()
    assert np.isfinite(net.output.weight.grad().asnumpy()).all()


def test_padding_is_trained_as_no_character():
    class Fixed:
        count = staticmethod(lambda F, logits: nd.array([1]))

        def __call__(self, images):
            return nd.log(nd.array([[[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]]]))

    loss = position_loss(nd, Fixed(), None, nd.array([[0, -1]]))
    assert loss.asscalar() == pytest.approx(-np.log(0.5 * 0.8), abs=1e-5)


@pytest.mark.parametrize(
    "backbone",
    [
        "resnet18_v1",
        "resnet18_v1b",
        "resnet18_v2",
        "mobilenet0.25",
        "mobilenetv2_0.25",
        "mobilenetv3_small",
        "cifar_resnet20_v1",
    ],
)
def test_backbones_give_a_frame_for_every_four_columns(backbone):
    pytest.importorskip("cv2")
    net = ocrzoo.get_model("lstm_ctc", backbone=backbone)
    set_weights(net, draw_weights(net, np.random.default_rng(0)), [mx.cpu()])
    net.hybridize()
    assert [net(nd.zeros((1, 1, 32, width))).shape[1] for width in (48, 112)] == [12, 28]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("lstm-ctc", {}, "did you mean 'lstm_ctc'"),
        ("lstm_ctc", {"clases": 3}, "did you mean 'classes'"),
        ("lstm_ctc", {"backbone": "resnet18"}, "did you mean 'resnet18_v"),
        ("lstm_ctc", {"pretrained": True}, "lstm_ctc_digits"),
    ],
)
def test_wrong_names_suggest_the_right_one(name, arguments, message):
    with pytest.raises(SettingsError, match=message):
        ocrzoo.get_model(name, **arguments)


def test_large_ids_reach_the_device_exactly():
    ids = np.array([16777216, 16777217])
    np.testing.assert_array_equal(to_device(ids, mx.cpu(1)).asnumpy(), ids)


def test_gluoncv_does_not_make_pillow_accept_truncated_files():
    from PIL import ImageFile

    from ocrzoo.models.backbone import gluoncv_classifier

    gluoncv_classifier("cifar_resnet20_v1")
    assert not ImageFile.LOAD_TRUNCATED_IMAGES
