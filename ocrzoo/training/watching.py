"""Telling a caller's `callback` how a run goes."""

from collections.abc import Callable
from dataclasses import dataclass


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
