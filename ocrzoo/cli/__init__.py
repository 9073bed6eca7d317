"""The command line. Each command is a module with its `Flags` and `run`."""

import atexit
import gc
import importlib
import io
import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ocrzoo._version import __version__
from ocrzoo.backend.onnx import no_telemetry
from ocrzoo.cli.output import discard, print_message
from ocrzoo.cli.parsing import parse
from ocrzoo.errors import ExportError, OcrzooError, SettingsError, suggest
from ocrzoo.system.installation import need_full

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


class _AboveTheBar(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "warning: ", logging.ERROR: "error: "}.get(record.levelno, "")
        print_message(prefix + record.getMessage())


@contextmanager
def _collecting_rarely() -> Iterator[None]:
    """The libraries make a million lasting objects, which Python would search for garbage again
    and again while they load, and once more at the exit."""
    before = gc.get_threshold()
    gc.set_threshold(50_000, *before[1:])
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*before)


@_collecting_rarely()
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
    command = importlib.import_module(f"ocrzoo.cli.{name}")
    return int(command.run(parse(name, command.Flags, argv[1:], COMMANDS[name])))
