"""The commands in processes of their own, with the threads and workers that users get."""

import json
import signal
import subprocess
import sys

import pytest

import ocrzoo
from ocrzoo.store.checkpoint import read_header
from tests.helpers import ROOT, flags, quick, run_command, user_environment

SHORT = ["--set", "val_size=50", "--set", "test_size=200", "--val-every", 100]
on_one_and_two_devices = pytest.mark.parametrize("devices", ["cpu:0", "cpu:0,cpu:1"])


def metrics_of_a_run(words, devices, folder):
    done = run_command("train", *words, "--devices", devices, "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (report["devices"], report["finished"]) == (devices.split(","), True)
    return report["metrics"]


@on_one_and_two_devices
@pytest.mark.parametrize(
    "words",
    [["lstm_ctc", "--steps", 80], ["captcha_cnn", "--steps", 100, "--length", "1-2"]],
    ids=lambda words: words[0],
)
def test_captchas_are_learnt_in_a_few_steps(words, devices, tmp_path):
    """The CER is 0.01 to 0.02, and over 0.12 with a tenth of the learning rate.

    Do not add steps: in a longer run even that rate catches up.
    """
    assert metrics_of_a_run(["--model", *words, *SHORT], devices, tmp_path)["cer"] < 0.06


@on_one_and_two_devices
def test_factors_clearly_beat_the_biases_alone(devices, tmp_path):
    """The ratio is about 0.67, and 1 with a tenth of the learning rate."""
    metrics = metrics_of_a_run(["--model", "mf", "--steps", 400], devices, tmp_path)
    assert metrics["rmse"] / metrics["baselines"]["biases"]["rmse"] < 0.72


@pytest.mark.parametrize(
    "changes",
    [
        pytest.param(
            {},
            marks=pytest.mark.xfail(
                strict=True, reason="in 100 steps, four channels learn only how rare text is"
            ),
        ),
        {"widths": "16,16,16,16", "steps": 250, "lr": 0.01},
    ],
    ids=["tiny", "small"],
)
def test_a_detector_trains_on_two_devices(changes, tmp_path):
    settings = quick("line_detector", steps=100, lr=0.03, batch_size=4, val_every=10)
    words = flags(settings | changes)
    done = run_command("train", *words, "--devices", "cpu:0,cpu:1", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    losses = [point["loss"] for point in json.loads(done.stdout)["validations"]]
    assert losses[-1] < 0.9 * losses[0]


@pytest.mark.parametrize("variables", [{}, {"MXNET_CPU_WORKER_NTHREADS": "2"}])
def test_two_contexts_can_multiply_at_once(variables):
    """Without the guard, this hangs within a few products. It takes four threads on any machine."""
    script = """
from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.backend.mxnet.contexts import prepare_context
contexts = [prepare_context(mx.cpu(number)) for number in range(2)]
matrices = [nd.ones((300, 300), context) for context in contexts * 2]
products = [nd.linalg.syrk(matrix) for _ in range(50) for matrix in matrices]
print(sum(product[0, 0].asscalar() for product in products))
"""
    env = user_environment(OMP_NUM_THREADS="4", **variables)
    out = subprocess.check_output([sys.executable, "-c", script], env=env, timeout=120)
    assert float(out) == 300 * 200


STUCK_AT_STEP_8 = """
import ctypes, sys
from ocrzoo.cli import main
from ocrzoo.training import signals
from ocrzoo.training.loop import Budget
signals.STOP_SECONDS = 1
rate, libc, mutex = Budget.lr_scale, ctypes.CDLL(None), ctypes.create_string_buffer(64)
def stuck(self, step, seconds):
    if step == 8:
        libc.pthread_mutex_lock(mutex)
        print("stuck", flush=True)
        libc.pthread_mutex_lock(mutex)  # no signal interrupts this, as none interrupts MXNet
    return rate(self, step, seconds)
Budget.lr_scale = stuck
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stop_that_the_loop_cannot_honour_ends_the_process(number, tmp_path):
    words = flags(quick("mf", checkpoint_steps=5, out=tmp_path))
    command = [sys.executable, "-c", STUCK_AT_STEP_8, "train", *words]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=ROOT, **pipes) as process:
        try:
            assert process.stdout.readline() == "stuck\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            process.send_signal(number)
            assert "did not stop in time" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert (process.returncode, read_header(tmp_path)["record"]["step"]) == (128 + number, 5)
    assert ocrzoo.train(resume=tmp_path)["steps"] == 12
