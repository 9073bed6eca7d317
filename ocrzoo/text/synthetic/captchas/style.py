"""What a captcha may say and the fonts that it is drawn in."""

from dataclasses import dataclass

import numpy as np
from captcha.image import DEFAULT_FONTS

from ocrzoo.errors import DataError, SettingsError
from ocrzoo.limits import MAX_CAPTCHA_LENGTH
from ocrzoo.text.charset import PADDING, Charset
from ocrzoo.text.synthetic.fonts import open_font

WIDTH, HEIGHT = 160, 60  # the size of the library's images


@dataclass(frozen=True)
class CaptchaStyle:
    charset: Charset
    shortest: int
    longest: int
    fonts: tuple[str, ...] = ()  # none: the library's own font

    @property
    def font_files(self) -> list[str]:
        return list(self.fonts or DEFAULT_FONTS)

    def check(self) -> None:
        """Refuse a style whose images would not show their labels."""
        if not 1 <= self.shortest <= self.longest <= MAX_CAPTCHA_LENGTH:
            raise SettingsError(
                f"`length`: generated captchas hold 1 to {MAX_CAPTCHA_LENGTH} characters"
            )
        for path in self.font_files:
            _check_font(path, self.charset.chars)

    def draw_labels(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Random class numbers, (count, longest), padded on the right."""
        labels = rng.integers(len(self.charset), size=(count, self.longest), dtype=np.int32)
        lengths = rng.integers(self.shortest, self.longest + 1, size=(count, 1))
        labels[np.arange(self.longest) >= lengths] = PADDING
        return labels


def _check_font(path: str, chars: str) -> None:
    font, covered = open_font(path, 42)
    if missing := "".join(char for char in chars if char not in covered):
        raise DataError(
            f"the font {path} lacks {missing[:20]!r}: change `charset`, or give another `font`"
        )
    if blank := "".join(char for char in chars if font.getmask(char).getbbox() is None):
        raise DataError(f"{blank[:20]!r} leaves no ink in {path}: take it out of `charset`")
