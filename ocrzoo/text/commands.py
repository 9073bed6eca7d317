"""What the commands print for a text model."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ocrzoo.errors import DataError, counted, failures_of
from ocrzoo.imaging.images import is_image_name
from ocrzoo.io.folders import Counts, some_of, walk
from ocrzoo.text.data.discovery import label_names
from ocrzoo.text.reader import PixelReader, PreparedImage

log = logging.getLogger(__name__)

_HINTS_SHOWN = 10


def predict(
    reader: PixelReader, inputs: Sequence[str], on_error: Callable[[object], None], **decoding: Any
) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
    """Read images and folders of images. One that cannot be read goes to `on_error`."""
    waiting: deque[str] = deque()
    unusual, counts = 0, Counts(on_error)

    def prepared() -> Iterator[PreparedImage]:
        for name in inputs:
            for path in _images_in(name, counts) if os.path.isdir(name) else [name]:
                try:
                    with failures_of(path):
                        pixels = reader.prepared_image(path)
                except DataError as error:
                    counts.fail(error)
                else:
                    waiting.append(path)
                    yield pixels

    for (text, confidence), hint in reader.read_with_hints(prepared(), reader.decoder(**decoding)):
        path = waiting.popleft()
        counts.read += 1
        record = {"path": path, "text": text, "confidence": round(confidence, 6)}
        yield {**record, "hint": hint} if hint else record, (path, text, f"{confidence:.4f}")
        unusual += bool(hint)
        if hint and unusual <= _HINTS_SHOWN:
            log.warning("%s: %s", path, hint)
    if unusual > _HINTS_SHOWN:
        more = f"{unusual - _HINTS_SHOWN:,} more images are unlike the model's training data"
        log.warning("%s; `json` gives a hint for each", more)
    counts.report("image")


def _images_in(folder: str, counts: Counts) -> list[str]:
    hidden = partial(counts.skip, reason="it is hidden, or belongs to the system")
    files, images, labels = walk(Path(folder), counts.fail, hidden), [], []
    label_files = {key for name in filter(is_image_name, files) for key in label_names(name)}
    for name in files:
        if name in label_files:
            labels.append(name)
        elif not is_image_name(name):
            counts.skip(name, "it does not have the ending of an image that can be read")
        elif os.path.exists(name) and not os.path.isfile(name):
            counts.skip(name, "it is a pipe or a device")
        else:
            images.append(name)
    if labels:  # there may be one for each image
        counts.skipped += len(labels)
        log.info("Skipped %s: %s", counted(len(labels), "label file"), some_of(labels, 3))
    if not images:
        counts.fail(f"{folder} holds no images")
    return images


def summary(metrics: dict[str, Any], details: bool) -> list[str]:
    """Accuracy and CER, and with `details` all other metrics."""
    low, high = metrics["accuracy_interval"]
    lines = [
        f"  accuracy    {metrics['accuracy']:.2%}  (95% interval {low:.2%} to {high:.2%})",
        f"  CER         {metrics['cer']:.2%}",
    ]
    if unlabelled := metrics.get("unlabelled"):
        lines += [
            "  unlabelled  {used:,} of {images:,} images were trained on".format_map(unlabelled),
            "  Label these next; the model is least sure of them, and report.json lists more:",
        ]
        row = "    {path}  {text!r}  {confidence:.0%}"
        lines += map(row.format_map, unlabelled["least_sure"][:5])
    if not details:
        return lines
    lengths = map(_length_group, metrics["by_length"])
    confusions = map("{label!r} as {read!r} ({count})".format_map, metrics["confusions"][:6])
    sentence = "{rejected:.0%} (below {threshold:.3f}) leaves {accuracy:.1%}"
    rejections = map(sentence.format_map, metrics["rejection"][1::2][:3])
    return [
        *lines,
        f"  WER         {metrics['wer']:.2%}",
        f"  ECE         {metrics['ece']:.3f}",
        f"  by length   {', '.join(lengths)}",
        f"  confusions  {', '.join(confusions) or 'none'}",
        f"  rejecting   {', '.join(rejections) or 'changes nothing'}",
        f"  speed       {metrics['samples_per_second']:,.0f} images/s, once they are opened",
    ]


def _length_group(group: dict[str, float]) -> str:
    low, high = group["shortest"], group["longest"]
    return f"{low if low == high else f'{low}-{high}'}: {group['accuracy']:.1%}"
