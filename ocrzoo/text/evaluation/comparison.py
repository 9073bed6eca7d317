"""Trying two forms of one text model on the same images. They need no labels."""

from pathlib import Path
from typing import Any

import numpy as np

from ocrzoo.errors import DataError, ExportError
from ocrzoo.formats.transcriptions.transcription import is_transcription
from ocrzoo.imaging.images import is_image_name
from ocrzoo.store.ownership import users_files
from ocrzoo.text.data.discovery import find_labels
from ocrzoo.text.data.in_memory import is_path
from ocrzoo.text.data.listing import Listing, report_faults
from ocrzoo.text.evaluation.evaluate import generated_samples, held_out_images
from ocrzoo.text.evaluation.metrics import error_rate
from ocrzoo.text.reader import PixelReader, Reading

_MOST_IMAGES = 1000
_SURE = 0.5  # a less likely reading changes with any rounding


class TextComparison:
    """See `export.int8.Trial`. Without `data`, it takes the images that `evaluate` would."""

    unit, most_changed = "characters", 0.005

    def __init__(self, reader: PixelReader, data: Any) -> None:
        assert reader.folder
        if data is None and reader.folder.spec.origin.kind != "files":
            samples, self.title = generated_samples(reader.folder.spec, _MOST_IMAGES)
            self.images: list[Any] = [reader.prepared_image(sample.image) for sample in samples]
            return
        listing = held_out_images(reader, reader.folder) if data is None else _images_of(data)
        names = list(listing.labels)
        places = np.linspace(0, len(names) - 1, min(len(names), _MOST_IMAGES))
        chosen = listing.only(names[round(place)] for place in places)
        self.images, self.title = list(chosen.prepared(reader.preprocess)), f"{listing.path}"
        chosen.layout, chosen.unlabelled = "", listing.unlabelled
        chosen.faults += listing.faults + listing.skipped
        report_faults([chosen], skip_bad=True)

    def run(self, predictor: PixelReader, images: list[np.ndarray]) -> list[Reading]:
        return list(predictor.read_pixels(images))

    def changed(self, before: list[Reading], after: list[Reading]) -> float:
        sure = [n for n, reading in enumerate(before) if reading.confidence >= _SURE]
        if not sure:
            raise ExportError(
                f"the model is sure of no image of {self.title}, so they cannot verify int8: "
                "give images that it reads well with `data`"
            )
        return error_rate([before[n].text for n in sure], [after[n].text for n in sure])


def _images_of(data: Any) -> Listing:
    """A folder's images. Transcribed pages give their lines, and a list what it names."""
    if is_path(data) and Path(data).is_dir():
        files = users_files(Path(data))
        if not any(map(is_transcription, files)):
            if not (images := list(filter(is_image_name, files))):
                raise DataError(f"{data} holds no images")
            return Listing(Path(data), "", dict.fromkeys(images, ""))
    return find_labels(data)
