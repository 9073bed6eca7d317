"""The settings of a run that trains a text model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ocrzoo.options import option
from ocrzoo.registry import architecture
from ocrzoo.settings import Settings, changeable
from ocrzoo.text.generators import GENERATORS
from ocrzoo.text.preprocess.prepare import ROWS, STEPS

NETWORK_KEYS = ("widths", "stem", "hidden", "layers", "backbone")  # these go to the block
OFFERED_KEYS = ("classes", "width", "positions", "channels", "height", *NETWORK_KEYS)


@dataclass(frozen=True)
class TextSettings(Settings):
    charset: str = option("the characters to learn; by default digits, or those of the data")
    length: str = option("number of characters in a generated captcha, as in 4 or 4-10")
    font: tuple[str, ...] = changeable(
        "a font, or for lines a folder", (), path=True, repeatable=True
    )
    text: tuple[str, ...] = changeable(
        "text or a word list for lines", (), path=True, repeatable=True
    )
    texture: tuple[str, ...] = changeable(
        "photographs to draw text on", (), path=True, repeatable=True
    )
    generator: str = option(
        "what to generate: captchas, drawn fast or by their library; or, also beside --data, "
        "lines of print, handwriting or text in a photo",
        "fast",
        choices=("fast", "library", *GENERATORS),
        or_function=True,
    )
    glyphs: int = option(
        "distorted glyphs that the fast generator stores", least=1, most=10**6, flag=None
    )
    hard: float = option("its bias towards hard captchas", least=0, most=4, flag=None)
    test_size: int = option("generated images to score on", 2000, least=1, most=10**6, flag=None)

    data_share: float = option(
        "where --data is mixed with generated images: the fraction of batches that hold some of it",
        above=0,
        most=1,
        flag=None,
    )
    generated_ratio: float = option(
        "in those batches, the generated images for each of yours", 1.0, above=0, most=2, flag=None
    )

    unlabelled: Any = changeable(
        "a folder of images without labels, to self-train on", path=True, or_paths=True
    )
    skip_bad: bool = option("leave out faulty samples instead of stopping", False)
    name_labels: bool = option("take each label from its file's name, up to the first _", False)
    label_order: str = option(
        "Hebrew and Arabic labels are as typed (logical), or run from left to right (visual)",
        "logical",
        choices=("logical", "visual"),
    )
    pretrained: bool = option("with --data, try no pretrained start", True)
    keep_charset: bool = option("with --init, keep the characters that the new data lack", False)
    rehearse: bool = option(
        "mix in generated lines, so that a fine-tune of lstm_ctc_print keeps its other languages; "
        "by default for transcribed pages",
        flag=None,
    )
    kept_chars: str | None = option("characters of the model that its data lack", flag=None)
    augment: float = option("strength of the distortion of --data; 0 is none", 1.0, least=0, most=3)
    cache_mb: int = changeable(
        "MB of images in memory; the rest go to disk", 512, least=0, flag=None
    )

    prepare: tuple[str, ...] = option(
        "how images are prepared, as in polarity,margins; by default fully for lines, and not at "
        "all for captchas",
        choices=(*STEPS, ROWS, "none"),
    )
    channels: int = option("1 trains on grey images, and 3 on colour", choices=(1, 3))
    height: int = option("the height that images are resized to", least=16, most=256)
    stretch: float = option("factor that widens the images", least=0.1, most=16, flag=None)
    width_step: int = option("widths are multiples of this", least=16, most=1024, flag=None)
    backbone: str | None = option("use this GluonCV network as the CNN, as in resnet18_v1")
    widths: tuple[int, ...] | None = option(
        "number of channels of each convolutional stage", least=1, most=2048, flag=None
    )
    stem: int | None = option("vertical stride of the first stage", choices=(2, 4), flag=None)
    hidden: int | None = option("LSTM units in each direction", least=1, most=2048, flag=None)
    layers: int | None = option("number of layers after the CNN", least=1, most=8, flag=None)
    arguments: dict[str, Any] | None = option(
        "an argument of a registered block, as in dropout=0.3", flag="arg", repeatable=True
    )

    @classmethod
    def upgraded(cls, stored: dict[str, Any], version: int) -> dict[str, Any]:
        if version < 2:  # labels were learnt as they were typed, from images that were only resized
            stored = {**stored, "label_order": "visual", "prepare": []}
        if version < 3 and stored["data"] and " " not in stored["charset"]:
            # A no-break space in a label is now a plain one, which takes over its class.
            stored = {**stored, "charset": stored["charset"].replace("\N{NO-BREAK SPACE}", " ")}
        return stored

    @property
    def classes(self) -> str:
        """All characters of the model."""
        return self.charset + (self.kept_chars or "")

    @property
    def has_own_samples(self) -> bool:
        return self.data is not None or callable(self.generator)

    @property
    def draws_words(self) -> bool:
        return self.generator in GENERATORS

    def unused(self) -> Iterator[tuple[str, str]]:
        mixed = self.data is not None and self.draws_words
        yield from (entry for entry in super().unused() if not (mixed and entry[0] == "val_size"))
        if not mixed and (self.data is None or self.rehearse is False or not self.init):
            yield "data_share generated_ratio", "it applies only to `data` beside a `generator`"
        if callable(self.generator):
            yield "glyphs hard test_size", "it applies only to ocrzoo's own generators"
        elif self.data is not None:
            yield "glyphs hard test_size epoch_size", "it applies only without `data`"
        else:
            yield "skip_bad name_labels label_order augment cache_mb", "it applies only to `data`"
            if self.generator != "fast":
                yield "glyphs hard", 'it applies only to `generator="fast"`'
            if not self.epochs:
                yield "epoch_size", "it applies only to `epochs`"
        if self.backbone:
            yield "widths stem", "`backbone` replaces those stages"
        if not self.init:
            yield "keep_charset", "it applies only to `init`"
        if self.optimizer in ("rmsprop", "adagrad"):
            yield "momentum", f"{self.optimizer} has none"
        for key in sorted(set(NETWORK_KEYS) - architecture(self.model).defaults().keys()):
            yield key, f"the block of {self.model} has no such argument"
