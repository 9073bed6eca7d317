"""What the commands print for a text model."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ocrzoo.errors import DataError
from ocrzoo.text.files.listing import walk
from ocrzoo.text.images import is_image_name
from ocrzoo.text.reader import PixelReader

log = logging.getLogger(__name__)

_HINTS_SHOWN = 10


def predict(
    reader: PixelReader, inputs: Sequence[str], on_error: Callable[[object], None], **decoding: Any
) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
    """Read images and folders of images. One that cannot be read goes to `on_error`."""
    waiting: deque[str] = deque()
    hints = 0

    def prepared() -> Iterator[Any]:
        for name in inputs:
            paths = [name]
            if os.path.isdir(name):
                paths = list(filter(is_image_name, walk(Path(name), on_error)))
            if not paths:
                on_error(f"{name} holds no images")
            for path in paths:
                try:
                    pixels = reader.prepare(path)
                except DataError as error:
                    on_error(error)
                else:
                    waiting.append(path)
                    yield pixels

    for (text, confidence), hint in reader.read_with_hints(prepared(), reader.search(**decoding)):
        path = waiting.popleft()
        found = {"path": path, "text": text, "confidence": round(confidence, 6)}
        yield {**found, "hint": hint} if hint else found, (path, text, f"{confidence:.4f}")
        if hint and (hints := hints + 1) <= _HINTS_SHOWN:
            log.warning("%s: %s", path, hint)
    if hints > _HINTS_SHOWN:
        more = f"{hints - _HINTS_SHOWN:,} more images are unlike the model's training data"
        log.warning("%s; --json gives a hint for each", more)


def summary(metrics: dict[str, Any], details: bool) -> list[str]:
    """Accuracy and CER, and with `details` all other metrics."""
    low, high = metrics["accuracy_interval"]
    lines = [
        f"  accuracy    {metrics['accuracy']:.2%}  (95% interval {low:.2%} to {high:.2%})",
        f"  CER         {metrics['cer']:.2%}",
    ]
    if spare := metrics.get("unlabelled"):
        lines += [
            f"  unlabelled  {spare['used']:,} of {spare['images']:,} images were trained on",
            "  Label these next; the model is least sure of them, and report.json lists more:",
            *(
                "    {path}  {text!r}  {confidence:.0%}".format(**one)
                for one in spare["least_sure"][:5]
            ),
        ]
    if not details:
        return lines
    groups = metrics["by_length"]
    lengths = [f"{_span(one['shortest'], one['longest'])}: {one['accuracy']:.1%}" for one in groups]
    confusions = ["{label!r} as {read!r} ({count})".format(**one) for one in metrics["confusions"]]
    sentence = "{rejected:.0%} (below {threshold:.3f}) leaves {accuracy:.1%}"
    rejections = [sentence.format(**point) for point in metrics["rejection"][1::2][:3]]
    return [
        *lines,
        f"  WER         {metrics['wer']:.2%}",
        f"  ECE         {metrics['ece']:.3f}",
        f"  by length   {', '.join(lengths)}",
        f"  confusions  {', '.join(confusions[:6]) or 'none'}",
        f"  rejecting   {', '.join(rejections) or 'changes nothing'}",
        f"  speed       {metrics['samples_per_second']:,.0f} images/s, once they are opened",
    ]


def _span(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}-{high}"
