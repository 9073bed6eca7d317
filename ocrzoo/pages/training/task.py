"""A line detector as the training loop sees it."""

import dataclasses
import functools
import hashlib
import logging
import math
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.backend.forward import GluonForward
from ocrzoo.backend.mxnet.weights import draw_weights
from ocrzoo.errors import SettingsError
from ocrzoo.io.atomic import Writer
from ocrzoo.io.folders import file_hash
from ocrzoo.limits import MAX_PIXELS
from ocrzoo.pages.data.scans import HELD_OUT, Scans, TruePage
from ocrzoo.pages.detection.detector import LineDetector
from ocrzoo.pages.evaluation.drawing import draw_samples
from ocrzoo.pages.evaluation.scoring import best_threshold, line_scores, score_detector
from ocrzoo.pages.settings import DetectorSettings
from ocrzoo.pages.spec import EXAMPLE_SHAPE, UNIT_HEIGHT, DetectorSpec
from ocrzoo.pages.synthetic.pages import whole_pages
from ocrzoo.pages.synthetic.text_source import TextSource
from ocrzoo.pages.training.batches import PageBatches, StoredScan, store_scans
from ocrzoo.pages.training.targets import detector_loss, loss_and_gradient
from ocrzoo.registry import architecture
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.settings import OPTIMIZERS
from ocrzoo.store.folder import PARAMS, ModelFolder, Weights, write_params
from ocrzoo.store.ownership import SAMPLES
from ocrzoo.training.distributed.workers import WorkerGroup
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.learners.choice import checked_learner
from ocrzoo.training.memory import check_memory
from ocrzoo.training.task import Batch, Learner, Source, Task

log = logging.getLogger(__name__)

_PIECES_OF_A_PAGE = 16  # about as many cover it, and count as one pass over it
_MOST_HELD_OUT = 30
_START = "line_detector_print"

_LR = {"sgd": 0.02, "nag": 0.02, "rmsprop": 2e-3, "adagrad": 0.02}  # the others take 0.006
_MIN_REPLICA_BATCH = 4  # pieces: with fewer, BatchNorm's statistics get noisy


class DetectorTask(Task):
    """The task of a line detector."""

    unit = "pieces"
    settings: DetectorSettings
    extra_files = (SAMPLES,)

    def __init__(
        self, request: DetectorSettings, contexts: list[Any], group: WorkerGroup | None = None
    ) -> None:
        self._contexts, self._group = contexts, group
        is_open = request.pretrained and not (request.init or request.widths or request.resume)
        if request.data is not None and is_open:
            log.info("Starting from %s; `pretrained=False` starts from random weights", _START)
            request = dataclasses.replace(request, init=_START)
        self._parent = (
            ModelFolder.open(request.init) if request.init and not request.resume else None
        )
        if self._parent:
            request = _inherit(request, self._parent)
        self.settings = settings = resolve(request, Hardware.of(contexts, group))
        ranks, shape = group.shard.workers if group else 1, (settings.batch_size, *EXAMPLE_SHAPE)
        check_memory(self._build(), shape, contexts, ranks, settings.workers)
        self._texts = None
        if request.generates:
            self._texts = TextSource(settings.font, settings.text, settings.texture)
        self._train, self._held_out, self._title = _open_scans(request)
        pieces = _PIECES_OF_A_PAGE * len(self._train) / settings.data_share or settings.epoch_size
        self.epoch_steps = pieces / settings.batch_size
        self.fingerprint = _fingerprint(self._texts, [*self._train, *self._held_out])
        batches = PageBatches(
            self._texts, self._train, settings.data_share, shape[0], settings.seed
        )
        self.source = Source(batches, holds_gil=settings.workers > 1)
        batches(0)  # compile the kernels now, before any clock runs

    def learner(self) -> Learner:
        net, settings = self._build(), self.settings
        weights = draw_weights(net, rng_for(settings.seed, Stream.WEIGHTS))
        weights = self._parent.weights() if self._parent else weights
        network = self._build, weights, detector_loss, self.source
        return checked_learner(*network, settings, self._contexts, self._group, loss_and_gradient)

    def validate(self, weights: Weights) -> dict[str, float]:
        detector = self._detector(weights)
        pages = self._pages(Stream.VALIDATION, self.settings.val_size)
        scores = line_scores([one.counts for one in score_detector(detector.find, pages)])
        # The loss chooses the weights. On a few pages, some specks would decide the other two.
        losses = [
            loss_and_gradient(detector.forward(images), targets, np.ones(len(images)))[0]
            / len(images)
            for images, targets in self._validation_batches
        ]
        return {
            "loss": float(np.mean(losses)),
            **{key: scores[key] for key in ("precision", "recall")},
        }

    @functools.cached_property
    def _validation_batches(self) -> list[Batch]:
        settings, scans = self.settings, self._held_out or self._train
        batches = PageBatches(
            self._texts, scans, settings.data_share, 8, settings.seed, Stream.VALIDATION
        )
        return [batches(number) for number in range(min(16, len(scans) * 2 or settings.val_size))]

    def describe(self, weights: Weights) -> tuple[DetectorSpec, Mapping[str, Writer]]:
        settings, held_out = self.settings, [scan.digest for scan in self._held_out]
        data = settings.font, settings.text, len(self._train), held_out, settings.texture
        pages = self._pages(Stream.VALIDATION, settings.val_size)
        threshold = best_threshold(self._detector(weights).find, pages)
        arguments = {"widths": list(settings.widths)}
        spec = DetectorSpec(settings.model, arguments, *data, threshold, self._pixels)
        return spec, {PARAMS: partial(write_params, weights=weights)}

    def score(self, folder: Path, quick: bool) -> tuple[dict[str, Any], Mapping[str, Writer]]:
        detector = LineDetector.load(ModelFolder.open(folder), self._contexts[0])
        count = min(self.settings.test_size, 4) if quick else self.settings.test_size
        results = list(score_detector(detector.find, self._pages(Stream.TEST, count), pictures=6))
        metrics = {"data": self._title, **line_scores([one.counts for one in results])}
        pictures = [result.picture for result in results if result.picture]
        return metrics, {SAMPLES: partial(draw_samples, pictures=pictures)}

    @property
    def _pixels(self) -> int:
        """A detector of large plates must not see a photo so closely that it finds small print."""
        areas = [
            one.pixels.size * (UNIT_HEIGHT / one.height) ** 2 for one in self._train if one.lines
        ]
        return min(MAX_PIXELS, math.ceil(np.median(areas))) if areas and not self._texts else 0

    def _build(self) -> Any:
        return architecture(self.settings.model).build(widths=self.settings.widths)

    def _detector(self, weights: Weights) -> LineDetector:
        forward = GluonForward(self._build(), weights, self._contexts[0], 1, softmax=False)
        return LineDetector(forward, pixels=self._pixels)

    def _pages(self, stream: Stream, count: int) -> Iterable[TruePage]:
        if self._texts and not self._train:
            return whole_pages(self._texts, self.settings.seed, stream, count)
        return (scan.page() for scan in self._held_out or self._train)


