"""CTC prefix beam search for the likeliest text that a constraint accepts.

A text's mass is the logarithm of the summed probability of the paths that spell it so far.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ocrzoo.text.decoding.best_path import log_likelihoods
from ocrzoo.text.decoding.constraint import Constraint, State

_FEW_WORDS = 200  # a list this short is scored word by word if the beam finds nothing likely
_LEAST_PROBABILITY = 1e-30  # so that a constraint can force what the network rules out
_LOG_ZERO = -math.inf
HALF = math.log(0.5)  # a text above this is likelier than all others together


def beam_search(
    probabilities: np.ndarray, ctc: bool, constraint: Constraint, width: int, first: str = ""
) -> tuple[str, float]:
    """The likeliest accepted text that was found, and its log-likelihood.

    `first` is a candidate that is tried in any case. If no accepted text fits into the frames,
    the result is the empty text and minus infinity.
    """
    logs = np.log(np.maximum(probabilities.astype(np.float64), _LEAST_PROBABILITY))

    def best(candidates: Iterable[str]) -> tuple[str, float]:
        texts = list(filter(constraint.accepts, candidates))
        if not texts:
            return "", _LOG_ZERO
        scores = log_likelihoods(logs, constraint.charset.encode(texts), ctc)
        return texts[scores.argmax()] if scores.max() > _LOG_ZERO else "", float(scores.max())

    result = best([first, *_survivors(logs, ctc, constraint, width)])
    if constraint.word_list and len(constraint.word_list.words) <= _FEW_WORDS and result[1] <= HALF:
        return max(result, best(constraint.word_list.words), key=lambda pair: pair[1])
    return result


def _log_add(a: float, b: float) -> float:
    """The logarithm of a sum, from those of its terms."""
    if a < b:
        a, b = b, a
    return a + math.log1p(math.exp(b - a)) if b > a - 37 else a


def _survivors(logs: np.ndarray, ctc: bool, constraint: Constraint, width: int) -> list[str]:
    """The texts that are in the beam after the last frame."""
    chars, classes = constraint.charset.chars, constraint.charset.classes
    longest = constraint.lengths[1] if constraint.lengths else len(logs)
    beam = {"": [0.0, _LOG_ZERO]}  # the mass of paths that end on a blank, and on a character
    positions = {"": constraint.start}
    for frames_left, frame in zip(range(len(logs))[::-1], logs, strict=True):
        grown: dict[str, list[float]] = defaultdict(lambda: [_LOG_ZERO, _LOG_ZERO])
        emitted, likeliest = frame.tolist(), {}
        for text, (on_blank, on_char) in beam.items():
            on_any, mass = _log_add(on_blank, on_char), grown[text]
            mass[0] = on_any + emitted[-1]
            if ctc and text:
                mass[1] = _log_add(mass[1], on_char + emitted[classes[text[-1]]])
            if len(text) == longest:
                continue
            position = positions[text]
            if position not in likeliest:
                likeliest[position] = _likeliest_followers(constraint.state(position), frame, width)
            for number in likeliest[position]:
                before = on_blank if ctc and text[-1:] == chars[number] else on_any
                if before > _LOG_ZERO:
                    longer = text + chars[number]
                    mass = grown[longer]
                    mass[1] = _log_add(mass[1], before + emitted[number])
                    if longer not in positions:
                        positions[longer] = constraint.after(position, chars[number])
        chars_to_end = {text: constraint.state(positions[text]).chars_to_end for text in grown}
        masses = {
            text: _log_add(*mass)
            for text, mass in grown.items()
            if chars_to_end[text] <= min(frames_left, longest - len(text))
        }
        kept = _kept(masses, chars_to_end, bool(constraint.lengths), width)
        beam = {text: grown[text] for text in kept}
        positions = {text: positions[text] for text in kept}
    return list(beam)


def _likeliest_followers(state: State, frame: np.ndarray, width: int) -> list[int]:
    options = state.followers
    if len(options) > width:
        options = options[np.argpartition(-frame[options], width)[:width]]
    likeliest: list[int] = options.tolist()
    needed = state.next_towards_end
    return likeliest if needed is None or needed in likeliest else [*likeliest, needed]


def _kept(
    masses: dict[str, float], chars_to_end: dict[str, int], by_length: bool, width: int
) -> list[str]:
    """The texts that stay in the beam.

    If the length is constrained, each length has its own beam, or short texts would crowd out long
    ones. The best texts at each distance from the end of a word or of the pattern stay too, so that
    one can finish.
    """
    beams: dict[tuple[int, int | None], list[str]] = defaultdict(list)
    for text in masses:
        for distance in (None, chars_to_end[text]):
            beams[len(text) * by_length, distance].append(text)
    kept = (
        heapq.nlargest(width if distance is None else -(-width // 4), texts, masses.__getitem__)
        for (_, distance), texts in beams.items()
    )
    return list(dict.fromkeys(text for texts in kept for text in texts))
