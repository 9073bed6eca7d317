"""Every default of the text models, and `resolve`, which applies them to a request."""

import dataclasses
import math
from typing import Any

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_GENERATED_VALIDATION, MAX_STAGES
from ocrzoo.registry import architecture
from ocrzoo.settings import OPTIMIZERS
from ocrzoo.store.folder import ModelFolder
from ocrzoo.text.charset import DIGITS, Charset, parse_length
from ocrzoo.text.data.statistics import DatasetStats, ImageStats
from ocrzoo.text.preprocess.prepare import ROWS, STEPS, WIDTH_STEP, Preprocess
from ocrzoo.text.settings import NETWORK_KEYS, TextSettings
from ocrzoo.text.synthetic.captchas.style import HEIGHT, WIDTH, CaptchaStyle
from ocrzoo.training.hardware import Hardware

Defaults = dict[str, Any]

# Network sizes. Ten digits in one font need little; letters and real print need more.
_SMALL = {"widths": (16, 32, 48, 64), "hidden": 32, "layers": 1}
_MEDIUM = {"widths": (16, 32, 64, 96), "hidden": 48, "layers": 1}
_LARGE = {"widths": (16, 32, 64, 96), "hidden": 64, "layers": 2}
# A few large characters need few rows, and tolerate a high learning rate. After a hundred steps
# only faint and overlapping characters are left to learn, so those are drawn more often.
_EASY_CAPTCHAS = {"stem": 4, "widths": (32, 32, 48), "hidden": 24, "hard": 1.0}
_EASY_CAPTCHAS_MUON = {"lr": 0.015, "momentum": 0.8, "wd": 0.22, "decay": 0.9}
# On a CPU, a third of that network's step at batch 64 is the cost of starting operators. Twice the
# batch takes 1.6 times as long, and is as accurate after four seconds and more accurate later.
_EASY_CAPTCHAS_CPU = {"batch_size": 128, "steps": 900}
_LR = {"sgd": 0.02, "nag": 0.02, "rmsprop": 3e-3, "adagrad": 0.03}  # the others take 0.006
FINE_TUNING_LR, REHEARSAL_LR = 3e-3, 1e-3
# The width of a character of print over the height of its line, after stretching. In fine-tuning,
# more detail helps more than further steps.
_CHAR_ASPECT, _FINE_TUNING_CHAR_ASPECT = 0.33, 0.46
_PHOTOS = {"batch_size": 64, "val_size": 1000}  # where they differ from lines


def resolve(
    request: TextSettings, data: CaptchaStyle | Charset | DatasetStats, hardware: Hardware
) -> TextSettings:
    """Make every choice that the request leaves open.

    `data` is the style of generated captchas, the charset of generated lines, or the statistics of
    a user's images.
    """
    on_servers = request.kvstore == "dist_async"
    optimizer = request.optimizer or ("adamw" if on_servers else "muon")
    if on_servers and optimizer == "muon":
        raise SettingsError("muon needs whole matrices, which dist_async's servers do not hold")
    if optimizer not in OPTIMIZERS:
        raise SettingsError(f"{request.model} takes `optimizer` {', '.join(OPTIMIZERS)}")
    if request.widths is not None and not 2 <= len(request.widths) <= MAX_STAGES:
        raise SettingsError(f"widths takes two to {MAX_STAGES} stages, as in 16,32,48,64")
    if request.data is None and (request.val_size or 0) > MAX_GENERATED_VALIDATION:
        raise SettingsError(f"val_size is over the limit of {MAX_GENERATED_VALIDATION:,} images")
    charset = data if isinstance(data, Charset) else data.charset
    kept = charset.lacks(request.kept_chars or "") or None
    request = dataclasses.replace(
        request, optimizer=optimizer, charset=charset.chars, kept_chars=kept
    )
    captchas = isinstance(data, CaptchaStyle) or (
        isinstance(data, DatasetStats) and data.images.captchas
    )
    if isinstance(data, DatasetStats):
        steps = preparation(request, data.images.may_be_captchas, data.images.pages)
    else:
        steps = preparation(request, captchas)
    request = dataclasses.replace(request, prepare=steps)
    defaults: Defaults = {"lr": _LR.get(optimizer, 6e-3), "momentum": 0.9, "decay": 0.7, "stem": 2}
    defaults |= {"data_share": 0.5, "rehearse": False, "width_step": WIDTH_STEP}
    if isinstance(data, CaptchaStyle):
        defaults |= _for_captchas(request, data, hardware)
    elif isinstance(data, DatasetStats):
        defaults |= _for_files(request, data, hardware)
    else:
        defaults |= _for_lines(hardware) | generated_size(request)
        defaults |= _PHOTOS if request.generator == "photo" else {}
    if optimizer not in ("adamw", "muon"):
        defaults["wd"] = 0.0
    entry = architecture(request.model)
    if not entry.built_in:  # a user's block keeps its own sizes
        declared = entry.defaults()
        defaults |= {key: None for key in NETWORK_KEYS if declared.get(key, "absent") is not None}
    # With fewer than four images, BatchNorm's statistics get noisy. A small network needs eight
    # captchas, or most of its step is the cost of starting operators.
    if (request.width_step or 0) % WIDTH_STEP:
        raise SettingsError(f"width_step must be a multiple of {WIDTH_STEP}")
    return hardware.fit(request, defaults, least=8 if captchas and not request.backbone else 4)


