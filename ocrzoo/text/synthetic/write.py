"""Writing generated, labelled images to a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image

from ocrzoo.errors import SettingsError
from ocrzoo.io.atomic import writing
from ocrzoo.io.drafts import PREFIX
from ocrzoo.io.results import claim_folder
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import write_json
from ocrzoo.text.synthetic.captchas.library import genuine_captchas
from ocrzoo.text.synthetic.captchas.style import HEIGHT, WIDTH, CaptchaStyle


def write_captchas(folder: Path, style: CaptchaStyle, count: int, seed: int, fast: bool) -> str:
    """Write PNG files that training and evaluation read as they are. Says where the labels are."""
    style.check()
    draw = _fast_captchas if fast else genuine_captchas
    # Other characters are unsafe in file names, and very short labels look like serial numbers.
    in_names = style.charset.chars.isalnum() and len(style.charset) ** style.longest > 2 * count
    labels = {}
    with _new_folder(folder) as drafts:
        for number, (image, text) in enumerate(draw(style, rng_for(seed, Stream.FILES), count)):
            name = f"{text}_{number:06}.png" if in_names else f"{number:06}.png"
            image.save(drafts / name)
            labels[name] = text
        if not in_names:
            write_json(drafts / "labels.json", labels)
    return "the file names" if in_names else "labels.json"


def write_samples(folder: Path, samples: Iterator[tuple[Image.Image, str]]) -> str:
    """As `write_captchas`, for the images of any other generator."""
    with _new_folder(folder) as drafts:
        for number, (image, text) in enumerate(samples):
            image.save(drafts / f"{number:06}.png")
            (drafts / f"{number:06}.gt.txt").write_text(text + "\n", encoding="utf-8")
    return "a text file beside each"


@contextmanager
def _new_folder(folder: Path) -> Iterator[Path]:
    """Gives the place to write to. The files reach `folder` only once all of them are written."""
    with claim_folder(folder) as drafts, writing(folder):
        _check_empty(folder)
        yield drafts
        _check_empty(folder)
        for path in list(drafts.iterdir()):
            path.replace(folder / path.name)


def _check_empty(folder: Path) -> None:
    if any(not path.name.startswith(PREFIX) for path in folder.iterdir()):
        raise SettingsError(f"{folder} is not empty: give `out` a new folder")


def _fast_captchas(
    style: CaptchaStyle, rng: np.random.Generator, count: int
) -> Iterator[tuple[Image.Image, str]]:
    from ocrzoo.text.synthetic.captchas.compose import FastCaptchas

    generator = FastCaptchas(style, (3, HEIGHT, WIDTH), rng, min(40_000, count * style.longest))
    for _ in range(count):
        images, labels = generator.draw(rng, 1)
        yield Image.fromarray(images[0].transpose(1, 2, 0)), style.charset.decode(labels[0])
