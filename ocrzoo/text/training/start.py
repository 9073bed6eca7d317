"""How a run on a user's images starts: a short trial chooses the weights and the preparation.

Each candidate trains for the same few steps on a sample of the data, and then reads other images.
"""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from ocrzoo.errors import DataError, SettingsError, TrainingError
from ocrzoo.registry import architecture
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.checkpoint import read_header
from ocrzoo.store.folder import ModelFolder
from ocrzoo.store.zoo import pretrained_names
from ocrzoo.text.data.listing import Listing
from ocrzoo.text.data.page_listing import PageListing
from ocrzoo.text.data.statistics import ImageStats, decode_sample
from ocrzoo.text.evaluation.metrics import error_rate
from ocrzoo.text.preprocess.prepare import ROWS, TWO_ROWS
from ocrzoo.text.recognizer import Recognizer
from ocrzoo.text.settings import NETWORK_KEYS, TextSettings
from ocrzoo.text.training.defaults import (
    FINE_TUNING_LR,
    REHEARSAL_LR,
    batches_for_files,
    preparation,
)
from ocrzoo.text.training.finetune import why_not_a_start
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.tuning import tuning_record

log = logging.getLogger(__name__)

USUAL_START = "lstm_ctc_print"
_SHARE = 0.18  # of the run's budget, for all candidates together
_LEAST_STEPS, _MOST_STEPS = 20, 400  # of one candidate
_LEAST_SECONDS = 2.0
_USELESS, _FAR_OFF = 0.5, 0.2  # CERs of a model before it is trained
_NEARLY = 0.07  # counts as that CER for the step `rows`, to which a model only has to get used
_TALL_SHARE = 0.05  # of the images
_LEAST_RATE, _MANY = 0.05, 3000  # a share of the full rate; the images that need all of it
_MOST_TO_TRAIN, _MOST_TO_READ, _LEAST_TO_READ = 1000, 250, 5  # images

# Trains with these settings on the first listing, and gives the CER on the second.
TryOut = Callable[[TextSettings, list[Listing]], float]


class Start(NamedTuple):
    init: str | None
    prepare: bool  # whether the crops are prepared, unless the request names the steps
    rows: bool = False  # whether they have the step `rows` instead

    def __str__(self) -> str:
        crops = "prepared crops" if self.prepare else "the crops as they are"
        crops = "the rows of each crop side by side" if self.rows else crops
        return f"{self.init or 'random weights'} with {crops}"

    @classmethod
    def suiting(cls, init: str | None, prepare: bool) -> "Start":
        rule = ModelFolder.open(init).spec.preprocess if init else None
        if rule and rule.is_for_photographs:
            return cls(init, False, ROWS in rule.prepare)
        return cls(init, prepare)

    def applied_to(self, request: TextSettings, pages: bool) -> TextSettings:
        request = replace(request, init=self.init)
        if request.prepare is None:
            steps = (ROWS,) if self.rows else preparation(request, not self.prepare, pages)
            request = replace(request, prepare=steps)
        return request


def choose_start(
    request: TextSettings, listings: list[Listing], hardware: Hardware, try_out: TryOut
) -> tuple[TextSettings, dict[str, Any] | None]:
    """The request with the `init` and the `prepare` that it left open, and a trial's record."""
    if request.resume:
        return request, read_header(Path(request.resume))["tuning"]
    if request.data is None or request.draws_words:
        return request, None
    began, pages = time.perf_counter(), isinstance(listings[0], PageListing)
    inits = _possible_inits(request)
    may_differ = request.prepare is None and architecture(request.model).ctc
    may_differ &= not (pages or request.rehearse)
    count = len(inits) + may_differ
    if count == 1 and inits[0] not in pretrained_names():
        return Start.suiting(inits[0], True).applied_to(request, pages), None
    if not (sample := decode_sample(listings[0].only(listings[0].labels))):
        return request, None  # loading the data will name their faults

    untrained = {init: _untrained_error(init, sample, listings[0]) for init in inits}

    def applied(start: Start, to: TextSettings) -> TextSettings:
        error = min(untrained[start.init], _NEARLY if start.rows else math.inf)
        gentler = _gentler_rate(to, error, len(listings[0].labels))
        return start.applied_to(replace(to, lr=gentler) if gentler else to, pages)

    if count == 1:
        return applied(Start.suiting(inits[0], True), request), None
    in_rows = _in_rows(inits, sample.values()) if may_differ else []
    count += len(in_rows)
    stats = ImageStats.of(sample, listings[0].labels, pages)
    best = Start.suiting(inits[0], bool(preparation(request, stats.may_be_captchas, pages)))
    short = _shortened(request, stats, len(listings[0].labels), hardware, inits[0], count)
    parts = _sample(listings, request.seed)
    if short is None or parts is None or request.distributed:
        if not request.distributed:  # machines must not come to different choices
            best = Start.suiting(min(inits, key=untrained.__getitem__), best.prepare)
        log.info("Starting from %s, without a trial of other starts", best)
        return applied(best, request), None
    log.info("Trying %d ways to start; `init`, `pretrained=False` and `prepare` set one", count)
    errors: dict[Start, float] = {}

    def error_of(start: Start) -> float:
        if start not in errors:
            errors[start] = _error(applied(start, short), parts, try_out)
            outcome = f"CER {errors[start]:.1%}" if errors[start] < math.inf else "it does not work"
            log.info("  %s: %s", start, outcome)
        return errors[start]

    characters = max(1, sum(map(len, parts[1].labels.values())))
    if may_differ:
        best = _better(best, best._replace(prepare=not best.prepare), error_of, characters)
    starts = [best, *(Start.suiting(init, best.prepare) for init in inits[1:])]
    # A trial reads few images. Where it cannot tell, the model that reads best as it is wins.
    best, *others = sorted(starts, key=lambda one: untrained[one.init])
    for other in others + in_rows:
        best = _better(best, other, error_of, characters)
    log.info("Chose %s", best)
    tried = [{**start._asdict(), "cer": cer} for start, cer in errors.items() if cer < math.inf]
    return applied(best, request), tuning_record(tried, {}, time.perf_counter() - began)


