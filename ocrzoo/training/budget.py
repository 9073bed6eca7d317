"""How far a run has come, and the learning rate that goes with it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ocrzoo.training.settings import DECAY, Settings


@dataclass(frozen=True)
class Budget:
    """Limits in steps and in seconds; the first one reached ends the run."""

    steps: float
    seconds: float
    warmup: float
    decay: float

    @classmethod
    def of(cls, settings: Settings, epoch_steps: float, used_seconds: float = 0.0) -> Budget:
        """`used_seconds` went into a search for the settings. It always leaves a tenth."""
        by_epochs = math.ceil(settings.epochs * epoch_steps - 1e-9) if settings.epochs else math.inf
        steps = max(1, min(settings.steps or math.inf, by_epochs))
        decay = DECAY if settings.decay is None else settings.decay
        seconds = settings.max_seconds or math.inf
        return cls(steps, max(seconds - used_seconds, seconds / 10), settings.warmup, decay)

    def spent(self, step: float, seconds: float) -> float:
        """The share of the budget that is used, from 0 to 1."""
        return min(1.0, max(step / self.steps, seconds / self.seconds))

    def rate(self, step: int, seconds: float) -> float:
        """The share of the peak learning rate for this step: up, level, then down to zero."""
        spent = self.spent(step + 0.5, seconds)
        rising = spent / self.warmup if self.warmup else 1.0
        falling = (1 - spent) / self.decay if self.decay else 1.0
        return min(1.0, max(rising, 0.01), falling)
