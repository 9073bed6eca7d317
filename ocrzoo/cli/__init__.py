"""The command line. Each command is a module with `add_arguments` and `run`."""

import argparse
import importlib
import io
import logging
import sys
from collections.abc import Sequence
from typing import NoReturn

from ocrzoo import __version__
from ocrzoo.cli.output import discard, print_message
from ocrzoo.errors import ExportError, OcrzooError, SettingsError, suggest
from ocrzoo.installation import need_full, no_telemetry

COMMANDS = {
    "read": "read whole pages: images, TIFFs and PDFs",
    "train": "train a model and write its folder",
    "evaluate": "score a model on labelled or generated data",
    "predict": "read images of single lines or captchas, find lines, or predict ratings",
    "recommend": "list the best items for users",
    "export": "write a model as an MXNet symbol or as ONNX, to run without ocrzoo",
    "generate": "write labelled captchas or lines of print",
    "models": "list the architectures and the pretrained models",
    "bench": "measure the speed of data loading, training, inference or operators",
    "compare": "judge whether one result of bench is slower than another",
    "doctor": "check the installation and the machine, and suggest remedies",
    "launch": "train with a parameter server, on one machine or several",
}
_NEED_MXNET = ("train", "export", "generate", "bench", "launch")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SettingsError(f"{message} (see {self.prog} --help)")


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print_message(prefix + record.getMessage())


def main(argv: Sequence[str] | None = None) -> int:
    logger, handler = logging.getLogger("ocrzoo"), _AboveTheBar()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # only a terminal needs the locale's encoding
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    try:
        with no_telemetry():  # also in the processes that the command starts
            status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as in `ocrzoo predict ... | head`
        discard(sys.stdout.fileno())
        return 141
    except (OcrzooError, OSError) as error:
        print_message(f"error: {error}")
        return 1 if isinstance(error, ExportError) else 2
    except MemoryError:
        print_message("error: out of memory; lower --batch-size or the size of the model")
        return 2
    except KeyboardInterrupt:
        print_message("Stopped.")
        return 130
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def _dispatch(argv: list[str]) -> int:
    if argv[:1] == ["--version"]:
        print(f"ocrzoo {__version__}")
        return 0
    if argv[:1] in ([], ["-h"], ["--help"]):
        lines = "\n".join(f"  {name:10} {summary}" for name, summary in COMMANDS.items())
        print(f"usage: ocrzoo COMMAND [--help]\n\n{lines}", file=sys.stdout if argv else sys.stderr)
        return 0 if argv else 2
    name = argv[0]
    if name not in COMMANDS:
        raise SettingsError(f"unknown command {name!r}; {suggest(name, COMMANDS)}")
    if name in _NEED_MXNET:
        need_full(name)
    return int(importlib.import_module(f"ocrzoo.cli.{name}").run(parse(name, argv[1:])))


def parse(name: str, words: Sequence[str]) -> argparse.Namespace:
    # No abbreviations: a new flag must never change what an old script means.
    parser = Parser(prog=f"ocrzoo {name}", description=COMMANDS[name], allow_abbrev=False)
    parser.add_argument("--json", action="store_true", help="print only JSON on standard output")
    importlib.import_module(f"ocrzoo.cli.{name}").add_arguments(parser)
    args, unknown = parser.parse_known_args(words)
    if unknown and unknown[0].startswith("--"):
        flag = unknown[0].partition("=")[0]
        raise SettingsError(f"unknown flag {flag}; {suggest(flag, parser._option_string_actions)}")
    return parser.parse_intermixed_args(words) if unknown else args
