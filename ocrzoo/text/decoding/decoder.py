"""The one object that turns probabilities into text, with all options of decoding."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_BEAM
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.beam import HALF, beam_search
from ocrzoo.text.decoding.constraint import Constraint
from ocrzoo.text.decoding.paths import greedy
from ocrzoo.text.decoding.words import read_words

_DEFAULT_BEAM = 8


class Decoder:
    """Decodes greedily, or with a beam search if any of the last five arguments is given.

    Args:
        charset: The characters of the network's classes.
        ctc: Whether neighbouring frames of one class are one character.
        right_to_left: Whether `words` are in typing order, which differs from an image's order.
        length: The allowed number of characters, as in 4 or "4-6".
        allow: The characters that may occur.
        words: The words that may occur, or the `Path` of a file with one word a line.
        beam: The width of the search.
        pattern: A regular expression that the whole text matches.

    Raises:
        SettingsError: An option is out of range, or allows nothing that the model can read.
    """

    def __init__(
        self,
        charset: Charset,
        ctc: bool,
        right_to_left: bool = False,
        length: int | str | None = None,
        allow: str | None = None,
        words: Iterable[str] | os.PathLike[str] | None = None,
        beam: int | None = None,
        pattern: str | None = None,
    ) -> None:
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise SettingsError(f"--beam must be from 1 to {MAX_BEAM}, not {beam}")
        self._charset, self._ctc, self._width = charset, ctc, beam or _DEFAULT_BEAM
        self.constraint = None
        if any(option is not None for option in (length, allow, words, beam, pattern)):
            words = read_words(Path(words)) if isinstance(words, os.PathLike) else words
            self.constraint = Constraint(charset, length, allow, words, right_to_left, pattern)

    def __call__(self, probabilities: np.ndarray) -> list[tuple[str, float]]:
        """The text and its log-likelihood for each image of a batch (N, frames, classes + 1).

        The characters are in the order in which they stand in the image.
        """
        decode = self._charset.decode
        found = [(decode(label), score) for label, score in greedy(probabilities, self._ctc)]
        for row, (text, score) in enumerate(found):
            if self.constraint and not (score > HALF and self.constraint.accepts(text)):
                frames = probabilities[row]
                found[row] = beam_search(frames, self._ctc, self.constraint, self._width, text)
        return found
