"""Finding wrong labels: a network learns those last, since it can only learn them by heart."""

from collections.abc import Callable
from typing import Any

from ocrzoo.store.folder import Weights
from ocrzoo.text.reader import PixelReader
from ocrzoo.text.training.corpora.dataset import Dataset
from ocrzoo.training.task import Misses

_LISTED = 50
_MOST_MISREAD = 0.5  # of the images; a network that misreads more says nothing of the labels


class LabelCheck:
    """A miss holds how often the image was misread, and the surest such reading."""

    def __init__(self, data: Dataset, reader_of: Callable[[Weights], PixelReader]) -> None:
        self._data, self._reader_of = data, reader_of

    def look(self, weights: Weights, misses: Misses) -> None:
        """The validation images are read too, since their labels may be just as wrong."""
        names, labels = self._data.names, self._data.labels
        images = (self._data.images[number] for number in range(len(labels)))
        readings = zip(names, labels, self._reader_of(weights).read_pixels(images), strict=False)
        wrong = [(name, label, read) for name, label, read in readings if read.text != label]
        if len(wrong) > _MOST_MISREAD * len(labels):
            return
        for name, label, (text, likelihood) in wrong:
            miss = misses.setdefault(name, {"label": label, "misread": 0, "likelihood": -1.0})
            miss["misread"] += 1
            if likelihood > miss["likelihood"]:
                miss.update(reading=text, likelihood=round(float(likelihood), 6))

    def suspects(self, misses: Misses) -> list[dict[str, Any]]:
        ranked = sorted(misses.items(), key=lambda one: (-one[1]["misread"], -one[1]["likelihood"]))
        return [{"path": name, **miss} for name, miss in ranked[:_LISTED]]
