"""What MXNet's CUDA builds do with described cards. Nothing here needs one."""

import dataclasses
import os

import numpy as np
import pytest

import ocrzoo
from ocrzoo.backend import devices
from ocrzoo.backend.mxnet import gpu, mx, pool
from ocrzoo.backend.mxnet.graph import trace
from ocrzoo.backend.mxnet.transfer import Buffers
from ocrzoo.backend.mxnet_cards import Build, Card
from ocrzoo.errors import SettingsError, TrainingError
from ocrzoo.ratings.solvers import gluon
from ocrzoo.ratings.solvers.settings import RatingSettings
from ocrzoo.training.settings.options import make_request

WHEEL = Build("mxnet-cu117", (11, 7))
A10, H100 = Card("A10", 8.6), Card("H100", 9.0)


@pytest.fixture
def machine(monkeypatch):
    """Give MXNet a CUDA build that sees these cards, on a machine where PyTorch sees none."""

    def install(*cards, build=WHEEL):
        monkeypatch.setattr(devices, "gpu_count", lambda name: len(cards) * (name == "mxnet"))
        monkeypatch.setattr(mx.runtime.Features, "is_enabled", lambda self, name: True)
        monkeypatch.setenv("MXNET_USE_FUSION", "1")
        for module in (devices, gpu):
            monkeypatch.setattr(module, "describe_card", lambda number: cards[number])
            monkeypatch.setattr(module, "describe_build", lambda: build)

    return install


@pytest.mark.parametrize(
    ("card", "build"),
    [(H100, WHEEL), (Card("K80", 3.7), WHEEL), (A10, Build("mxnet-cu102", (10, 2)))],
)
def test_gpus_falls_back_on_a_card_without_code_and_devices_does_not(card, build, machine, caplog):
    machine(card, build=build)
    assert devices.choose_contexts(gpus=[0], backend="mxnet") == [mx.cpu()]
    assert f"no code for the {card.name}" in caplog.text
    with pytest.raises(SettingsError, match=f"no code for the {card.name}"):
        devices.choose_contexts(devices=["gpu:0"], backend="mxnet")


def test_one_card_of_two_that_cannot_be_used_is_an_error(machine):
    machine(A10, H100)
    assert devices.choose_contexts(gpus=[0]) == [mx.gpu(0)]
    with pytest.raises(SettingsError, match="gpu:1 cannot be used"):
        devices.choose_contexts(gpus=[0, 1])
    with pytest.raises(SettingsError, match="no gpu:2: MXNet sees 2"):
        devices.choose_contexts(gpus=[2])


@pytest.mark.parametrize(
    ("card", "build", "fusion"),
    [
        (A10, WHEEL, "1"),
        (Card("L4", 8.9), WHEEL, "0"),
        (Card("L4", 8.9), Build("mxnet-cu117", (11, 8)), "1"),
        (H100, Build("mxnet", (12, 2)), "1"),  # built from source
    ],
)
def test_fusion_is_turned_off_where_it_would_crash(card, build, fusion, machine):
    machine(card, build=build)
    assert devices.choose_contexts(gpus=[0]) == [mx.gpu(0)]
    assert os.environ["MXNET_USE_FUSION"] == fusion


def test_reading_does_not_autotune(monkeypatch):
    monkeypatch.setattr(pool, "prepare_context", lambda context: mx.cpu())
    net = ocrzoo.get_model("lstm_ctc_print", pretrained=True)
    graph = pool.NetPool(trace(net, ["data"]), mx.gpu(0), 1).stages[0].symbol
    tuning = [attrs.get("cudnn_tune") for attrs in graph.attr_dict().values() if "kernel" in attrs]
    assert set(tuning) == {"off"}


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
    with (
        pytest.raises(TrainingError, match="out of memory: less"),
        devices.gpu_memory_errors("less"),
    ):
        raise mx.MXNetError("Traceback\ncudaMalloc retry failed: out of memory")
