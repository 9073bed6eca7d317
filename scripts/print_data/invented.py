"""Invented words with each language's letter statistics, which a fine-tune rehearses."""

import random
from collections import Counter, defaultdict

from print_data.counts import read_counts, write_counts

# Matplotlib's fonts cannot draw these.
_LEFT_OUT = ["am", "bn", "fa", "hi", "ja", "ko", "ta", "th", "zh"]
_EMOJI = "\u2600"  # the first of them
_CONTEXT, _WORDS = 3, 700


def _invent(counts, rng):
    """Words from a Markov chain over letters. Each letter is in a few of them."""
    following = defaultdict(Counter)
    for word, count in counts.items():
        padded = " " * _CONTEXT + word + " "
        for at in range(len(word) + 1):
            following[padded[at : at + _CONTEXT]][padded[at + _CONTEXT]] += count

    def word():
        text = " " * _CONTEXT
        while not text.strip() or not text.endswith(" "):
            choices = following[text[-_CONTEXT:]]
            text += rng.choices(list(choices), list(choices.values()))[0]
        return text.strip()

    drawn = Counter(
        one for one in (word() for _ in range(30_000)) if len(one) < 16 and max(one) < _EMOJI
    )
    chosen = Counter(rng.choices(list(drawn), list(drawn.values()), k=_WORDS))
    for letter, count in sorted(Counter("".join(drawn)).items()):
        if count >= 10:
            chosen.update([one for one in drawn if letter in one][:3])
    return chosen


def write_invented(lists, folder):
    folder.mkdir(exist_ok=True)
    for path in sorted(lists.glob("*.txt")):
        if path.stem not in _LEFT_OUT:
            counts = +read_counts(path)  # without the words whose count is 0
            write_counts(folder / path.name, _invent(counts, random.Random(0)))