def captcha_style(request: TextSettings) -> CaptchaStyle:
    """The captchas that a request asks for."""
    charset = Charset.parse(DIGITS if request.charset is None else request.charset)
    usual = "3-4" if architecture(request.model).ctc else "4-10"
    lengths = parse_length(usual if request.length is None else request.length)
    return CaptchaStyle(charset, *lengths, request.font)


def preparation(request: TextSettings, captchas: bool, pages: bool = False) -> tuple[str, ...]:
    """The steps that prepare each image. A captcha's colours, margins and tilt are its style.

    Lines are framed as strips if they come from `pages`, or are generated, or the model of `--init`
    knows them so. Images of single lines fill the network's input instead.
    """
    if request.prepare is None:
        if captchas or request.generator == "photo" or not architecture(request.model).ctc:
            return ()
        parent = ModelFolder.open(request.init).spec.preprocess.prepare if request.init else ()
        strips = "strip" in parent or pages or request.draws_words
        unused = "margins" if strips and "margins" not in parent else "strip"
        return tuple(step for step in STEPS if step != unused)
    if not request.has_own_samples and captchas and set(request.prepare) - {"none"}:
        raise SettingsError("`prepare` does not apply to generated captchas")
    if {"margins", "strip"} <= set(request.prepare):
        raise SettingsError("`prepare` takes margins or strip, which are two ways to frame a line")
    if ROWS in request.prepare and (len(request.prepare) > 1 or request.draws_words):
        raise SettingsError("`prepare` takes rows only by itself, and only for your own images")
    return tuple(step for step in (*STEPS, ROWS) if step in request.prepare)


def image_size(request: TextSettings, images: ImageStats) -> Defaults:
    """The settings that are needed to load all of a user's images."""
    height = request.height or (48 if images.captchas and images.size[1] > 64 else 32)
    if images.captchas:
        natural = images.size[0] * height / images.size[1]
        stretch = _stretch_to(max(natural, height / 2 * min(images.long, 20)), height, images.size)
    else:
        wanted = _FINE_TUNING_CHAR_ASPECT if request.init else _CHAR_ASPECT
        stretch = round(min(4.0, max(0.75, wanted / images.char_aspect)), 2)
    channels = request.channels or (3 if images.colour else 1)
    size = {"channels": channels, "height": height, "stretch": request.stretch or stretch}
    size["width_step"] = request.width_step or WIDTH_STEP
    return {**size, "prepare": preparation(request, images.may_be_captchas, images.pages)}


def generated_size(request: TextSettings) -> Defaults:
    """As `image_size`, for a run with generated lines or photographs."""
    size = {"channels": 1, "height": 32, "stretch": 0.95, "width_step": WIDTH_STEP}
    if request.generator == "photo":
        # A word that is seen from the side would otherwise give fewer frames than it has letters.
        step = WIDTH_STEP * round(3 * (request.height or 32) / WIDTH_STEP)
        size |= {"stretch": 1.3, "width_step": step}
    return size


def preprocess_for(
    model: str,
    size: tuple[float, float],
    channels: int,
    height: int,
    stretch: float,
    width_step: int = WIDTH_STEP,
    prepare: tuple[str, ...] = (),
) -> Preprocess:
    """The resizing rule for images of this typical size. Without CTC the width is fixed."""
    free = Preprocess(channels, height, None, stretch)
    width = None if architecture(model).ctc else free.width_for((round(size[0]), round(size[1])))
    return Preprocess(channels, height, width, stretch, width_step, prepare)


