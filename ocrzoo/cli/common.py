"""Flags and output that several commands share."""

from __future__ import annotations

import argparse
import json
import logging
import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ocrzoo.errors import SettingsError
from ocrzoo.machine import default_threads
from ocrzoo.training.settings import key_of

log = logging.getLogger(__name__)


def set_threads(threads: int | None) -> int:
    """Call before NumPy and MXNet load. Left alone, MXNet would use half of the cores."""
    threads = threads or default_threads()
    os.environ["OMP_NUM_THREADS"] = str(threads)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool would fight OpenMP's
    return threads


def at_least(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isascii() and text.isdigit() and int(text) >= least):
            raise argparse.ArgumentTypeError(f"takes a whole number from {least} up, not {text!r}")
        return int(text)

    return parse


def number(zero: bool = False) -> Callable[[str], float]:
    def parse(text: str) -> float:
        with suppress(ValueError):
            value = float(text.removesuffix("%"))
            if 0 < value < math.inf or (zero and value == 0):
                return value
        least = "from zero up" if zero else "above zero"
        raise argparse.ArgumentTypeError(f"takes a number {least}, not {text!r}")

    return parse


def pairs(words: Sequence[str]) -> dict[str, str]:
    """The settings that were given with --set."""
    if plain := [word for word in words if "=" not in word]:
        raise SettingsError(f"--set takes KEY=VALUE, not {plain[0]!r}")
    return {key_of(key): value for key, value in (word.split("=", 1) for word in words)}


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a model folder, an export or a pretrained name"
    )
    parser.add_argument("--gpus", type=at_least(0), metavar="ID", help="the GPU to run on")
    parser.add_argument("--devices", metavar="NAME", help="the exact context, such as gpu:0")
    parser.add_argument("--threads", type=at_least(1), metavar="N", help="threads for arithmetic")


def family(args: argparse.Namespace) -> str:
    set_threads(args.threads)
    from ocrzoo.store.folder import ModelFolder

    return ModelFolder.open(args.model, verify=False).architecture.family


def load_model(args: argparse.Namespace) -> Any:
    from ocrzoo.api import load

    context = None
    if family(args) == "ratings":
        for name in options(args, ("gpus", "devices")):
            log.warning("--%s is not used: an mf model answers on the CPU", name)
    elif args.gpus is not None or args.devices:
        from ocrzoo.training.devices import choose_contexts

        gpus = [] if args.gpus is None else [args.gpus]
        (context,) = choose_contexts(gpus, [args.devices] if args.devices else [])
    return load(args.model, context)


DECODING = ("length", "allow", "words", "beam")


def add_decoding_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("decoding text (greedy unless one of these is given)")
    group.add_argument("--length", metavar="N[-M]", help="the number of characters")
    group.add_argument("--allow", metavar="CHARS", help="the characters that may occur")
    group.add_argument("--words", metavar="FILE", help="the words that may occur, one a line")
    group.add_argument("--beam", type=at_least(1), metavar="N", help="the width of the search")


TABLE = ("columns", "sep")
RANKING = ("top", "popularity")


def add_table_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tables of ratings")
    group.add_argument("--columns", metavar="USER,ITEM[,RATING]", help="names, or numbers from 1")
    group.add_argument("--sep", metavar="S", help="the separator, such as ';', '::', tab or space")


def add_ranking_arguments(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("lists of items")
    group.add_argument("--top", type=at_least(1), metavar="N", help="their length (default: 10)")
    group.add_argument(
        "--popularity",
        type=float,
        metavar="W",
        help="the weight of an item's number of ratings; 0 ranks by predicted rating alone",
    )
    return group


def options(args: argparse.Namespace, names: Sequence[str]) -> dict[str, Any]:
    """Those of these flags that were given, as keyword arguments."""
    given = {name: getattr(args, name) for name in names}
    given = {
        name: value for name, value in given.items() if value is not None and value is not False
    }
    if "words" in given:
        from ocrzoo.text.words import read_words

        given["words"] = read_words(Path(given["words"]))
    return given


def refuse(args: argparse.Namespace, names: Sequence[str]) -> None:
    for name in options(args, names):
        raise SettingsError(f"--{name.replace('_', '-')} does not apply to {args.model}")


def print_json(content: Any, indent: int | None = None) -> None:
    print(json.dumps(content, indent=indent))
