"""The settings of the text models."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ocrzoo.errors import SettingsError
from ocrzoo.training.settings import Settings, setting

DIGITS = "0123456789"
DEFAULT_LENGTHS = {"lstm_ctc": "3-4", "captcha_cnn": "4-10"}


@dataclass(frozen=True)
class TextSettings(Settings):
    charset: str | None = setting(None, "the characters (default: digits, or those of the data)")
    length: str | None = setting(None, "characters in a generated captcha, as in 4-10")
    font: tuple[str, ...] = setting(
        (), "a font for generated data, or for lines a folder; repeatable", path=True, free=True
    )
    text: tuple[str, ...] = setting(
        (), "running text or a word list for generated lines; repeatable", path=True, free=True
    )
    generator: str = setting(
        "fast", "captchas, fast or genuine, or lines of print", choices=("fast", "library", "lines")
    )
    glyphs: int | None = setting(None, "the fast generator's bank", least=1, most=10**6, flag=None)
    hard: float | None = setting(
        None, "the fast generator's bias to faint, crowded captchas", least=0, most=4, flag=None
    )
    test_size: int = setting(2000, "generated images to score on", least=1, most=10**6, flag=None)

    skip_bad: bool = setting(False, "leave out faulty samples and go on")
    name_labels: bool = setting(
        False, "take the labels from the file names, whatever else is there"
    )
    label_order: str = setting(
        "logical",
        "Hebrew and Arabic labels are as typed (logical), or run from left to right (visual)",
        choices=("logical", "visual"),
    )
    keep_charset: bool = setting(False, "with --init, keep characters that the new data lack")
    kept_chars: str | None = setting(
        None, "characters that the model has beside those of its data", flag=None
    )
    augment: float = setting(1.0, "strength of the augmentation of files", least=0, most=3)
    cache_mb: int = setting(
        512, "images held in memory; more go to disk", least=0, flag=None, free=True
    )

    channels: int | None = setting(None, "grey or colour", choices=(1, 3))
    height: int | None = setting(None, "the network's input height", least=16, most=256)
    stretch: float | None = setting(
        None, "horizontal over vertical scale", least=0.1, most=16, flag=None
    )
    backbone: str | None = setting(None, "a GluonCV network as the CNN, such as resnet18_v1")
    widths: tuple[int, ...] | None = setting(
        None, "channels of each stage", least=1, most=2048, flag=None
    )
    stem: int | None = setting(None, "rows that the first stage merges", choices=(2, 4), flag=None)
    hidden: int | None = setting(
        None, "LSTM units in each direction", least=1, most=2048, flag=None
    )
    layers: int | None = setting(None, "layers along the sequence", least=1, most=8, flag=None)

    def idle(self) -> Iterator[tuple[str, str]]:
        yield from super().idle()
        if self.data is not None:
            yield "glyphs hard test_size epoch_size", "it describes generated data"
        else:
            yield "skip_bad name_labels label_order augment cache_mb", "it goes with --data"
            if self.generator != "fast":
                yield "glyphs hard", "it goes with --generator fast"
            if not self.epochs:
                yield "epoch_size", "it goes with --epochs"
        if self.backbone:
            yield "widths stem", "--backbone replaces those stages"
        if not self.init:
            yield "keep_charset", "it goes with --init"
        if self.optimizer in ("rmsprop", "adagrad"):
            yield "momentum", f"{self.optimizer} has none"


def parse_length(text: str | int) -> tuple[int, int]:
    """`4-10` or `4` as the shortest and the longest, both included."""
    match = re.fullmatch(r"\s*(\d{1,4})\s*(?:[-\N{EN DASH}]\s*(\d{1,4})\s*)?", str(text))
    if not match or int(match[2] or match[1]) < int(match[1]):
        raise SettingsError(f"--length takes a number or a rising range like 4-10, not {text!r}")
    return int(match[1]), int(match[2] or match[1])
