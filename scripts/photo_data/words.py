"""Lists of words for signs, which have shorter words and more names than prose has."""

from collections import Counter

from print_data.counts import write_counts
from print_data.words import by_frequency, mixed, people_and_places

LANGUAGES = "cs da de en es fi fr hu it nl pl pt ro sh sk sv tr"
_FLATTER = 0.8  # a further exponent of the frequencies
_NAMES = 0.12
_SHORT, _PER_LETTER = 6, 0.75  # each letter past so many makes a word rarer by this factor


def write_words(folder, root):
    folder.mkdir(parents=True)
    for language in LANGUAGES.split():
        words = Counter(
            {
                word: frequency**_FLATTER * _PER_LETTER ** max(0, len(word) - _SHORT)
                for word, frequency in by_frequency(language, root).items()
            }
        )
        counts = mixed(words, people_and_places(language), _NAMES)
        write_counts(folder / f"{language}.txt", counts)
