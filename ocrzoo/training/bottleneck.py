"""The one rule by which `train` and `bench` say what limits the speed of training."""

STARVED = 0.15  # input is the bottleneck if training waits for it this fraction of the time


def bottleneck(input_wait: float) -> str:
    """Either "input" or "compute", from the fraction of time spent waiting for batches."""
    return "input" if input_wait >= STARVED else "compute"
