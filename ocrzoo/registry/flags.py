"""Command-line flags as data, so that a model family can declare its own."""

import argparse
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any


class Flag:
    """One flag of a command. The arguments are those of argparse's `add_argument`."""

    def __init__(self, name: str, help: str, **options: Any) -> None:
        self.name, self.key, self.options = name, key_of(name), {"help": help, **options}


def key_of(name: str) -> str:
    """The key of a flag or a recipe's line: `--Batch-Size` gives `batch_size`."""
    return name.strip().lower().lstrip("-").replace("-", "_")


def at_least(least: int) -> Callable[[str], int]:
    """An argparse type for whole numbers from `least` up."""

    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and int(text) >= least):
            raise argparse.ArgumentTypeError(f"takes a whole number from {least} up, not {text!r}")
        return int(text)

    return parse


def list_of(kind: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    """An argparse type for values with commas between them."""
    return lambda text: tuple(kind(word.strip()) for word in text.split(","))


def number(zero: bool = False) -> Callable[[str], float]:
    """An argparse type for positive numbers, and with `zero` also for 0. A final % is allowed."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            value = float(text.removesuffix("%"))
            if 0 < value < math.inf or (zero and value == 0):
                return value
        least = "from zero up" if zero else "above zero"
        raise argparse.ArgumentTypeError(f"takes a number {least}, not {text!r}")

    return parse
