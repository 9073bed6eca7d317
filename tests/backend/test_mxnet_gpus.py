"""What MXNet's CUDA builds do with described cards. Nothing here needs one."""

import os

import pytest

from ocrzoo.backend import devices
from ocrzoo.backend.mxnet import gpu, mx
from ocrzoo.errors import SettingsError

A10, H100 = 8, 9  # their major compute capabilities


@pytest.fixture
def machine(monkeypatch):
    """Give MXNet a CUDA build that sees these cards, on a machine where PyTorch sees none."""

    def install(*cards, wheel="mxnet-cu117"):
        monkeypatch.setattr(devices, "gpu_count", lambda name: len(cards) * (name == "mxnet"))
        monkeypatch.setattr(mx.runtime.Features, "is_enabled", lambda self, name: True)
        monkeypatch.setattr(os, "environ", {**os.environ, "MXNET_USE_FUSION": "1"})
        monkeypatch.setattr(gpu, "major_capability", cards.__getitem__)
        monkeypatch.setattr(gpu, "cuda_wheel", lambda: wheel)

    return install


@pytest.mark.parametrize(
    ("card", "wheel"), [(H100, "mxnet-cu117"), (3, "mxnet-cu117"), (A10, "mxnet-cu102")]
)
def test_gpus_falls_back_on_a_card_without_code_and_devices_does_not(card, wheel, machine, caplog):
    machine(card, wheel=wheel)
    assert devices.choose_contexts(gpus=[0], backend="mxnet") == [mx.cpu()]
    assert f"not for {card}.x" in caplog.text
    with pytest.raises(SettingsError, match=f"not for {card}.x"):
        devices.choose_contexts(devices=["gpu:0"], backend="mxnet")


def test_one_card_of_two_that_cannot_be_used_is_an_error(machine):
    machine(A10, H100)
    assert devices.choose_contexts(gpus=[0]) == [mx.gpu(0)]
    with pytest.raises(SettingsError, match="gpu:1 cannot be used"):
        devices.choose_contexts(gpus=[0, 1])
    with pytest.raises(SettingsError, match="no gpu:2: MXNet sees 2"):
        devices.choose_contexts(gpus=[2])


@pytest.mark.parametrize(("card", "wheel"), [(A10, "mxnet-cu117"), (H100, None)])
def test_fusion_and_autotuning_are_turned_off(card, wheel, machine):
    machine(card, wheel=wheel)
    assert devices.choose_contexts(gpus=[0]) == [mx.gpu(0)]
    assert os.environ["MXNET_USE_FUSION"] == os.environ["MXNET_CUDNN_AUTOTUNE_DEFAULT"] == "0"
