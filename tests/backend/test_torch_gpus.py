"""The host's side of PyTorch on a GPU, with stand-ins for the card. Nothing here needs one."""

import dataclasses
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import Future
from contextlib import nullcontext
from unittest import mock

import pytest
import torch
import torch._dynamo  # a dispatch mode loads it, which must come before CUDA is replaced
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import ocrzoo
from ocrzoo import mx
from ocrzoo.backend import devices, nvidia
from ocrzoo.backend.nvidia import Card
from ocrzoo.backend.pytorch import TorchContext, device
from ocrzoo.backend.pytorch.graph import TorchRunner
from ocrzoo.errors import SettingsError, TrainingError
from ocrzoo.ratings.solvers import gluon
from ocrzoo.registry import ARCHITECTURES
from ocrzoo.system import parallel
from ocrzoo.training.request import make_request
from tests.helpers import ROOT, flags, json_lines, quick
from tests.pages.drawing import letter

CPU, GPU = TorchContext("cpu"), TorchContext("gpu")


@pytest.fixture
def cards(monkeypatch):
    """Two GPUs, whose memory is really on `cards.stand_in`. `cards.mock_calls` has CUDA's calls."""
    cuda = mock.Mock(stand_in="cpu")
    cuda.attach_mock(mock.create_autospec(torch.cuda.Stream, instance=True), "computing")
    cuda.computing.record_event.return_value = cuda.event
    cuda.pin.side_effect = torch.clone
    cuda.stream.side_effect = lambda stream: nullcontext()
    begin = device.Device.__init__
    for owner, name, value in [
        (device, "gpu_count", lambda: 2),
        (device, "why_unusable", lambda number: None),
        (device, "free_memory", lambda number: 1 << 34),
        (
            device.Device,
            "__init__",
            lambda me, name, *rest: begin(me, cuda.stand_in if "cuda" in name else name, *rest),
        ),
        (device.Gpu, "new_generator", lambda me: torch.Generator()),
        (torch.cuda, "Stream", lambda where: cuda.copying),
        (torch.cuda, "stream", cuda.stream),
        (torch.cuda, "device", lambda where: nullcontext()),
        (torch.cuda, "current_stream", lambda where: cuda.computing),
        (torch.cuda, "synchronize", cuda.synchronize),
        (torch.Tensor, "pin_memory", lambda tensor: cuda.pin(tensor)),
        (torch.Tensor, "record_stream", lambda tensor, stream: cuda.record_stream(stream)),
    ]:
        monkeypatch.setattr(owner, name, value)
    return cuda


@pytest.mark.parametrize("model", ARCHITECTURES)
def test_gpus_trains_and_validates_on_pytorch(model, cards, cli, tmp_path):
    words = flags(quick(model, steps=3))
    status, out, errors = cli("train", *words, "--gpus", "0,1", "--out", tmp_path, "--json")
    report = json.loads(out)
    assert (status, report["backend"], report["devices"]) == (0, "torch", ["gpu:0", "gpu:1"])
    assert "warning" not in errors
    assert "gpus" not in report["verdict"]
    assert cards.pin.called


def test_the_commands_that_read_use_the_card(cards, cli, tmp_path):
    cli("generate", "--out", tmp_path / "captchas", "--count", 4)
    letter().save(tmp_path / "page.png")
    for words, key in [
        (("predict", "lstm_ctc_digits", tmp_path / "captchas"), "text"),
        (("read", tmp_path / "page.png"), "text"),
    ]:
        cards.pin.reset_mock()
        on_cpu = json_lines(cli(*words, "--json")[1])
        assert not cards.pin.called
        status, out, errors = cli(*words, "--json", "--gpus", "1,0")
        assert (status, cards.pin.called, "Only gpu:1 is used" in errors) == (0, True, True)
        assert [one[key] for one in json_lines(out)] == [one[key] for one in on_cpu]
    for context in ("gpu:0", mx.gpu(0)):
        cards.pin.reset_mock()
        assert (
            ocrzoo.load("lstm_ctc_digits", context).evaluate(tmp_path / "captchas")["samples"] == 4
        )
        assert cards.pin.called


def test_the_defaults_suit_the_card(cards, monkeypatch):
    monkeypatch.setattr("ocrzoo.training.hardware.usable_cores", lambda: 16)
    request = make_request({"model": "lstm_ctc", "glyphs": 60})
    on_cpu, on_gpu = (
        ARCHITECTURES["lstm_ctc"].family.make_task.get()(request, [one]) for one in (CPU, GPU)
    )
    assert on_gpu.settings.batch_size >= 4 * on_cpu.settings.batch_size
    assert on_gpu.settings.workers >= 4 * on_cpu.settings.workers
    ratings = ARCHITECTURES["mf"].family.make_task.get()(make_request({"model": "mf"}), [GPU])
    assert ratings.settings.batch_size == 32768
    assert ratings.settings.workers > 1


