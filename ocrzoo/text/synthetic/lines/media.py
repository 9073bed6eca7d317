"""What made a line: a press, a screen, a typewriter, a fax, a receipt's printer, or a camera."""

from __future__ import annotations

import io
from collections.abc import Callable
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from ocrzoo.text.synthetic.glyphs import EM
from ocrzoo.text.synthetic.lines.degrade import Degradation, scan
from ocrzoo.text.synthetic.lines.grounds import on_a_ground

_BILINEAR = Image.Resampling.BILINEAR
_SCREEN_SIZES = (10, 11, 12, 13, 14, 15, 16, 18)


class Medium(NamedTuple):
    """How one line is typeset, and how its map of ink becomes an image."""

    finish: Callable[[Random, np.ndarray, Medium], np.ndarray]
    shape: str = ""  # of its text, for `TextSampler.line`; by default prose
    monospaced: bool = False  # whether such a font is preferred
    pixels: int = 0  # the size at which glyphs are fitted to whole pixels, if they are
    smooth: bool = True
    widening: float = 1.0  # how much wider than in their font the glyphs come out
    spacing: float = 1.0  # how uneven the spacing is; 1 is that of justified print
    bounce: float = 0.0  # how far single letters leave the baseline, over the font's size
    faintest: float = 1.0  # the strength of the weakest letter
    long_s: bool = False
    letters_for_digits: dict[int, int] | None = None  # many typewriters have no 1, and some no 0
    boxed: bool = False  # whether each character stands in a box of a form
    by_hand: bool = False

    @classmethod
    def draw(cls, rng: Random) -> Medium:
        kinds = _press, _screen, _typewriter, _fax, _thermal, _dot_matrix, _camera, _form
        return rng.choices(kinds, [37, 18, 11, 13, 7, 2, 9, 3])[0](rng)

    def image(self, rng: Random, ink: np.ndarray) -> Image.Image:
        image = Image.fromarray(on_a_ground(rng, self.finish(rng, ink, self)))
        if rng.random() < (0.1 if self.finish is _printed else 0.3):
            file = io.BytesIO()
            image.save(file, "jpeg", quality=rng.randint(30 if image.height < 20 else 15, 85))
            return Image.open(file).copy()
        return image


def _press(rng: Random) -> Medium:
    shape = rng.choices(["", "field", "form", "cell", "notation", "source"], [80, 6, 3, 3, 6, 2])[0]
    return Medium(_printed, shape, shape == "source", long_s=rng.random() < 0.08)


def _screen(rng: Random) -> Medium:
    pixels = rng.choice(_SCREEN_SIZES) if rng.random() < 0.35 else 0
    shape = rng.choices(["", "field", "receipt", "cell", "notation"], [48, 40, 3, 5, 4])[0]
    return Medium(_on_screen, shape, pixels=pixels, spacing=0.3)


def _typewriter(rng: Random) -> Medium:
    bounce, faintest = rng.uniform(0, 0.04), rng.uniform(0.45, 1)
    shape = "form" * (rng.random() < 0.12)
    medium = Medium(_typed, shape, rng.random() < 0.92, spacing=0.4, bounce=bounce)
    letters = rng.choice([None, None, str.maketrans("1", "l"), str.maketrans("10", "lO")])
    return medium._replace(faintest=faintest, letters_for_digits=letters)


def _fax(rng: Random) -> Medium:
    shape = rng.choices(["", "capitals", "form", "field"], [40, 18, 36, 6])[0]
    medium = _typewriter(rng) if rng.random() < 0.3 else Medium(_faxed, spacing=0.6)
    return medium._replace(finish=_faxed, shape=shape, faintest=max(0.7, medium.faintest))


def _camera(rng: Random) -> Medium:
    shape = rng.choices(["", "receipt", "form", "capitals"], [72, 16, 6, 6])[0]
    return Medium(_photographed, shape, shape == "receipt" and rng.random() < 0.6, spacing=0.6)


def _form(rng: Random) -> Medium:
    boxed, finish = rng.random() < 0.4, rng.choice([_printed, _printed, _faxed, _on_screen])
    return Medium(finish, "comb" if boxed else "choice", spacing=0.6, boxed=boxed)


def _thermal(rng: Random) -> Medium:
    return _receipt_printer(rng, _thermal_print, rng.choice([0, 0, 0, 16, 20, 24]))


def _dot_matrix(rng: Random) -> Medium:
    return _receipt_printer(rng, _dot_matrix_print, rng.choice([11, 12, 13, 16]))


def _receipt_printer(rng: Random, finish: Callable[..., np.ndarray], pixels: int) -> Medium:
    widening = rng.choices(
        [rng.uniform(0.72, 1.2), rng.uniform(0.5, 0.72), rng.uniform(1.2, 1.9)], [76, 12, 12]
    )[0]
    shape, monospaced = "receipt" * (rng.random() < 0.85), rng.random() < 0.65
    return Medium(finish, shape, monospaced, pixels, False, widening, spacing=0.6)


def _printed(rng: Random, ink: np.ndarray, medium: Medium) -> np.ndarray:
    scale = min(1.0, rng.uniform(0.45, 1.5))
    return scan(resized(ink, scale), Degradation.draw(rng, scale), rng)


