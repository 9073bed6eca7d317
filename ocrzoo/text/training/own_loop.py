"""For users' own training loops: a pretrained block with a new charset, batches, and saving."""

import dataclasses
import json
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ocrzoo.backend.forward import GluonForward
from ocrzoo.backend.mxnet import gluon, mx, nd
from ocrzoo.backend.mxnet.weights import draw_weights, get_weights, parameters, set_weights
from ocrzoo.backend.types import Network
from ocrzoo.errors import DataError, SettingsError, first_line
from ocrzoo.models import STRIDE
from ocrzoo.registry import ARCHITECTURES, BUILT_FROM
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import ModelFolder, Weights
from ocrzoo.text.charset import Charset
from ocrzoo.text.confidence.calibration import Calibration, fit_words
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.data.listing import report_faults
from ocrzoo.text.decoding.best_path import frames_needed
from ocrzoo.text.decoding.direction import has_right_to_left, visual_order
from ocrzoo.text.reader import PixelReader
from ocrzoo.text.settings import TextSettings
from ocrzoo.text.spec import Origin, TextSpec, ranges_of
from ocrzoo.text.training.corpora.batching import Batcher, PixelCache, by_width
from ocrzoo.text.training.finetune import inherit_weights
from ocrzoo.text.training.saving import write_model
from ocrzoo.training.output.files import workspace

log = logging.getLogger(__name__)


def with_charset(
    folder: ModelFolder, charset: Charset, contexts: list[Any], **more: Any
) -> Network:
    """The folder's block with other classes. Characters that it knows keep their weights."""
    arguments = {**text_spec(folder).arguments, **more}
    net, larger = (
        folder.architecture.build(**arguments | {"classes": len(charset) + extra})
        for extra in (0, 1)
    )
    others = parameters(larger)
    by_class = {name for name, one in parameters(net).items() if one.shape != others[name].shape}
    fresh = draw_weights(net, rng_for(0, Stream.WEIGHTS))
    set_weights(net, inherit_weights(fresh, by_class, charset, folder), contexts)
    return net


def text_spec(folder: ModelFolder) -> TextSpec:
    if not isinstance(folder.spec, TextSpec):
        raise SettingsError(f"{folder.path.name} is not a model that reads text")
    return folder.spec