def _for_captchas(request: TextSettings, style: CaptchaStyle, hardware: Hardware) -> Defaults:
    large_charset, height = len(style.charset) > 16, request.height or 32
    workers = hardware.cores if request.generator == "library" else 8 * hardware.gpus
    width = max(80, (20 if large_charset else 16) * style.longest) * height / 32
    defaults: Defaults = {
        "length": f"{style.shortest}-{style.longest}",
        "channels": 1,
        "height": height,
        "stretch": _stretch_to(width, height, (WIDTH, HEIGHT)),
        # On a GPU, a step of these networks is mostly the cost of starting its kernels.
        "batch_size": 512 if hardware.gpus else 64,
        # A worker of the fast generator makes some 40,000 images/s, and one of the library 400.
        "workers": _workers(hardware, workers),
        "glyphs": min(40_000, 1200 * len(style.charset)),
        "hard": 0.0,
        "epoch_size": 50_000,
        "val_size": 500,
        "wd": 0.05,
        "steps": max(2000, 600 * style.longest) * (3 if large_charset else 1),
        **(_MEDIUM if large_charset else _SMALL),
    }
    new_lstm = request.model == "lstm_ctc" and not (request.init or request.backbone)
    if new_lstm and not large_charset and style.longest <= 4 and not style.fonts:
        defaults |= _EASY_CAPTCHAS | (_EASY_CAPTCHAS_MUON if request.optimizer == "muon" else {})
        as_tuned = (request.optimizer, request.generator) == ("muon", "fast")
        if as_tuned and not (hardware.gpus or request.batch_size):
            defaults |= _EASY_CAPTCHAS_CPU
    if request.steps:  # a short run has no use for more glyphs than it has images
        images = request.steps * (request.batch_size or defaults["batch_size"])
        defaults["glyphs"] = min(defaults["glyphs"], images)
    return defaults


def _for_lines(hardware: Hardware) -> Defaults:
    return {
        "batch_size": 128 if hardware.gpus else 24,
        "workers": _workers(hardware, 16 * hardware.gpus),
        "epoch_size": 50_000,
        "val_size": 300,
        "wd": 0.05,
        "steps": 6000,
        **_LARGE,
    }


def batches_for_files(
    request: TextSettings, images: ImageStats, samples: int, hardware: Hardware
) -> tuple[int, int]:
    """The batch size and the number of steps for so many of a user's images."""
    # A batch holds so many characters, however long the labels are.
    characters = 400 if request.init and not images.captchas else 800
    batch_size = 2 ** int(np.clip(round(math.log2(characters / images.length)), 3, 5))
    batch_size = request.batch_size or batch_size * (4 if hardware.gpus else 1)
    return batch_size, int(np.clip(40 * samples / batch_size, 3000, 60_000))


def _for_files(request: TextSettings, data: DatasetStats, hardware: Hardware) -> Defaults:
    fine_tuning = bool(request.init) and not data.images.captchas
    batch_size, steps = batches_for_files(request, data.images, data.samples, hardware)
    defaults = {
        **image_size(request, data.images),
        "batch_size": batch_size,
        "workers": _workers(hardware, 4 * hardware.gpus),
        "wd": 0.15,
        "steps": steps,
        **(
            {"lr": FINE_TUNING_LR} if fine_tuning and request.optimizer in ("adamw", "muon") else {}
        ),
        **(_MEDIUM if data.images.captchas else _LARGE),
    }
    if request.rehearse:  # a third of the batch size is the number of real lines in a batch
        batch_size = request.batch_size or (96 if hardware.gpus else 24)
        steps = int(np.clip(60 * data.samples / batch_size, 600, 60_000))
        defaults |= {"batch_size": batch_size, "steps": steps, "data_share": 0.8, "wd": 0.05}
        defaults |= {"lr": REHEARSAL_LR} if request.optimizer in ("adamw", "muon") else {}
    return defaults


def _workers(hardware: Hardware, wanted: int) -> int:
    return max(1, min(wanted, hardware.cores - 1))


def _stretch_to(width: float, height: int, size: tuple[float, float]) -> float:
    """The stretch that makes an image of this size about `width` wide at this height."""
    width = WIDTH_STEP * max(1, round(width / WIDTH_STEP))
    return round(min(16.0, max(0.1, width * size[1] / (size[0] * height))), 4)
