"""Sharing a machine with other programs. The clock and the other programs are simulated."""

import pytest

import ocrzoo
from ocrzoo.training import cores, loop
from ocrzoo.training.learners.yielding import YieldingLearner
from ocrzoo.training.output.report import busy_verdict
from ocrzoo.training.settings import resolved
from tests.helpers import assert_same_weights, quick
from tests.training.test_loop import Counter


class Machine:
    """Four cores, of which other programs use as many as `taken` says at each time."""

    def __init__(self, monkeypatch, clock, taken):
        self.foreign, self.before = 0.0, 0.0

        def foreign_seconds(_):
            self.foreign += taken(clock.now) * (clock.now - self.before)
            self.before = clock.now
            return self.foreign

        monkeypatch.setattr(cores, "time", clock)
        monkeypatch.setattr(cores.psutil.Process, "cpu_affinity", lambda _: range(4), False)
        monkeypatch.setattr(cores.CoreWatch, "_foreign_seconds", foreign_seconds)


class Clock:
    now = 0.0

    def perf_counter(self):
        return self.now


def test_cores_are_given_up_within_half_a_second_and_taken_back_later(monkeypatch):
    Machine(monkeypatch, clock := Clock(), lambda now: 2.9 if 1.03 < now < 3 else 0.2)
    watch, free = cores.CoreWatch(), {}
    for hundredths in range(500):
        clock.now = hundredths / 100
        watch.look()
        free[hundredths] = watch.free
    assert [free[at] for at in (100, 150, 310, 400)] == [4, 1, 1, 4]


class Adapting(Counter):
    def use_cores(self, count):
        self.cores = count


def test_the_first_step_on_a_busy_machine_already_has_fewer_threads(monkeypatch):
    task = Adapting(monkeypatch, steps=1, threads=4, adapt_threads=True)
    Machine(monkeypatch, task, lambda now: 3)
    earlier = cores.CoreWatch()
    task.now += 1
    task.loop = loop.Loop(task, task, loop.Record(), {}, earlier=earlier)
    task.run()
    assert task.cores == 1


@pytest.mark.parametrize(
    ("adapts", "taken", "used", "words"),
    [
        (True, 3, 1, "other programs used 3.0 of its cores, so training ran on fewer threads"),
        (False, 3, None, "other programs used 3.0 of its cores; stop them, or use fewer"),
        (True, 0.2, 4, None),
    ],
)
def test_the_verdict_names_a_busy_machine(adapts, taken, used, words, monkeypatch):
    task = Adapting(monkeypatch, steps=9000, threads=4, adapt_threads=adapts)
    Machine(monkeypatch, task, lambda now: taken)
    task.loop = loop.Loop(task, task, loop.Record(), {})
    verdict = busy_verdict(task, task.run(), ["cpu:0"])
    assert getattr(task, "cores", None) == used
    assert words in verdict if words else verdict is None


@pytest.mark.parametrize(
    ("model", "flag"),
    [("lstm_ctc", {"hybridize": False}), ("mf", {"use_dense": True, "threads": None})],
)
def test_moving_to_one_thread_and_back_changes_no_weight(model, flag, monkeypatch, tmp_path):
    ocrzoo.train(**quick(model, **flag), out=tmp_path / "stays")
    monkeypatch.setattr(resolved, "usable_cores", lambda: 2)
    monkeypatch.setattr(resolved, "default_threads", lambda: 2)
    use_cores, free, used = YieldingLearner.use_cores, iter([2, 1, 1, 2, 1] + 99 * [2]), []

    def as_scripted(learner, count):
        use_cores(learner, next(free))
        used.append(learner._learner.contexts[0].device_id)

    monkeypatch.setattr(YieldingLearner, "use_cores", as_scripted)
    ocrzoo.train(**quick(model, **flag), out=tmp_path / "moves")
    assert used[:6] == [0, 1, 1, 0, 1, 0]
    assert_same_weights(tmp_path / "stays", tmp_path / "moves")