class ImageBatches:
    """See `ocrzoo.make_batches`. Each loop over it is an epoch, in a new order."""

    def __init__(
        self,
        data: Any,
        like: TextSpec,
        charset: Charset,
        batch_size: int,
        augment: float,
        seed: int,
        skip_bad: bool,
    ) -> None:
        positions = like.arguments.get("positions")

        def check(label: str, pixels: np.ndarray) -> None:
            if unknown := charset.lacks(label):
                raise DataError(f"the label {label!r} has {unknown!r}, which `charset` lacks")
            needed = frames_needed(label) if like.ctc else len(label)
            if needed > (positions or pixels.shape[2] // STRIDE):
                raise DataError(f"the label {label[:60]!r} is too long for its image")

        self._images, labels = _prepared(data, "data", like, check, skip_bad)
        self._labels = list(map(visual_order, labels))
        longest, captchas = positions or max(map(len, labels)), not like.preprocess.prepare
        self._batcher = Batcher(like.preprocess, charset, longest, augment, captchas)
        self._widths = self._images.widths
        self._size, self._rng = batch_size, rng_for(seed, Stream.ORDER)

    def __len__(self) -> int:
        return math.ceil(len(self._labels) / self._size)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        for rows in by_width(self._widths, self._size, self._rng):
            images = {row: self._images[number] for row, number in enumerate(rows)}
            labels, width = [self._labels[number] for number in rows], self._widths[rows].mean()
            pixels, classes = self._batcher(images, labels, width, self._rng)
            yield nd.array(pixels, dtype="float32"), nd.array(classes, dtype="float32")


def save_model(
    net: Network,
    out: str,
    like: TextSpec,
    charset: str | None,
    arguments: Mapping[str, Any],
    val: Any,
    overwrite: bool,
) -> None:
    """See `ocrzoo.save_model`."""
    spec = _spec_of(net, like, charset, arguments)
    if getattr(net, "prepared_as", like.preprocess) != like.preprocess:
        log.warning(
            "The block comes from a model that prepares its images differently from `like`. "
            "It will misread them, unless you have trained it on the batches of `like`"
        )
    with workspace(TextSettings(out=out, overwrite=overwrite)) as folder:
        weights, forward = _checked_copy(net, spec)
        write_model(folder, spec if val is None else _calibrated(spec, forward, val), weights)


def _spec_of(net: Network, like: TextSpec, chars: str | None, given: Mapping[str, Any]) -> TextSpec:
    names = [name for name, one in ARCHITECTURES.items() if one.block_class is type(net)]
    if not names or ARCHITECTURES[names[0]].family.name != "text":
        raise SettingsError(
            f"{type(net).__name__} is no text model that ocrzoo knows: "
            "put @ocrzoo.register_model on its class"
        )
    entry = ARCHITECTURES[names[0]]
    if entry.ctc != like.ctc:
        raise SettingsError(f"`like` must be a model with{'' if entry.ctc else 'out'} CTC too")
    charset = Charset.parse(chars or getattr(net, "charset", None) or like.charset.chars)
    size = like.preprocess
    known = {"channels": size.channels, "height": size.height, "width": size.width}
    known |= like.arguments if like.architecture == names[0] else {}
    known |= {"classes": len(charset)}
    arguments = {key: known[key] for key in entry.defaults() if known.get(key) is not None}
    if net in BUILT_FROM:
        arguments = BUILT_FROM[net] | {key: known[key] for key in arguments.keys() & {"classes"}}
    origin = Origin("files", held_out=[])
    try:
        spec = TextSpec(
            names[0],
            {**arguments, **given},
            charset,
            size,
            like.ctc,
            has_right_to_left(charset.chars),
            Calibration(),
            ranges_of(origin),
            origin,
        )
        return TextSpec.from_json(json.loads(json.dumps(spec.to_json())))
    except (TypeError, ValueError) as error:
        raise SettingsError(
            f"the block does not fit `like` and a `charset` of {len(charset)} characters: {error}"
        ) from error


def _checked_copy(net: Network, spec: TextSpec) -> tuple[Weights, GluonForward]:
    """The block's weights, and the network that loading will make of them. The two must agree."""
    pixels = next(spec.export_checks())["data"]
    try:
        weights, place = get_weights(net), next(iter(parameters(net).values())).list_ctx()[0]
    except (RuntimeError, gluon.parameter.DeferredInitializationError) as error:
        raise SettingsError("the block has no weights yet: initialize and train it") from error
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise SettingsError("the block's weights are not finite: its training has diverged")
    advice = "give those of its constructor as `arguments`, and its characters as `charset`"
    try:
        copy = ARCHITECTURES[spec.architecture].build(**spec.arguments)
        if unmatched := weights.keys() ^ parameters(copy).keys():
            raise ValueError(f"only one of the two has {min(unmatched)}")
        forward = GluonForward(copy, weights, mx.cpu(), 1)
        with mx.autograd.predict_mode():
            expected = nd.softmax(net(nd.array(pixels, place, "float32")), axis=2).asnumpy()
        if expected.shape[2] != len(spec.charset) + 1:
            raise ValueError(f"it has {expected.shape[2] - 1} classes, not {len(spec.charset)}")
        if not np.allclose(forward(pixels), expected, atol=0.01):
            raise ValueError("it gives other results")
    except (TypeError, ValueError, mx.MXNetError) as error:
        raise SettingsError(
            f"the block cannot be built again from {spec.arguments} ({first_line(error)}): {advice}"
        ) from error
    return weights, forward


def _calibrated(spec: TextSpec, forward: GluonForward, val: Any) -> TextSpec:
    cache, labels = _prepared(val, "val", spec, None, skip_bad=True)
    images = [cache[number] for number in range(len(cache))]
    reader = PixelReader(
        forward, spec.charset, spec.preprocess, spec.ctc, right_to_left=spec.right_to_left
    )
    texts, likelihoods = zip(*reader.read_pixels(images), strict=True)
    right = np.array(list(map(str.__eq__, texts, labels)))
    words = fit_words(reader.align(images), labels) if reader.reads_words else None
    calibration = Calibration.fit(np.array(likelihoods), right)
    return dataclasses.replace(spec, calibration=calibration, word_calibration=words)


def _prepared(
    data: Any,
    argument: str,
    spec: TextSpec,
    check: Callable[[str, np.ndarray], None] | None,
    skip_bad: bool,
) -> tuple[PixelCache, list[str]]:
    listing = find_labels(data, argument=argument)
    images = PixelCache(listing.prepared(spec.preprocess, check), TextSettings.cache_mb << 20, None)
    report_faults([listing], skip_bad)
    return images, list(listing.labels.values())
