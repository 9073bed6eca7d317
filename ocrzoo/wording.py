"""Messages name flags on the command line, and arguments in Python.

The source writes each message once, with flags. `worded` gives it as its reader needs it, and all
errors and all logged messages go through that.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager

_SWITCHES = "as-new keep-charset name-labels overwrite redo skip-bad tune use-dense include-seen"
_CHOICES = (
    r"lines|fast|als|sgd|gluon|bayes|implicit|ratings|time|random|torch|mxnet|nccl|device|dist_\w+"
    r"|USER,ITEM(?:,RATING|,VALUE|\[,VALUE])?|1,2,4"
)
# What stays as it is: users' text in quotes, a command to type, and what only a command has.
_KEPT = r"(?<!\w)'[^'\n]*'(?!\w)|(?:ocrzoo [a-z]+|pip install) [^;\n]*|--gpus all|--import"
_MENTION = re.compile(
    rf"{_KEPT}|(?P<repeated>(?<=`) \(--[a-z-]+\))|--set (?P<key>[\w=]+)"
    rf"|(?<![^\s(])--(?P<flag>[a-z][a-z-]*)(?![\w/-]|\.\w)"
    rf"(?: (?P<choice>{_CHOICES})(?!\w)| (?P<number>0)\b| (?:FILE|PATH|DIR)\b)?"
)

_on_the_command_line = False


@contextmanager
def naming_flags() -> Iterator[None]:
    """Within the block, messages are for someone who typed a command."""
    global _on_the_command_line
    before, _on_the_command_line = _on_the_command_line, True
    try:
        yield
    finally:
        _on_the_command_line = before


def worded(message: str) -> str:
    """In Python, `--batch-size` becomes `batch_size`, and `--overwrite` `overwrite=True`."""
    return message if _on_the_command_line else _MENTION.sub(_as_argument, message)


def logger(name: str) -> logging.Logger:
    """A module's logger, whose messages are `worded`."""
    log = logging.getLogger(name)
    log.addFilter(_reword)
    return log


def _reword(record: logging.LogRecord) -> bool:
    record.msg, record.args = worded(record.getMessage()), ()
    return True


def _as_argument(mention: re.Match[str]) -> str:
    if mention["repeated"]:  # as in "`path` (--out)", where the two names differ
        return ""
    if mention["key"]:
        return f"`{mention['key'].replace('=false', '=False')}`"
    if not (flag := mention["flag"]):
        return mention[0]
    name = "arguments" if flag == "arg" else flag.removeprefix("no-").replace("-", "_")
    if flag.startswith("no-") or flag in _SWITCHES.split():
        return f"`{name}={not flag.startswith('no-')}`"
    value = f'"{mention["choice"]}"' if mention["choice"] else mention["number"]
    return f"`{name}={value}`" if value else f"`{name}`"
