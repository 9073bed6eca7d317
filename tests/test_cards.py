"""The decisions about GPUs, for described cards. Nothing here needs one."""

import dataclasses
import os

import numpy as np
import pytest

import ocrzoo
from ocrzoo._mxnet import mx
from ocrzoo.cards import Build, Card, batch_pixels, can_fuse, why_unusable
from ocrzoo.errors import SettingsError, TrainingError
from ocrzoo.models import devices, gpu
from ocrzoo.models.transfer import Buffers
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers import gluon
from ocrzoo.training.options import make_request

WHEEL = Build("mxnet-cu117", (11, 7))


@pytest.mark.parametrize(
    ("capability", "usable", "fused"),
    [
        (3.7, False, True),
        (5.0, True, True),
        (7.5, True, True),
        (8.6, True, True),
        (8.9, True, False),
        (9.0, False, False),
        (12.0, False, False),
    ],
)
def test_what_the_wheel_does_on_each_card(capability, usable, fused):
    card = Card("card", capability)
    assert (why_unusable(card, WHEEL) is None, can_fuse(card, WHEEL)) == (usable, fused)


def test_other_builds():
    assert can_fuse(Card("L4", 8.9), Build("mxnet-cu117", (11, 8)))
    assert why_unusable(Card("A100", 8.0), Build("mxnet-cu102", (10, 2)))
    assert not why_unusable(Card("H100", 9.0), Build("mxnet", (12, 2)))


@pytest.fixture
def with_card(monkeypatch):
    def install(card):
        monkeypatch.setattr(devices, "gpu_count", lambda: 1)
        monkeypatch.setattr(mx.runtime.Features, "is_enabled", lambda self, name: True)
        monkeypatch.setenv("MXNET_USE_FUSION", "1")
        for module in (devices, gpu):
            monkeypatch.setattr(module, "describe_card", lambda number: card)
            monkeypatch.setattr(module, "describe_build", lambda: WHEEL)

    return install


def test_gpus_falls_back_on_a_card_without_code_and_devices_does_not(with_card, caplog):
    with_card(Card("H100", 9.0))
    assert devices.choose_contexts(gpus=[0]) == [mx.cpu()]
    assert "no code for the H100" in caplog.text
    with pytest.raises(SettingsError, match="no code for the H100"):
        devices.choose_contexts(devices=["gpu:0"])


@pytest.mark.parametrize(("capability", "fusion"), [(8.6, "1"), (8.9, "0")])
def test_fusion_is_turned_off_where_it_would_crash(capability, fusion, with_card):
    with_card(Card("card", capability))
    assert devices.choose_contexts(gpus=[0]) == [mx.gpu(0)]
    assert os.environ["MXNET_USE_FUSION"] == fusion


def test_reading_does_not_autotune():
    graph = ocrzoo.load("lstm_ctc_print").forward.pool.stages[0].symbol
    tuning = [attrs.get("cudnn_tune") for attrs in graph.attr_dict().values() if "kernel" in attrs]
    assert set(tuning) == {"off"}
    assert batch_pixels(on_gpu=True) > 10 * batch_pixels(on_gpu=False)


def test_buffers_are_used_again_and_never_while_a_copy_waits():
    buffers, arrays = Buffers(), [np.full((n, 700), n, np.float32) for n in range(6, 11)] * 20
    copies = [buffers.copy(array, mx.cpu(1), mx.cpu(0)) for array in arrays]
    for copy, array in zip(copies, arrays, strict=True):
        np.testing.assert_array_equal(copy.asnumpy(), array)
    assert sum(map(len, buffers._rings.values())) == 16


def test_nccl_is_refused_for_sparse_gradients():
    values, contexts = {"model": "mf", "kvstore": "nccl"}, [mx.gpu(0), mx.gpu(1)]
    gluon.GluonSolver(make_request({**values, "use_dense": True}), contexts).check()
    with pytest.raises(SettingsError, match="NCCL cannot sum"):
        gluon.GluonSolver(make_request(values), contexts).check()


def test_tables_that_do_not_fit_get_one_line(monkeypatch):
    monkeypatch.setattr(gluon, "free_gpu_memory", lambda context: 10**8)
    solver = gluon.GluonSolver(make_request({"model": "mf"}), [mx.gpu(0)])
    settings = RatingSettings(factor_size=63, threads=1, use_dense=False)
    solver.check_memory(settings, 10**5, 10)
    with pytest.raises(SettingsError, match="free on gpu:0"):
        solver.check_memory(settings, 10**6, 10)
    served = dataclasses.replace(settings, kvstore="dist_sync")
    with pytest.raises(SettingsError, match="for a parameter server"):
        solver.check_memory(served, 2**23, 10)
    with pytest.raises(TrainingError, match="out of memory: less"), gpu.gpu_memory_errors("less"):
        raise mx.MXNetError("Traceback\ncudaMalloc retry failed: out of memory")
