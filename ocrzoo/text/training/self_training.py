"""Self-training (pseudo-labelling): confident readings of unlabelled images serve as labels."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import Weights
from ocrzoo.text.reader import PixelReader
from ocrzoo.text.training.corpora.files import FileCorpus

_LEAST_LIKELIHOOD = 0.9  # of a reading that is taken as a label
_GROWTH = 0.09  # each round takes this share of the images more, and the first twice as much
_TO_LABEL = 50  # this many images are listed as the ones to label next


class SelfTraining:
    """The `training.task.LabelMaker` of a text model. Its labels are keyed by an image's number."""

    def __init__(
        self, corpus: FileCorpus, seed: int, reader_of: Callable[[Weights], PixelReader]
    ) -> None:
        self._data, self._corpus, self._reader_of, self._used = corpus.data, corpus, reader_of, 0
        self._order = rng_for(seed, Stream.SPLIT, 1).permutation(corpus.data.unlabelled).tolist()

    def choose(self, weights: Weights, most: int) -> dict[str, str]:
        numbers, (shortest, longest) = self._order[:most], self._corpus.lengths
        readings = self._reader_of(weights).read_pixels(self._data.images[i] for i in numbers)
        sure = [
            (likelihood, number, text)
            for number, (text, likelihood) in zip(numbers, readings, strict=True)
            if likelihood >= _LEAST_LIKELIHOOD
            and shortest <= len(text) <= longest
            and not self._corpus.charset.lacks(text)
        ]
        # A wrong reading that is trained on stays wrong, so hard images wait for a better model.
        count = math.ceil(max(self._used, _GROWTH * len(numbers)) + _GROWTH * len(numbers))
        return {str(number): text for _, number, text in sorted(sure, reverse=True)[:count]}

    def use(self, labels: dict[str, str]) -> None:
        self._corpus.add_labels({int(number): text for number, text in labels.items()})
        self._used = len(labels)

    def report(self, reader: PixelReader, quick: bool) -> dict[str, Any]:
        """How many images were used, and those that the finished model is least sure of."""
        numbers = sorted(self._order[:200] if quick else self._order)
        readings = list(reader.read_pixels(self._data.images[i] for i in numbers))
        least_sure = np.argsort([r.confidence for r in readings], kind="stable")[:_TO_LABEL]
        return {
            "images": len(self._order),
            "used": self._used,
            "least_sure": [
                {"path": self._data.names[numbers[row]], **readings[row]._asdict()}
                for row in least_sure
            ],
        }