def _inherit(request: DetectorSettings, parent: ModelFolder) -> DetectorSettings:
    if (name := parent.spec.architecture) != request.model:
        raise SettingsError(f"`init` {request.init} is a {name}, not a {request.model}")
    widths = tuple(parent.spec.arguments["widths"])
    if request.widths not in (None, widths):
        raise SettingsError(f"`init` {request.init} has widths {widths}, not {request.widths}")
    return dataclasses.replace(request, widths=widths)


def _open_scans(request: DetectorSettings) -> tuple[list[StoredScan], list[StoredScan], str]:
    """The scans to train on, those to validate on, and what to call the pages that are scored."""
    if request.data is None:
        return [], [], "new pages from the run's own generator"
    scans = store_scans(Scans(request.data, request.skip_bad, request.classes))
    digests = sorted({scan.digest for scan in scans})
    if request.val is not None:
        given = store_scans(Scans(request.val, request.skip_bad, request.classes))
        held = [scan for scan in given if scan.digest not in digests]
        if len(held) < len(given):
            log.warning("Validation leaves out %d copies of training pages", len(given) - len(held))
    else:
        count = request.val_size or min(_MOST_HELD_OUT, (len(digests) + 7) // 10)
        if count >= len(digests):
            raise SettingsError(f"val_size is {count}, which leaves none of the pages to train on")
        order = rng_for(request.seed, Stream.SPLIT).permutation(digests).tolist()
        with_lines = {scan.digest for scan in scans if scan.lines}
        if len(with_lines) > 1 and with_lines.isdisjoint(order[:count]):
            # Validation pages without any line would reward finding nothing.
            order[0] = next(one for one in order if one in with_lines)
        chosen = set(order[:count])
        held = [scan for scan in scans if scan.digest in chosen]
        scans = [scan for scan in scans if scan.digest not in chosen]
    lines = sum(len(scan.lines) for scan in scans)
    log.info(
        f"Found {lines:,} lines on {len(scans):,} pages to train on; {len(held):,} more validate"
    )
    if not held:
        log.warning("There are too few pages to set some aside: scoring on the training pages")
    return scans, held, HELD_OUT if held else "training pages, so the score is too optimistic"


def _fingerprint(texts: TextSource | None, scans: list[StoredScan]) -> str:
    parts = [file_hash(Path(name)) for name in texts.files] if texts else []
    parts += [f"{scan.digest} {len(scan.lines)}" for scan in scans]
    return hashlib.sha256("".join(parts).encode()).hexdigest()


def resolve(request: DetectorSettings, hardware: Hardware) -> DetectorSettings:
    """Make every choice that the request leaves open."""
    optimizer = request.optimizer or ("adamw" if request.kvstore == "dist_async" else "muon")
    if optimizer not in OPTIMIZERS or (optimizer, request.kvstore) == ("muon", "dist_async"):
        raise SettingsError(f"this run cannot use `optimizer` {optimizer}; adamw always works")
    if request.widths is not None and len(request.widths) != 4:
        raise SettingsError("widths takes four numbers, as in 32,48,64,64")
    if request.val is not None and request.data is None:
        raise SettingsError("`val` needs `data`: generated pages bring their own lines")
    threads = request.threads or hardware.threads
    defaults: dict[str, Any] = {
        "optimizer": optimizer,
        "lr": _LR.get(optimizer, 6e-3) / (4 if request.init else 1),
        "momentum": 0.9,
        "wd": 0.05 if optimizer in ("adamw", "muon") else 0.0,
        "decay": 0.7,
        "batch_size": 32 if hardware.gpus else 8,
        "workers": min(max(1, hardware.cores - 1), 8 * hardware.gpus or -(-threads // 4)),
        "steps": 600 if request.init else 3000,
        "epoch_size": 10_000,
        "val_size": 12 if request.data is None else None,  # of scans, a tenth is held out
        "widths": (32, 48, 64, 64),
    }
    return hardware.fit(request, defaults, _MIN_REPLICA_BATCH)
