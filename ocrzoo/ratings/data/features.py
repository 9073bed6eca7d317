"""Turning a column of a catalogue into sparse features: words, categories and ranges of numbers."""

import logging
import re
import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct
from scipy.sparse import csr_matrix, hstack

from ocrzoo.errors import DataError
from ocrzoo.formats.tables.numbers import is_number, plain_value
from ocrzoo.formats.tables.table import Numbers, Table, Texts, plain_name
from ocrzoo.formats.tables.times import is_date, read_dates

log = logging.getLogger(__name__)

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W_\u3040-\u9fff]+")
_CURRENCY = re.compile(r"^[$€£¥₹]\s*|\s*[$€£¥₹%]$")
_VECTOR = re.compile(r"\[\s*-?\d+\.\d[-\de]*[,\s]+-?\d")
_MISSING = {"", "nan", "na", "n/a", "null", "none", "?", "-"}
_RANGES = 8  # of a column of numbers, with about as many items in each
_JUDGED, _NEARLY_ALL = 1000, 0.9  # cells of a column; and the share that decides its kind


class Column(Struct):
    """How a column is taken. Numbers and dates count by their nearness to the `marks`."""

    name: str
    kind: Literal["text", "categories", "numbers", "dates"]
    marks: list[float] = []


class Features(NamedTuple):
    """`keys` are hashes of what the matrix's columns stand for, so no vocabulary is stored."""

    keys: np.ndarray
    matrix: csr_matrix

    @classmethod
    def side_by_side(cls, parts: Sequence["Features"]) -> "Features":
        matrix = hstack([part.matrix for part in parts], "csr", np.float32)
        return cls(np.concatenate([part.keys for part in parts]), matrix)

    def with_keys(self, keys: np.ndarray) -> csr_matrix:
        """The matrix, with columns for these sorted keys, which include its own."""
        matrix, places = self.matrix, keys.searchsorted(self.keys)
        shape = matrix.shape[0], len(keys)
        return csr_matrix((matrix.data, places[matrix.indices], matrix.indptr), shape)


def column_features(
    table: Table, at: int, cells: Texts, earlier: Column | None
) -> tuple[Column, Features]:
    """A row for each of the table's. A column that a model has seen `earlier` keeps its kind."""
    texts = ["" if text.strip().lower() in _MISSING else text.strip() for text in cells.spellings]
    if any(map(_VECTOR.match, texts[:_JUDGED])):
        raise DataError(
            f"{table.name}: {table.title(at)} holds vectors: give each of their numbers a column"
        )
    column = earlier or Column(table.title(at), _kind(texts, cells.codes))
    name = plain_name(column.name)
    if column.kind in ("text", "categories"):
        keys, matrix = _one_hot(name, map(_words, texts))
        return column, Features(keys, matrix[cells.codes])
    values = _values(table, at, Texts(texts, cells.codes), column.kind == "dates")
    if odd := [text for text, value in zip(texts, values, strict=True) if text and np.isnan(value)]:
        log.warning(f"{table.name}: in {column.name}, cells such as {odd[0]!r} count as empty")
    if not earlier:
        known = values[cells.codes][np.isfinite(values[cells.codes])]
        column.marks = np.unique(np.quantile(known, np.linspace(0, 1, _RANGES + 1))).tolist()
    # The number itself is a feature too, as it may be the code of a category.
    exact = _one_hot(name, ([f"={value:.10g}"] * int(np.isfinite(value)) for value in values))
    keys, matrix = Features.side_by_side([exact, _nearness(name, values, column.marks)])
    return column, Features(keys, matrix[cells.codes])


def _kind(texts: list[str], codes: np.ndarray) -> Literal["text", "categories", "numbers", "dates"]:
    filled = codes[np.array(list(map(bool, texts)))[codes]]
    judged = [texts[code] for code in filled[:: 1 + len(filled) // _JUDGED]]
    if sum(is_number(_plain_number(text)) for text in judged) > _NEARLY_ALL * len(judged):
        return "numbers"
    if sum(map(is_date, judged[:50])) > _NEARLY_ALL * len(judged[:50]):
        return "dates"
    return (
        "categories"
        if len({word for text in judged for word in _split(text)}) < len(judged) / 4
        else "text"
    )


def _plain_number(text: str) -> str:
    return plain_value(_CURRENCY.sub("", unicodedata.normalize("NFKC", text)))


def _values(table: Table, at: int, cells: Texts, are_dates: bool) -> np.ndarray:
    """One for each spelling."""
    if are_dates:
        return np.array(read_dates(table.name, cells.spellings))
    plain = Texts(list(map(_plain_number, cells.spellings)), cells.codes)
    values = np.full(len(cells.spellings), np.nan)
    values[cells.codes] = table.values(at, Numbers(np.full(len(cells.codes), np.nan), plain))
    return values


def _split(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def _words(text: str) -> Iterable[str]:
    """Each of its words, and all of them together, which tells a combination of categories."""
    words = _split(text)
    return dict.fromkeys([*words, " ".join(words)] if words else [])


def _one_hot(column: str, rows: Iterable[Iterable[str]]) -> Features:
    places: dict[str, int] = {}
    indices, starts = array("i"), array("q", [0])
    for names in rows:
        indices.extend([places.setdefault(name, len(places)) for name in names])
        starts.append(len(indices))
    entries = np.ones(len(indices), np.float32), np.array(indices), np.array(starts)
    return Features(_keys(column, places), csr_matrix(entries, (len(starts) - 1, len(places))))


def _nearness(column: str, values: np.ndarray, marks: list[float]) -> Features:
    """A number is shared between the two marks around it, so that close numbers are alike."""
    places = np.arange(len(marks))
    shares = 1 - np.abs(np.interp(values, marks, places)[:, None] - places)
    matrix = csr_matrix(np.where(np.isfinite(values)[:, None], shares.clip(0), 0).astype("f4"))
    return Features(_keys(column, (f"~{place}" for place in places)), matrix)


def _keys(column: str, names: Iterable[str]) -> np.ndarray:
    texts = (f"{column}:{name}".encode(errors="replace") for name in names)
    return np.frombuffer(b"".join(blake2b(one, digest_size=8).digest() for one in texts), "<u8")
