"""Finding wrong labels: a network learns those last, since it can only learn them by heart."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from ocrzoo.formats.templates import data_url, render
from ocrzoo.imaging.images import open_image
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
        """Validation images are never learnt, so the hard ones would crowd out all others."""
        data, numbers = self._data, self._data.split.train.tolist()
        readings = self._reader_of(weights).read_pixels(data.images[at] for at in numbers)
        pairs = zip(numbers, readings, strict=True)
        wrong = [
            (data.names[at], data.labels[at], one)
            for at, one in pairs
            if one.text != data.labels[at]
        ]
        if len(wrong) > _MOST_MISREAD * len(numbers):
            return
        for name, label, (text, likelihood) in wrong:
            miss = misses.setdefault(name, {"label": label, "misread": 0, "likelihood": -1.0})
            miss["misread"] += 1
            if likelihood > miss["likelihood"]:
                miss.update(reading=text, likelihood=round(float(likelihood), 6))

    def suspects(self, misses: Misses) -> list[dict[str, Any]]:
        names = {*self._data.names}  # a resumed run may find its images under other names
        own = (one for one in misses.items() if one[0] in names)
        ranked = sorted(own, key=lambda one: (-one[1]["misread"], -one[1]["likelihood"]))
        return [{"path": name, **miss} for name, miss in ranked[:_LISTED]]

    def write_page(self, path: Path, suspects: list[dict[str, Any]]) -> None:
        numbers, shown = {name: at for at, name in enumerate(self._data.names)}, []
        for suspect in suspects:
            pixels = self._data.images[numbers[suspect["path"]]].transpose(1, 2, 0)
            shown.append((suspect, data_url(open_image(pixels), "png")))
        page = render("text/training/suspects.html", suspects=shown)
        path.write_bytes(page.encode(errors="replace"))  # file names need not be valid Unicode
