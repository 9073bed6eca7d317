"""Beam search for the likeliest text that a constraint accepts. All masses are logarithms."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ocrzoo.text.decoding.constraint import Constraint, State
from ocrzoo.text.decoding.paths import log_likelihoods

_FEW_WORDS = 200  # a list this short is scored word by word if the beam finds nothing likely
_LEAST_PROBABILITY = 1e-30  # so that a constraint can force what the network rules out
_NEVER = -math.inf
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
        if not (texts := list(filter(constraint.accepts, candidates))):
            return "", _NEVER
        scores = log_likelihoods(logs, constraint.charset.encode(texts), ctc)
        return texts[scores.argmax()] if scores.max() > _NEVER else "", float(scores.max())

    found = best([first, *_survivors(logs, ctc, constraint, width)])
    if constraint.word_list and len(constraint.word_list.words) <= _FEW_WORDS and found[1] <= HALF:
        return max(found, best(constraint.word_list.words), key=lambda pair: pair[1])
    return found


def _add(a: float, b: float) -> float:
    """The logarithm of a sum, from those of its terms."""
    if a < b:
        a, b = b, a
    return a + math.log1p(math.exp(b - a)) if b > a - 37 else a


def _survivors(logs: np.ndarray, ctc: bool, constraint: Constraint, width: int) -> list[str]:
    """The texts that are in the beam after the last frame."""
    chars, classes = constraint.charset.chars, constraint.charset.classes
    longest = constraint.lengths[1] if constraint.lengths else len(logs)
    beam: dict[str, list[float]] = {"": [0.0, _NEVER]}  # mass ending on a blank, on a character
    positions = {"": constraint.start}
    for frames_left, frame in zip(range(len(logs))[::-1], logs, strict=True):
        grown: dict[str, list[float]] = defaultdict(lambda: [_NEVER, _NEVER])
        emitted, likeliest = frame.tolist(), {}
        for text, (on_blank, on_char) in beam.items():
            on_any, mass = _add(on_blank, on_char), grown[text]
            mass[0] = on_any + emitted[-1]
            if ctc and text:
                mass[1] = _add(mass[1], on_char + emitted[classes[text[-1]]])
            if len(text) == longest:
                continue
            if (own := positions[text]) not in likeliest:
                likeliest[own] = _likeliest_followers(constraint.state(own), frame, width)
            for number in likeliest[own]:
                if (before := on_blank if ctc and text[-1:] == chars[number] else on_any) > _NEVER:
                    mass = grown[longer := text + chars[number]]
                    mass[1] = _add(mass[1], before + emitted[number])
                    if longer not in positions:
                        positions[longer] = constraint.after(own, chars[number])
        missing = {text: constraint.state(positions[text]).missing for text in grown}
        masses = {
            text: _add(*mass)
            for text, mass in grown.items()
            if missing[text] <= min(frames_left, longest - len(text))
        }
        kept = _kept(masses, missing, bool(constraint.lengths), width)
        beam = {text: grown[text] for text in kept}
        positions = {text: positions[text] for text in kept}
    return list(beam)


def _likeliest_followers(state: State, frame: np.ndarray, width: int) -> list[int]:
    options = state.followers
    if len(options) > width:
        options = options[np.argpartition(-frame[options], width)[:width]]
    found: list[int] = options.tolist()
    return found if state.shortest_way in (None, *found) else [*found, state.shortest_way or 0]


def _kept(
    masses: dict[str, float], missing: dict[str, int], by_length: bool, width: int
) -> list[str]:
    """The texts that stay in the beam.

    If the length is constrained, each length has its own beam, or short texts would crowd out long
    ones. The best texts at each distance from the end of a word or of the pattern stay too, so that
    one can finish.
    """
    beams: dict[tuple[int, int | None], list[str]] = defaultdict(list)
    for text in masses:
        for distance in (None, missing[text]):
            beams[len(text) * by_length, distance].append(text)
    kept = (
        heapq.nlargest(width if distance is None else -(-width // 4), texts, masses.__getitem__)
        for (_, distance), texts in beams.items()
    )
    return list(dict.fromkeys(text for texts in kept for text in texts))
