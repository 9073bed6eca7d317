"""Self-training (pseudo-labelling): confident readings of unlabelled images serve as labels."""

import math
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from ocrzoo.seeds import Stream, rng_for
from ocrzoo.store.folder import Weights
from ocrzoo.text.reader import PixelReader
from ocrzoo.text.training.corpora.files import FileCorpus

_ROUNDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)  # as fractions of the budget
_ROUND_STEPS = 120
_LEAST_LIKELIHOOD = 0.9  # of a reading that is taken as a label
_LEAST_FOR_A_HARD_ONE = 0.5
_FAIR = 0.8  # of its share of the true labels: a character is in at least so many readings
_GROWTH = 0.09  # each round takes this share of the images more, and the first twice as much
_TO_LABEL = 50  # this many images are listed as the ones to label next


class SelfTraining:
    """The `training.task.LabelMaker` of a text model. Its labels are keyed by an image's number."""

    def __init__(
        self, corpus: FileCorpus, seed: int, reader_of: Callable[[Weights], PixelReader]
    ) -> None:
        self._data, self._corpus, self._reader_of, self._used = corpus.data, corpus, reader_of, 0
        self._order = rng_for(seed, Stream.SPLIT, 1).permutation(corpus.data.unlabelled).tolist()
        labels = [corpus.data.labels[number] for number in corpus.data.split.train]
        counts = Counter(char for label in labels for char in set(label))
        self._shares = {char: counts[char] / len(labels) for char in sorted(counts)}

    def rounds_due(self, step: int, spent: float) -> int:
        """A long run would learn its few labels by heart before the first round, and between the
        next ones. So there the rounds first go by steps, and then by the budget again."""
        by_budget = sum(start <= spent for start in _ROUNDS)
        by_steps = min(step // _ROUND_STEPS, len(_ROUNDS))
        due = by_budget + by_steps if by_steps == len(_ROUNDS) else max(by_budget, by_steps)
        return due if spent < 1 else 0

    def choose(self, weights: Weights, trained: int) -> dict[str, str]:
        """A round reads fewer images than have been trained on, so a short run stays short."""
        numbers, (shortest, longest) = self._order[: trained // 2], self._corpus.lengths
        readings = self._reader_of(weights).read_pixels(self._data.images[i] for i in numbers)
        possible = [
            (likelihood, number, text)
            for number, (text, likelihood) in zip(numbers, readings, strict=True)
            if shortest <= len(text) <= longest and not self._corpus.charset.lacks(text)
        ]
        possible.sort(reverse=True)
        # A wrong reading that is trained on stays wrong, so hard images wait for a better model.
        growth = _GROWTH * len(numbers)
        surest = possible[: math.ceil(max(self._used, growth) + growth)]
        chosen = [one for one in surest if one[0] >= _LEAST_LIKELIHOOD]
        # But a hard character that had no readings among them would be unlearnt.
        for char, share in self._shares.items():
            having = [one for one in possible if char in one[2] and one[0] >= _LEAST_FOR_A_HARD_ONE]
            chosen += having[: int(_FAIR * share * len(surest))]
        return {str(number): text for _, number, text in chosen}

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