class OneDeviceEach(TorchDispatchMode):
    """Fails for an operator whose tensors are on two devices, and counts the waits for the GPU."""

    waits = 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, aten = kwargs or {}, torch.ops.aten
        if (
            operator is aten._to_copy.default
            and args[0].is_meta
            and kwargs.get("device") == torch.device("cpu")
        ):
            self.waits += not kwargs.get("non_blocking")
            return torch.zeros(args[0].shape, dtype=args[0].dtype)
        if operator is aten.copy_.default and args[1].is_meta and not args[0].is_meta:
            self.waits += 1
            return args[0]
        if (
            operator is aten._to_copy.default
            and not args[0].is_meta
            and kwargs.get("device") == torch.device("meta")
        ):
            self.waits += not kwargs.get("non_blocking")
        tensors = [one for one in tree_leaves((args, kwargs)) if torch.is_tensor(one) and one.ndim]
        assert operator is aten.copy_.default or len({one.device for one in tensors}) < 2, operator
        if operator is aten._ctc_loss_backward.default:  # it has no form for fake tensors
            return torch.empty_like(args[1])
        return operator(*args, **kwargs)


def in_the_same_thread(name, work):
    """A dispatch mode sees only its own thread."""
    future = Future()
    future.set_result(work())
    return future


@pytest.mark.parametrize(
    "contexts", [[GPU], [GPU, CPU], [CPU, GPU]], ids=["alone", "first", "second"]
)
@pytest.mark.parametrize("model", ARCHITECTURES)
def test_a_step_has_nothing_on_the_wrong_device_and_never_waits(
    model, contexts, cards, monkeypatch
):
    """The GPU's tensors are fake: they have no values, so reading one fails."""
    cards.stand_in = "meta"
    monkeypatch.setattr(parallel, "on_thread", in_the_same_thread)
    request = make_request(quick(model, check_devices=False))
    task = ARCHITECTURES[model].family.make_task.get()(request, contexts)
    with OneDeviceEach():
        learner = task.learner()
    with OneDeviceEach() as watch:
        read_loss = learner.step(task.source.make(0), 1.0)
    if contexts == [GPU]:
        calls = [call[0] for call in cards.mock_calls]
        assert watch.waits == 0
        assert not [name for name in calls if "synchronize" in name]
        assert calls.index("stream") < calls.index("pin") < calls.index("computing.wait_stream")
        assert calls.count("pin") == calls.count("record_stream")
        read_loss()
        cards.event.synchronize.assert_called_once()


PRECISION = """
import sys, torch
from ocrzoo.backend.pytorch.device import Device
owners = torch.backends.cudnn.conv, torch.backends.cudnn.rnn, torch.backends.cuda.matmul
show = lambda: print(*(owner.fp32_precision for owner in owners))
show()
if sys.argv[1] == "compute":
    with Device().computing():
        with Device().computing():
            pass
        show()
show()
torch.backends.fp32_precision = "ieee"
show()
"""


def test_a_card_computes_in_float32_and_the_programs_own_setting_holds():
    def settings(action):
        env = {**os.environ, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "1"}
        command = [sys.executable, "-c", PRECISION, action]
        out = subprocess.check_output(command, env=env, cwd=ROOT, text=True, timeout=120)
        return out.splitlines()

    before, inside, after, inherited = settings("compute")
    assert (before, inside, after) == ("tf32 tf32 tf32", "ieee ieee ieee", before)
    # Which switches follow the program's later setting depends on the release of PyTorch.
    assert inherited == settings("nothing")[-1]


@pytest.mark.parametrize(
    "error",
    [
        mx.MXNetError("Traceback\ncudaMalloc retry failed: out of memory"),
        RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"),
        torch.cuda.DeferredCudaCallError("CUDA call failed lazily: CUDA error: out of memory"),
    ],
)
def test_a_full_card_gets_one_line(error):
    with (
        pytest.raises(TrainingError, match="out of memory: less"),
        devices.gpu_memory_errors("less"),
    ):
        raise error


