"""What `bench` is asked to measure. Nothing here loads MXNet: that happens in the workers."""

import itertools
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ocrzoo.errors import SettingsError, suggest

TRACE_MARK = rb'^\{"traceEvents": \['  # begins the files of `bench ops`
PARTS = {
    "input": ("input",),
    "train": ("input", "compute", "end_to_end"),
    "infer": ("mxnet", "onnx"),
    "ops": ("model", "suite"),
    "command": ("command",),
}


class Case(NamedTuple):
    """One thing to time. None leaves a choice to the model's defaults."""

    part: str
    batch_size: int | None = None
    workers: int | None = None
    devices: int | None = None
    hybridize: bool = True


@dataclass(frozen=True)
class Job:
    kind: str
    model: str | None = None
    parts: tuple[str, ...] = ()  # none: all that the model has
    batch_sizes: tuple[int, ...] = ()
    workers: tuple[int, ...] = ()
    device_counts: tuple[int, ...] = ()
    hybridize: tuple[bool, ...] = (True,)
    gpus: tuple[int, ...] = ()
    devices: tuple[str, ...] = ()
    shape: tuple[int, ...] = ()  # of one sample
    inference: bool = False  # ops: profile inference, not a training step
    settings: dict[str, Any] = field(default_factory=dict)  # as for `train`
    trace: str | None = None
    imports: tuple[str, ...] = ()  # files or modules that register users' models
    backend: str | None = None  # by default as for `train`
    command: tuple[str, ...] = ()  # the words after `ocrzoo`
    cold: bool = False  # whether the command finds no compiled kernels

    def cases(self, cores: int) -> list[Case]:
        if self.kind == "command":
            if not self.command:
                raise SettingsError('say what to time, as in --run "train --model lstm_ctc"')
            if self != Job(self.kind, command=self.command, cold=self.cold):
                raise SettingsError("bench command takes the command's own flags inside --run")
            return [Case("command")]
        if self.command or self.cold:
            raise SettingsError("--run and --cold apply only to bench command")
        known = PARTS[self.kind]
        for part in set(self.parts) - set(known):
            raise SettingsError(f"bench {self.kind} has no part {part!r}; {suggest(part, known)}")
        parts = self.parts or (known if self.model else ("suite",))
        if not self.model and (self.kind != "ops" or "model" in parts):
            raise SettingsError("say what to measure: --model NAME")
        sizes = self.batch_sizes or ((1, 8, 64) if self.kind == "infer" else (None,))
        workers = self.workers or (
            sorted({0, 1, min(cores, 4), min(cores, 8)}) if self.kind == "input" else (None,)
        )
        counts = self.device_counts or (None,)
        cases = []
        for case in itertools.product(sizes, workers, counts, self.hybridize, parts):
            cases.append(_essentials(Case(case[-1], *case[:-1])))
        return list(dict.fromkeys(cases))


def _essentials(case: Case) -> Case:
    """Without the choices that make no difference to its part, so that it is timed once."""
    if case.part == "suite":
        return Case(case.part)
    if case.part in ("input", "onnx"):
        case = case._replace(devices=None, hybridize=True)
    return case if case.part in ("input", "end_to_end") else case._replace(workers=None)
