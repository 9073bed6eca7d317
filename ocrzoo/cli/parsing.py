"""Parsing the flags of one command."""

import argparse
from collections.abc import Callable, Sequence
from typing import NoReturn

from ocrzoo.errors import SettingsError, suggest


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message} (see {self.prog} --help)")


def parse(
    name: str,
    add_arguments: Callable[[argparse.ArgumentParser], None],
    words: Sequence[str],
    summary: str | None = None,
) -> argparse.Namespace:
    # No abbreviations: a new flag must never change what an old script means.
    parser = Parser(prog=f"ocrzoo {name}", description=summary, allow_abbrev=False)
    parser.add_argument("--json", action="store_true", help="print only JSON on standard output")
    add_arguments(parser)
    args, unknown = parser.parse_known_args(words)
    if unknown and unknown[0].startswith("--"):
        flag = unknown[0].partition("=")[0]
        raise SettingsError(f"unknown flag {flag}; {suggest(flag, parser._option_string_actions)}")
    return parser.parse_intermixed_args(words) if unknown else args
