"""The architectures by name. Reading this table does not import MXNet."""

from __future__ import annotations

import inspect
import pkgutil
from dataclasses import dataclass
from typing import Any

from ocrzoo.errors import SettingsError, suggest


@dataclass(frozen=True)
class Architecture:
    block: str  # module:class
    family: str  # the package that knows its data
    summary: str
    ctc: bool = False  # neighbouring positions of one class are one character
    overflow: float = 0.0  # a last position less likely than this to be empty has more after it

    def build(self, **arguments: Any) -> Any:
        block = pkgutil.resolve_name(self.block)
        known = {*inspect.signature(block).parameters, "prefix", "params"} - {"kwargs"}
        for name in arguments.keys() - known:
            raise SettingsError(f"{block.__name__} takes no {name!r}; {suggest(name, known)}")
        return block(**arguments)


ARCHITECTURES = {
    "lstm_ctc": Architecture(
        "ocrzoo.models.lstm_ctc:LstmCtc",
        "text",
        "CNN, bidirectional LSTM and CTC: captchas and text lines of any width",
        ctc=True,
    ),
    "captcha_cnn": Architecture(
        "ocrzoo.models.captcha_cnn:CaptchaCnn",
        "text",
        "CNN with one output for each position: short labels on images of one size",
        overflow=3e-4,  # its count is then half a character past the last position
    ),
    "mf": Architecture(
        "ocrzoo.models.mf:MatrixFactorization",
        "ratings",
        "Matrix factorization on sparse embeddings: ratings and recommendations",
    ),
}


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise SettingsError(f"unknown model {name!r}; {suggest(name, ARCHITECTURES)}")
    return ARCHITECTURES[name]
