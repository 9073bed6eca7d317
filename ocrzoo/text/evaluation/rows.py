"""The evaluation as a CSV file, with a row for each image."""

import csv
import logging
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from ocrzoo.errors import counted
from ocrzoo.formats.formulas import as_plain_cell
from ocrzoo.text.evaluation.scoring import ScoredSamples

log = logging.getLogger(__name__)

_HEADER = "image", "label", "reading", "confidence", "edits"
ROWS_MARK = b"^" + ",".join(_HEADER).encode()


def write_rows(path: Path, results: ScoredSamples) -> None:
    changed = 0
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_HEADER)
        for name, label, (text, confidence) in zip(
            results.names, results.labels, results.readings, strict=True
        ):
            cells = list(map(as_plain_cell, (name, label, text)))
            changed += cells != [name, label, text]
            writer.writerow([*cells, round(confidence, 6), Levenshtein.distance(label, text)])
    if changed:
        log.warning(
            f"In {counted(changed, 'row')} of `out`, a text has an apostrophe before it, so that "
            "no spreadsheet takes it for a formula"
        )
