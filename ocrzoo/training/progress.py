"""Showing a run: a bar on a terminal or in a notebook, lines in a log, events for a callback."""

import logging
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

log = logging.getLogger(__name__)

_LINE_SECONDS = 10.0
_BAR_SECONDS = 0.25


@dataclass(frozen=True)
class Event:
    """What `callback` is given after each validation.

    Attributes:
        step: The number of steps so far.
        seconds: The time of training so far, without that of the callback.
        loss: The training loss, averaged over the last steps.
        samples_per_second: The throughput so far.
        metrics: The validation's figures by their names, such as `cer` and `accuracy`, or `rmse`.
    """

    step: int
    seconds: float
    loss: float
    samples_per_second: float
    metrics: dict[str, float]


Callback = Callable[[Event], object]  # it stops the run by returning True


def figures(values: Mapping[str, float]) -> str:
    return "  ".join(
        f"{name} {value:.2%}" if name in ("accuracy", "cer") else f"{name} {value:.4f}"
        for name, value in values.items()
    )


def _new_bar(spent: float) -> Any:
    """In a notebook it is a widget if ipywidgets is installed, and otherwise a line of text."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")
        from tqdm.auto import tqdm
    bar_format = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}  {desc}"
    return tqdm(total=1.0, initial=spent, bar_format=bar_format)


class Progress:
    def __init__(
        self, unit: str, bar: bool, log_every: int | None, spent: float, quiet: bool
    ) -> None:
        self._unit, self._log_every = unit, log_every
        self._level = logging.DEBUG if quiet else logging.INFO
        self._bar = _new_bar(spent) if bar else None
        self._shown = time.monotonic()
        self._validation = ""

    def update(self, step: int, spent: float, loss: float, speed: float) -> None:
        pause = _LINE_SECONDS if self._bar is None else _BAR_SECONDS
        timely = time.monotonic() - self._shown >= pause
        logged = step % self._log_every == 0 if self._log_every else timely and self._bar is None
        if not (timely or logged):
            return
        self._shown = time.monotonic()
        line = f"step {step}  loss {loss:.4f}  {self._validation}{speed:,.0f} {self._unit}/s"
        if self._bar is not None:
            self._bar.n = spent
            self._bar.set_description_str(line)
        if logged:
            log.log(self._level, "%3.0f%%  %s", 100 * spent, line)

    def validated(self, step: int, values: Mapping[str, float]) -> None:
        if not values:
            return
        self._validation = figures(dict([list(values.items())[-1]])) + "  "
        if self._bar is None:
            log.log(self._level, "validation at step %d: %s", step, figures(values))

    def close(self, finished: bool) -> None:
        if self._bar is not None:
            self._bar.n = 1.0 if finished else self._bar.n
            self._bar.close()
