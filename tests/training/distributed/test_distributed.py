"""Real schedulers, servers and workers on loopback."""

import json
import os
import pickle
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

import ocrzoo
from ocrzoo.errors import SettingsError
from ocrzoo.store.checkpoint import read_header
from ocrzoo.store.ownership import CHECKPOINT
from ocrzoo.training.distributed.cluster import own_cards
from ocrzoo.training.distributed.launch import NodePlan
from tests.helpers import NET, ROOT, assert_same_weights, flags, quick, weights
from tests.ratings import clicks

OCRZOO = [sys.executable, "-m", "ocrzoo"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
# Small tables would each sit on one server.
SPLIT_TABLES = {"MXNET_KVSTORE_BIGARRAY_BOUND": "100"}


@contextmanager
def started(settings, workers=2, servers=1, env=None):
    layout = ["--workers", str(workers), "--servers", str(servers)]
    command = [*OCRZOO, "launch", *layout, "--", *flags(settings), "--json"]
    with psutil.Popen(command, env={**os.environ, **(env or {})}, **PIPES) as launcher:
        try:
            yield launcher
        finally:
            launcher.kill() if launcher.poll() is None else None


def launched(settings, **layout):
    with started(settings, **layout) as launcher:
        out, err = launcher.communicate(timeout=240)
    assert launcher.returncode == 0, err
    return json.loads(out)


def under_way(folder, process):
    while not ((folder / CHECKPOINT).exists() and read_header(folder)["record"]["step"]):
        assert process.poll() is None, process.communicate()[1]
        time.sleep(0.1)


def by_role(launcher):
    return {
        (child.environ()["DMLC_ROLE"], child.environ().get("OCRZOO_RANK")): child
        for child in launcher.children()
    }


def assert_close(first, second, **tolerance):
    for name, array in weights(first).items():
        np.testing.assert_allclose(weights(second)[name], array, err_msg=name, **tolerance)


@pytest.mark.parametrize("backend", ["mxnet", "torch"])
def test_two_workers_reach_the_weights_of_one_process(backend, tmp_path):
    """On two contexts, which gives BatchNorm the same halves of each batch."""
    settings = quick("lstm_ctc", steps=6, optimizer="sgd", backend=backend)
    alone = ocrzoo.train(**settings, devices="cpu:0,cpu:1", out=tmp_path / "one")
    report = launched({**settings, "out": tmp_path / "two"})
    assert_same_weights(tmp_path / "one", tmp_path / "two")
    assert (report["ranks"], report["samples"], report["backend"]) == (2, alone["samples"], backend)
    losses = [[point["loss"] for point in run["losses"]] for run in (report, alone)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_a_stopped_text_run_of_two_workers_resumes_to_the_same_weights(tmp_path):
    settings = quick("lstm_ctc", steps=100, checkpoint_steps=1, optimizer="sgd", lr=1e-4)
    ocrzoo.train(
        **settings | {"checkpoint_steps": None}, devices="cpu:0,cpu:1", out=tmp_path / "one"
    )
    with started({**settings, "out": tmp_path / "two"}) as launcher:
        under_way(tmp_path / "two", launcher)
        launcher.send_signal(signal.SIGINT)
        stopped = json.loads(launcher.communicate(timeout=240)[0])
    assert (launcher.returncode, stopped["finished"]) == (130, False)
    report = launched({"resume": tmp_path / "two", "checkpoint_steps": 1000})
    assert (report["resumed_from_step"], report["steps"]) == (stopped["steps"], 100)
    assert_same_weights(tmp_path / "one", tmp_path / "two")


@pytest.mark.parametrize(
    "more", [{}, {"backend": "torch", "use_dense": True, "optimizer": "nag", "lr": 0.02}], ids=str
)
def test_sharded_tables_follow_the_schedule_and_unequal_shards_finish(more, tmp_path):
    """65 ratings to train on, so each epoch ends with one that only the first worker gets."""
    rows = [f"{n % 13},{n * 7 % 23},{1 + n * n % 5}\n" for n in range(70)]
    (tmp_path / "r.csv").write_text("".join(rows))
    settings = {"model": "mf", "data": tmp_path / "r.csv", "val_size": 5, "batch_size": 32}
    settings |= {"epochs": 5, "factor_size": 7, "val_every": 1000, "wd": 0.01, "lr": 0.5} | more
    alone = ocrzoo.train(**settings, out=tmp_path / "one")
    report = launched({**settings, "out": tmp_path / "two"}, servers=2, env=SPLIT_TABLES)
    assert (report["steps"], report["samples"]) == (alone["steps"], alone["samples"]) == (15, 325)
    assert_close(tmp_path / "one", tmp_path / "two", atol=1e-5)
    ocrzoo.train(**settings, decay=0, out=tmp_path / "level")
    with pytest.raises(AssertionError):
        assert_close(tmp_path / "level", tmp_path / "two", atol=1e-3)


def test_workers_learn_from_clicks(tmp_path):
    data = clicks.write(tmp_path / "c.csv", clicks.clicks())
    report = launched({"model": "mf", "data": data, "batch_size": 128, "out": tmp_path / "m"})
    assert report["metrics"]["ndcg"] > 4 * report["metrics"]["baselines"]["popularity"]["ndcg"]
    assert ocrzoo.load(tmp_path / "m").spec.data.held_out == report["metrics"]["samples"]


def test_asynchronous_workers_learn(tmp_path, pictures):
    settings = {"model": "captcha_cnn", **NET, "data": pictures, "batch_size": 8, "steps": 45}
    report = launched({**settings, "kvstore": "dist_async", "out": tmp_path / "m"})
    assert (report["steps"], report["settings"]["optimizer"]) == (45, "adamw")
    losses = [point["loss"] for point in report["losses"]]
    assert np.mean(losses[-5:]) < 0.8 * np.mean(losses[:5])


def test_all_workers_end_together_on_a_budget_in_seconds(tmp_path):
    report = launched(quick("mf", steps=10**9, max_seconds=2, kvstore="dist_async", out=tmp_path))
    assert (report["finished"], report["ranks"]) == (True, 2)
    assert report["seconds"] >= 2
    assert 0 < report["steps"] < 10**6


def test_a_killed_worker_ends_the_job_and_it_resumes_with_another_layout(tmp_path):
    settings = quick("mf", steps=10**6, checkpoint_steps=5, out=tmp_path)
    with started(settings) as launcher:
        under_way(tmp_path, launcher)
        children = by_role(launcher)
        listening = [
            one.laddr.ip
            for one in psutil.net_connections()
            if one.status == psutil.CONN_LISTEN and one.pid in [c.pid for c in children.values()]
        ]
        assert listening == ["127.0.0.1"] * 4
        children["worker", "1"].kill()
        err = launcher.communicate(timeout=240)[1]
    assert (launcher.returncode, "worker 1 was killed by SIGKILL" in err) == (2, True)
    assert not any(child.is_running() for child in children.values())

    step = read_header(tmp_path)["record"]["step"]
    with started({"resume": tmp_path}, workers=1, servers=2) as launcher:
        while read_header(tmp_path)["record"]["step"] == step:
            assert launcher.poll() is None, launcher.communicate()[1]
            time.sleep(0.1)
        for process in (*launcher.children(), launcher):  # as Slurm ends a job
            process.send_signal(signal.SIGTERM)
        report = json.loads(launcher.communicate(timeout=240)[0])
    assert (launcher.returncode, report["resumed_from_step"], report["ranks"]) == (143, step, 1)
    assert ocrzoo.load(tmp_path).predict("1", "1")[0].known


def test_under_another_launcher_the_rest_end_when_a_server_dies(tmp_path):
    layout = NodePlan.of(1, 1)
    command = [sys.executable, ROOT / "train.py"]
    command += flags(
        quick("mf", steps=10**6, checkpoint_steps=5, kvstore="dist_async", out=tmp_path)
    )
    processes = {}
    try:
        for role, rank in layout.roles():
            dmlc = {k: v for k, v in layout.variables(role, rank).items() if k.startswith("DMLC")}
            del dmlc["DMLC_NODE_HOST"]
            env = {
                **os.environ,
                **dmlc,
                "DMLC_PS_ROOT_URI": "localhost",
                "OCRZOO_SILENCE_SECONDS": "4",
            }
            processes[role] = subprocess.Popen(command, env=env, **PIPES)
        under_way(tmp_path, processes["worker"])
        processes["server"].kill()
        errors = {role: one.communicate(timeout=240)[1] for role, one in processes.items()}
    finally:
        for process in processes.values():
            process.kill()
    assert "server 0 did not answer" in errors["scheduler"]
    assert "the scheduler at localhost" in errors["worker"]
    assert "listens on 127.0.0.1" in errors["server"]
    assert processes["worker"].returncode == 2


def test_a_node_that_never_comes_is_not_waited_for():
    port = NodePlan.of(1, 1).scheduler[1]
    layout = f"--workers 1 --nodes 2 --node-rank 1 --scheduler 127.0.0.1:{port}".split()
    env = {**os.environ, "OCRZOO_JOIN_SECONDS": "1"}
    command = [*OCRZOO, "launch", *layout, "--", "--model", "mf"]
    done = subprocess.run(command, env=env, timeout=240, **PIPES)
    assert (done.returncode, f"the scheduler at 127.0.0.1:{port}" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("launch --workers 2 -- --model mf --stepz 3", "did you mean '--steps'"),
        ("launch --workers 2 --nodes 2 -- --model mf", "needs --scheduler"),
        ("launch --workers 2 --node-rank 1 -- --model mf", "at most 0"),
        ("launch --workers 2 --scheduler localhost -- --model mf", "HOST:PORT"),
        ("launch --workers 500 -- --model mf", "over the limit of 64"),
        ("train --model mf --kvstore dist_sync", "ocrzoo launch"),
    ],
)
def test_bad_usage_starts_nothing(words, cause, cli):
    status, _, err = cli(*words.split())
    assert (status, err.count("\n"), cause in err) == (2, 1, True)


def test_what_cannot_be_distributed_says_so():
    from ocrzoo.ratings.training.task import make_task
    from ocrzoo.training.request import make_request

    for extra in ({"tune": True}, {"solver": "sgd"}):
        with pytest.raises(SettingsError, match="one machine"):
            make_task(make_request({"model": "mf", "kvstore": "dist_sync", **extra}), [])


@pytest.mark.parametrize(
    ("cards", "workers", "shares"),
    [
        ((0, 1), 2, [(0,), (1,)]),
        ((4, 5, 6, 7, 2), 2, [(4, 5), (6, 7)]),
        ((0, 1), 3, [(0,), (1,), (0,)]),
        ((), 2, [(), ()]),
    ],
)
def test_each_worker_of_a_node_gets_its_own_cards(cards, workers, shares, monkeypatch):
    plan, found = NodePlan(workers, 1, 2, 1, ("127.0.0.1", 1), "127.0.0.1"), []
    for role, rank in plan.roles()[1:]:
        monkeypatch.setattr(os, "environ", plan.variables(role, rank))
        found.append(own_cards(cards))
    assert found == shares


class Touching:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


SENDER = """
import sys
from ocrzoo import mx
store = mx.kv.create("dist_sync")
store._send_command_to_servers(0, sys.argv[1])
"""


@pytest.mark.parametrize("first_line", ["", "from ocrzoo import mx"])
def test_a_server_unpickles_nothing(first_line, tmp_path):
    plan, payload = NodePlan.of(1, 1), pickle.dumps(Touching(tmp_path / "ran"), 0).decode()
    serving = ["-c", f"{first_line}\nimport ocrzoo; ocrzoo.train()"]
    processes = {
        role: subprocess.Popen(
            [sys.executable, *(["-c", SENDER, payload] if role == "worker" else serving)],
            env=plan.environment(role, rank, os.environ),
            **PIPES,
        )
        for role, rank in plan.roles()
    }
    try:
        errors = {role: one.communicate(timeout=240)[1] for role, one in processes.items()}
    finally:
        for process in processes.values():
            process.kill()
    assert "ignored a command that is no rule" in errors["server"]
    assert not (tmp_path / "ran").exists()