def test_tables_that_do_not_fit_get_one_line(monkeypatch):
    monkeypatch.setattr(gluon, "free_gpu_memory", lambda context: 10**8)
    settings = make_request({"model": "mf", "factor_size": 63})
    solver = gluon.GluonSolver(settings, [GPU])
    solver.check_memory(settings, 10**5, 10)
    with pytest.raises(SettingsError, match="free on gpu:0"):
        solver.check_memory(settings, 10**6, 10)
    with pytest.raises(SettingsError, match="for a parameter server"):
        solver.check_memory(dataclasses.replace(settings, kvstore="dist_sync"), 2**23, 10)


def test_pages_are_read_by_processes_and_the_card_has_one_thread(cards, monkeypatch):
    threads, call = set(), TorchRunner.__call__
    monkeypatch.setattr(
        TorchRunner,
        "__call__",
        lambda *given: (threads.add(threading.current_thread()), call(*given))[1],
    )
    reader, pages = (
        ocrzoo.PageReader(ctx="gpu:0", threads=2),
        [letter(["Page", f"No. {n}4"]) for n in range(1, 13)],
    )
    alone = [next(reader.read(page)).text for page in pages[:3]]
    monkeypatch.setattr(ocrzoo.PageReader, "read_source", None)  # only another process has it
    together = [page.text for page in reader.read(pages)]
    assert (together[:3], len(set(together)), len(threads)) == (alone, 12, 1)


def test_the_probe_of_a_card_runs_real_kernels(monkeypatch):
    ones, probe = torch.ones, device.why_unusable.__wrapped__
    monkeypatch.setattr(torch, "ones", lambda shape, device: ones(shape))
    assert probe(0) is None
    for kind in (RuntimeError, torch.cuda.DeferredCudaCallError):
        monkeypatch.setattr(torch, "conv2d", mock.Mock(side_effect=kind("cuDNN is broken")))
        assert probe(0) == "cuDNN is broken"


def test_an_old_card_needs_an_older_python(monkeypatch):
    monkeypatch.setattr(nvidia, "sys", mock.Mock(version_info=(3, 14, 0)))
    machine = nvidia.Nvidia([Card("GTX 1080", 6.1)], 550)
    assert nvidia.torch_requirement(machine.cards[0], 550) is None
    assert "Python 3.13" in nvidia.obstacle(machine).remedy


def test_only_mxnet_runs_eagerly(cards, monkeypatch, caplog):
    monkeypatch.setattr(devices, "mxnet_gpu_count", lambda: 0)
    assert devices.choose_contexts([1]) == [TorchContext("gpu", 1)]
    assert devices.choose_contexts([0], mxnet_only="`hybridize=False`") == [mx.cpu()]
    assert "`hybridize=False` needs MXNet" in caplog.text
    with pytest.raises(SettingsError, match="no gpu:2: PyTorch sees 2"):
        devices.choose_contexts([2])


@pytest.mark.parametrize(
    ("listed", "installed", "visible", "remedy"),
    [
        ("NVIDIA H100 80GB HBM3, 580.65.06, 9.0", None, None, "pip install 'torch>=2.11'"),
        (
            "NVIDIA GeForce RTX 5090, 590.1, 12.0",
            "2.13.0+cpu",
            "0",
            "--force-reinstall 'torch>=2.11'",
        ),
        ("NVIDIA A10, 535.183.01, 8.6", "2.14.1", None, "--force-reinstall 'torch>=2.8,<2.11'"),
        ("Tesla V100, 580.65.06, 7.0", None, None, "pip install 'torch>=2.8,<2.11'"),
        (
            "GeForce GTX 1080, 550.1, 6.1",
            None,
            None,
            "torch==2.7.1" if sys.version_info < (3, 14) else "3.13",
        ),
        ("Tesla T4, 470.2", None, None, "update NVIDIA's driver"),
        ("Tesla K80, 470.2, 3.7", None, None, "use a newer card"),
        ("NVIDIA L4, 580.1, 8.9", "2.14.1", "", "unset CUDA_VISIBLE_DEVICES"),
        ("NVIDIA L4, 580.1, 8.9", "2.14.1", "1", "unset CUDA_VISIBLE_DEVICES"),
        ("", None, None, "docker run --gpus all"),
    ],
)
def test_the_warning_gives_the_remedy(
    listed, installed, visible, remedy, tmp_path, monkeypatch, caplog
):
    (program := tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{listed}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible or "")
    if visible is None:
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    monkeypatch.setattr(nvidia, "package_version", lambda name: installed)
    monkeypatch.setattr(devices, "gpu_count", lambda backend: 0)
    assert devices.choose_contexts(gpus=[0]) == [mx.cpu()]
    assert (len(caplog.records), remedy in caplog.text) == (1, True), caplog.text
    with pytest.raises(SettingsError, match=remedy):
        devices.choose_contexts(devices=["gpu:0"])
