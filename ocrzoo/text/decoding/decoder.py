"""The one object that turns probabilities into text, with all options of decoding."""

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.limits import MAX_BEAM
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.beam import HALF, beam_search
from ocrzoo.text.decoding.best_path import greedy
from ocrzoo.text.decoding.constraint import Constraint
from ocrzoo.text.decoding.words import Words

_DEFAULT_BEAM = 8


class Decoder:
    """Decodes greedily, or with a beam search if any keyword argument is given.

    `PixelReader` explains the first three arguments, and `Recognizer.read` the others.

    Raises:
        SettingsError: An option is out of range, or allows nothing that the model can read.
    """

    def __init__(
        self,
        charset: Charset,
        ctc: bool,
        right_to_left: bool = False,
        *,
        length: int | str | None = None,
        allow: str | None = None,
        words: Words | None = None,
        beam: int | None = None,
        pattern: str | None = None,
    ) -> None:
        if beam is not None and not 1 <= beam <= MAX_BEAM:
            raise SettingsError(f"`beam` must be from 1 to {MAX_BEAM}, not {beam}")
        self._charset, self._ctc, self._width = charset, ctc, beam or _DEFAULT_BEAM
        self.constraint = None
        if any(option is not None for option in (length, allow, words, beam, pattern)):
            self.constraint = Constraint(charset, right_to_left, length, allow, words, pattern)

    def __call__(self, probabilities: np.ndarray) -> list[tuple[str, float]]:
        """The text and its log-likelihood for each image of a batch (N, frames, classes + 1).

        The characters are in the order in which they stand in the image.
        """
        decode = self._charset.decode
        results = [(decode(label), score) for label, score in greedy(probabilities, self._ctc)]
        for row, (text, score) in enumerate(results):
            if self.constraint and not (score > HALF and self.constraint.accepts(text)):
                frames = probabilities[row]
                results[row] = beam_search(frames, self._ctc, self.constraint, self._width, text)
        return results
