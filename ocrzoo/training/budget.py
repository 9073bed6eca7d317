"""How far a run has come, and the learning rate that goes with it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ocrzoo.settings import Settings


@dataclass(frozen=True)
class Budget:
    """Limits in steps and in seconds; the first one reached ends the run."""

    steps: float
    seconds: float
    warmup: float
    decay: float

    @classmethod
    def of(cls, settings: Settings, epoch_steps: float, used_seconds: float = 0.0) -> Budget:
        """`used_seconds` went into a search for the settings. A tenth always remains."""
        by_epochs = float(np.ceil((settings.epochs or np.inf) * epoch_steps - 1e-9))
        steps, seconds = min(settings.steps or np.inf, by_epochs), settings.max_seconds or np.inf
        seconds = max(seconds - used_seconds, seconds / 10)
        return cls(max(1, steps), seconds, settings.warmup, settings.decay)

    def spent(self, step: float, seconds: float) -> float:
        """The fraction of the budget that is used, from 0 to 1."""
        return min(1.0, max(step / self.steps, seconds / self.seconds))

    def goes_by_the_clock(self, step: int, seconds: float) -> bool:
        """Whether more of the seconds are used than of the steps."""
        return seconds / self.seconds > step / self.steps

    def lr_scale(self, step: int, seconds: float) -> float:
        """This step's fraction of the peak learning rate: it rises, stays level, and falls to 0."""
        spent = self.spent(step + 0.5, seconds)
        rising = spent / self.warmup if self.warmup else 1.0
        falling = (1 - spent) / self.decay if self.decay else 1.0
        return min(1.0, max(rising, 0.01), falling)
