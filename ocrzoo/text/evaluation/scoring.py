"""Reading labelled samples, and keeping what the metrics and the pictures need."""

import heapq
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from ocrzoo.errors import DataError
from ocrzoo.text.data.listing import Listing
from ocrzoo.text.decoding.decoder import Decoder
from ocrzoo.text.evaluation import metrics
from ocrzoo.text.preprocess.prepare import Sample
from ocrzoo.text.reader import PixelReader, PreparedImage, Reading

_KEPT = 60  # images of each kind that stay in memory for pictures


class ScoredSample(NamedTuple):
    sample: Sample
    reading: Reading


@dataclass
class ScoredSamples:
    names: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    readings: list[Reading] = field(default_factory=list)
    first: list[ScoredSample] = field(default_factory=list)
    worst: list[ScoredSample] = field(default_factory=list)  # most edits first, then most confident
    seconds: float = 0.0  # in the network and the decoder

    def metrics(self) -> dict[str, Any]:
        texts, confidences = zip(*self.readings, strict=True)
        scores = metrics.score(self.labels, texts, confidences)
        return {**scores, "samples_per_second": len(texts) / self.seconds}


def read_samples(
    reader: PixelReader,
    samples: Iterable[Sample],
    decoder: Decoder | None = None,
    listing: Listing | None = None,
) -> ScoredSamples:
    """Read every sample. With a `listing`, broken images become its faults."""
    results = ScoredSamples()
    waiting: deque[Sample] = deque()
    preparing = 0.0

    def prepared() -> Iterator[PreparedImage]:
        nonlocal preparing
        resumed = time.perf_counter()
        for sample in samples:
            try:
                pixels = reader.prepared_image(sample.image)
            except DataError as error:
                if listing is None:
                    raise
                listing.drop(sample.name, error.__cause__)
                continue
            waiting.append(sample)
            preparing += time.perf_counter() - resumed
            yield pixels
            resumed = time.perf_counter()

    blank = np.zeros(reader.preprocess.shape(reader.preprocess.step), np.uint8)
    list(reader.read_pixels([blank]))  # warm up
    worst: list[tuple[int, float, int, ScoredSample]] = []
    started = time.perf_counter()
    for number, reading in enumerate(reader.read_pixels(prepared(), decoder)):
        result = ScoredSample(waiting.popleft(), reading)
        results.names.append(result.sample.name)
        results.labels.append(result.sample.label)
        results.readings.append(reading)
        if number < _KEPT:
            results.first.append(result)
        if edits := Levenshtein.distance(result.sample.label, reading.text):
            keep = heapq.heappush if len(worst) < _KEPT else heapq.heappushpop
            keep(worst, (edits, reading.confidence, -number, result))
    results.seconds = time.perf_counter() - started - preparing
    results.worst = [entry[-1] for entry in sorted(worst, reverse=True)]
    return results