def _possible_inits(request: TextSettings) -> list[str | None]:
    """The likeliest comes first. A run that asks for a network of its own gets just that."""
    has_own_network = any(getattr(request, key) for key in (*NETWORK_KEYS, "arguments"))
    if request.init or has_own_network or not request.pretrained:
        return [request.init]
    fitting = [n for n in pretrained_names() if not why_not_a_start(ModelFolder.open(n), request)]
    if USUAL_START not in fitting:
        return [None, *fitting]
    if request.rehearse:
        return [USUAL_START]
    return [USUAL_START, *(name for name in fitting if name != USUAL_START), None]


def _in_rows(inits: list[str | None], images: Collection[Image.Image]) -> list[Start]:
    """A reader of photographs is tried with the step `rows`, if enough images may have two."""
    if sum(image.width < TWO_ROWS * image.height for image in images) < _TALL_SHARE * len(images):
        return []
    starts = (Start.suiting(init, prepare=True) for init in inits)
    return [one._replace(rows=True) for one in starts if not (one.prepare or one.rows)][:1]


def _shortened(
    request: TextSettings,
    stats: ImageStats,
    samples: int,
    hardware: Hardware,
    init: str | None,
    candidates: int,
) -> TextSettings | None:
    """The request with one candidate's budget, or None if that is too little to learn from."""
    batch_size, steps = batches_for_files(replace(request, init=init), stats, samples, hardware)
    by_epochs = (request.epochs or math.inf) * samples / batch_size
    planned = min(request.steps or math.inf, by_epochs)
    if planned == math.inf and not request.max_seconds:
        planned = steps
    share = _SHARE / candidates
    steps, seconds = int(min(_MOST_STEPS, share * planned)), share * (request.max_seconds or 0)
    if steps < _LEAST_STEPS or 0 < seconds < _LEAST_SECONDS or request.dummy_iter:
        return None
    budget: dict[str, Any] = {"steps": steps, "epochs": None, "max_seconds": seconds or None}
    plain: dict[str, Any] = {"unlabelled": None, "val_size": None, "skip_bad": True}
    return replace(request, batch_size=batch_size, val_every=steps, **budget, **plain)


def _sample(listings: list[Listing], seed: int) -> list[Listing] | None:
    """Images to train on and others to read, or None if there are too few.

    The second are those of `val`, or else a quarter of the data: a run's own tenth is too few to
    tell candidates apart. The lines of one page stay together.
    """
    rng = rng_for(seed, Stream.SPLIT)

    def shuffled(listing: Listing) -> list[str]:
        groups = list(dict.fromkeys(map(listing.group, listing.labels)))
        places = dict(zip(groups, rng.permutation(len(groups)), strict=True))
        return sorted(listing.labels, key=lambda name: places[listing.group(name)])

    names = shuffled(listings[0])
    if len(listings) > 1:
        to_read = shuffled(listings[1])[:_MOST_TO_READ]
    else:
        held = min(_MOST_TO_READ, len(names) // 4)
        to_read, names = names[:held], names[held:]
    if len(to_read) < _LEAST_TO_READ:
        return None
    return [listings[0].only(names[:_MOST_TO_TRAIN]), listings[-1].only(to_read)]


def _error(request: TextSettings, parts: list[Listing], try_out: TryOut) -> float:
    """A sample that a candidate cannot use, as when it crops too much, counts as all wrong."""
    used = [part.only(part.labels) for part in parts]
    with suppress(DataError, SettingsError, TrainingError), _without_messages():
        error = try_out(request, used)
        kept = sum(len(part.labels) for part in used) / sum(len(part.labels) for part in parts)
        return kept * error + 1 - kept
    return math.inf


def _gentler_rate(request: TextSettings, error: float, samples: int) -> float | None:
    """At the usual rate, a few images would overwrite a model that reads them nearly right."""
    rate = round(FINE_TUNING_LR * max(_LEAST_RATE, error / _FAR_OFF, samples / _MANY), 5)
    is_open = not request.lr and request.optimizer in (None, "adamw", "muon")
    usual = REHEARSAL_LR if request.rehearse else FINE_TUNING_LR
    return rate if is_open and rate < usual else None


def _untrained_error(
    init: str | None, sample: Mapping[str, Image.Image], listing: Listing
) -> float:
    """The CER of letters and digits in one case. Models that are half wrong count as equal."""
    if init is None or init not in pretrained_names():
        return _USELESS

    def plain(texts: Iterable[str]) -> list[str]:
        return ["".join(filter(str.isalnum, text.casefold())) for text in texts]

    with suppress(DataError), _without_messages():
        readings = Recognizer.load(ModelFolder.open_to_run(init, True)).read(sample.values())
        labels = plain(listing.labels[name] for name in sample)
        return min(_USELESS, error_rate(labels, plain(one.text for one in readings)))
    return _USELESS


def _better(first: Start, other: Start, error_of: Callable[[Start], float], count: int) -> Start:
    """The first, unless the other makes fewer errors in `count` characters than chance explains."""
    first_errors, other_errors = error_of(first) * count, error_of(other) * count
    return other if other_errors + math.sqrt(other_errors + 1) < first_errors else first


@contextmanager
def _without_messages() -> Iterator[None]:
    """The run itself will say all that there is to say about the data."""
    logger = logging.getLogger("ocrzoo")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
