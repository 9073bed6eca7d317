"""Worker processes: they end with their parent, and give way to threads where there can be none."""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

import ocrzoo
from ocrzoo.system.parallel import Threads
from ocrzoo.training.deferred import Deferred, in_idle_time, results_of
from tests.helpers import assert_same_weights, flags, quick
from tests.pages.drawing import letter


def workers_of(process):
    return [one for one in process.children() if "LokyProcess" in str(one.cmdline())]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("command", ["read", "train"])
def test_no_process_or_file_outlives_its_command(command, number, tmp_path, tmp_path_factory):
    if command == "read":
        (page := letter()).save(tmp_path / "long.tif", save_all=True, append_images=[page] * 200)
        words = [tmp_path / "long.tif", "--out", tmp_path / "text.txt"]
    else:
        words = [*flags(quick("lstm_ctc", steps=10**6, generator="library")), "--out", tmp_path]
    words = [sys.executable, "-m", "ocrzoo", command, *words, "--threads", "2"]
    scratch = tmp_path_factory.mktemp("scratch")
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(words, env={**os.environ, "TMPDIR": str(scratch)}, **options) as parent:
        try:
            while sum(sum(one.cpu_times()[:2]) > 1 for one in workers_of(parent)) < 1:
                assert parent.poll() is None
                time.sleep(0.1)
            children = parent.children(recursive=True)
            parent.send_signal(number)
            parent.wait(60)
        finally:
            parent.kill() if parent.poll() is None else None
    for _ in range(600):
        if not any(map(is_alive, children)):
            break
        time.sleep(0.1)
    assert [one.cmdline() for one in children if is_alive(one)] == []
    assert not list(scratch.glob("ocrzoo-*"))


def train_and_read(out):
    ocrzoo.train(**quick("lstm_ctc", generator="library", steps=3, threads=2), out=out)
    pages = [letter([f"Page {number}4"]) for number in range(1, 13)]
    return [page.text for page in ocrzoo.PageReader(threads=2).read(pages)]


def test_a_daemonic_worker_trains_and_reads_on_threads(tmp_path):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply_async(train_and_read, [tmp_path / "worker"]).get(240)
    assert found == train_and_read(tmp_path / "here")
    assert_same_weights(tmp_path / "worker", tmp_path / "here")


def test_helpers_have_the_lowest_priority_and_their_results_are_used():
    work = [Deferred(partial(os.nice, 0))]
    with in_idle_time(work, 1):
        work[0].future.result()
        assert results_of(work) == [19]


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("helpers", [0, 1])
def test_nobody_waits_for_a_helper(helpers):
    before = set(workers_of(psutil.Process()))
    work = [Deferred(partial(pow, 2, n)) for n in range(9)]
    with in_idle_time([Deferred(partial(time.sleep, 3600)), *work], helpers):
        assert results_of(work) == [2**n for n in range(9)]
    assert set(workers_of(psutil.Process())) <= before


def test_the_work_is_done_although_a_helper_dies():
    work = [Deferred(partial(os._exit, 1)), Deferred(os.getpid)]
    with in_idle_time(work, 1):
        assert work[0].future.exception()
        assert work[1].result() == os.getpid()


def test_all_threads_end_before_an_error_is_raised():
    ended = []

    def part(number):
        time.sleep(0.05 * number)
        ended.append(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        Threads(3).map(part)
    assert sorted(ended) == [0, 1, 2]