def _on_screen(rng: Random, ink: np.ndarray, medium: Medium) -> np.ndarray:
    if not medium.pixels:  # smoothed without regard to the pixels, as phones and browsers do
        ink = resized(ink, rng.triangular(11, EM, 13) / EM, resample=Image.Resampling.HAMMING)
    elif rng.random() < 0.2:  # a screenshot that was enlarged
        ink = resized(ink, rng.uniform(1.1, 2), resample=Image.Resampling.BICUBIC)
    cover = np.linspace(0, 1, 256) ** rng.uniform(0.65, 1.4)
    dark, paper = rng.uniform(0, 90), min(255, rng.uniform(200, 320))
    shown: np.ndarray = (paper + (dark - paper) * cover).astype(np.uint8)[ink]
    return shown


def _photographed(rng: Random, ink: np.ndarray, medium: Medium) -> np.ndarray:
    """Out of focus or shaken, grey, and sharpened by the phone."""
    uniform, scale = rng.uniform, rng.uniform(0.33, 0.8)
    image = Image.fromarray(resized(ink, scale))
    shake = [EM * scale * uniform(0, 0.06) * (rng.random() < 0.3) for _ in "xy"]
    image = image.filter(ImageFilter.BoxBlur(shake))
    strokes = min(2.0, EM * scale * uniform(0.025, 0.07)), 0.5, 1.0
    tones = uniform(20, 100), uniform(150, 235), uniform(0, 7)
    grey = scan(np.array(image), Degradation(*strokes, 0.0, uniform(0, 0.08), *tones), rng)
    sharpening = ImageFilter.UnsharpMask(2, rng.choice([0, rng.randint(30, 150)]), 0)
    return np.asarray(Image.fromarray(grey).filter(sharpening))


def _typed(rng: Random, ink: np.ndarray, medium: Medium) -> np.ndarray:
    """The ribbon leaves its weave, and a carbon copy is blurred."""
    uniform, scale = rng.uniform, rng.uniform(0.4, 1.0)
    strokes = scale * uniform(0.7, 2.0), uniform(0.15, 0.5), uniform(1, 3)
    flaws, tones = (uniform(0, 0.2), uniform(0, 0.2)), (uniform(0, 80), uniform(180, 255))
    return scan(resized(ink, scale), Degradation(*strokes, *flaws, *tones, uniform(0, 10)), rng)


def _faxed(rng: Random, ink: np.ndarray, medium: Medium) -> np.ndarray:
    """Black or white dots, often in coarse rows. Most faxes are then stored at about 90 dpi."""
    uniform, scale, rows = rng.uniform, rng.uniform(0.5, 0.95), rng.choice([1, 1, 0.6])
    flaws = uniform(0.02, 0.16), uniform(0, 0.2)
    damage = Degradation(scale * uniform(0.5, 1.5), uniform(0.15, 0.58), 1000, *flaws, 0, 255, 0)
    dots = scan(resized(ink, scale * rows, 1 / rows), damage, rng)
    stored = uniform(10.5, 17) / EM if rng.random() < 0.75 else scale
    resample = rng.choice([_BILINEAR, Image.Resampling.BOX, Image.Resampling.BICUBIC])
    return resized(dots, stored / scale / rows, rows, resample)


def _thermal_print(rng: Random, ink: np.ndarray, medium: Medium) -> np.ndarray:
    """A dead heating element leaves a white column, and the paper fades unevenly."""
    if medium.pixels:
        ink = resized(ink, 2, resample=Image.Resampling.NEAREST)
        if rng.random() < 0.3:  # bold is the same dots twice
            ink[:, 2:] = np.maximum(ink[:, 2:], ink[:, :-2])
    strength = np.interp(
        np.linspace(0, 3, ink.shape[1]), range(4), [rng.uniform(0.6, 1) for _ in range(4)]
    )
    for _ in range(rng.choice([0, 0, ink.shape[1] // 60, ink.shape[1] // 20])):
        column = rng.randrange(ink.shape[1])
        strength[column : column + rng.randint(1, 2)] *= rng.uniform(0, 0.6)
    return _receipt(rng, (ink * strength).astype(np.uint8), medium, 2 * medium.pixels or EM)


def _dot_matrix_print(rng: Random, ink: np.ndarray, medium: Medium) -> np.ndarray:
    """Each pixel of a small font is one round dot."""
    across, down = np.meshgrid(*[np.arange(4) - 1.5] * 2)
    dot = np.clip(rng.uniform(1.6, 2.6) - np.hypot(across * rng.uniform(0.6, 1), down), 0, 1)
    rows = np.array([rng.uniform(0.75, 1) for _ in ink])[:, None]
    dots = np.kron(ink * rows, dot).astype(np.uint8)
    return _receipt(rng, dots, medium, 4 * medium.pixels)


def _receipt(rng: Random, ink: np.ndarray, medium: Medium, em: int) -> np.ndarray:
    uniform, size = rng.uniform, rng.uniform(18, 46) / min(1, medium.widening) ** 0.5
    ink = resized(ink, size / em, medium.widening)
    strokes = size / EM * uniform(0.5, 1.4), uniform(0.2, 0.5), rng.choice([1, 1, 1.5, 2.5, 8])
    flaws, tones = (uniform(0, 0.16), uniform(0, 0.2)), (uniform(0, 90), uniform(190, 255))
    return scan(ink, Degradation(*strokes, *flaws, *tones, uniform(0, 10)), rng)


def resized(
    ink: np.ndarray, scale: float, widening: float = 1.0, resample: Image.Resampling = _BILINEAR
) -> np.ndarray:
    size = max(1, round(ink.shape[1] * scale * widening)), max(1, round(len(ink) * scale))
    return ink if size == ink.shape[::-1] else np.array(Image.fromarray(ink).resize(size, resample))
