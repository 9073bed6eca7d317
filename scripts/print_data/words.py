"""A list of words with their frequencies for each language, from wordfreq, Faker and Babel."""

import re
from collections import Counter
from pathlib import Path

import babel
import faker
import wordfreq
from print_data.counts import write_counts

EUROPEAN = "bg ca cs da de el en es fi fr hu is it lt lv mk nb nl pl pt ro ru sh sk sl sv tr uk vi"
BY_FREQUENCY = f"{EUROPEAN} ar bn fa he hi ja ko ta zh".split()
# wordfreq lacks these. Their words are the names of countries, languages and currencies.
BY_NAMES = ("be", "cy", "et", "eu", "fo", "ga", "gl", "lb", "mt", "sq", "am", "hy", "ka", "th")
_WORDS = 40_000
_FLATTER = 0.8  # the exponent of the frequencies: rare words have the rare letters
_NAMES = 0.05  # the share of the names of people and places
_COMMAS = str.maketrans("şţŞŢ", "șțȘȚ")  # Romanian is often typed with the Turkish cedilla
_SERBIAN = dict(zip("abvgdđežzijklmnoprstćufhcčš", "абвгдђежзијклмнопрстћуфхцчш", strict=True))
_SERBIAN |= {"lj": "љ", "nj": "њ", "dž": "џ"}


def by_frequency(language, root=Path("/")):
    frequencies = wordfreq.get_frequency_dict(language)
    words = [
        word for word in wordfreq.top_n_list(language, _WORDS) if not re.search(r"[\d.]", word)
    ]
    # wordfreq folds the case, which also loses the final sigma and the sharp s.
    spellings = {word: re.sub("\u03c3$", "ς", word) for word in words}
    if language == "de":
        listed = (root / "usr/share/dict/ngerman").read_text(encoding="utf-8").split()
        spellings |= {word.casefold(): word for word in sorted(listed)}
    return Counter({spellings[word]: frequencies[word] ** _FLATTER for word in words})


def _by_names(language):
    locale = babel.Locale(language)
    names = [*locale.territories.values(), *locale.languages.values(), *locale.currencies.values()]
    names += [*locale.months["format"]["wide"].values(), *locale.days["format"]["wide"].values()]
    words = re.split(r"[\s,()\[\]\d]+", " ".join(names))
    return Counter({word: 1 for name in words for word in (name, name.lower()) if word})


def people_and_places(language):
    code = {"nb": "no", "sh": "hr", "en": "en_US"}.get(language, language)
    locales = [name for name in faker.config.AVAILABLE_LOCALES if name.startswith(code + "_")]
    if not locales and code not in faker.config.AVAILABLE_LOCALES:
        return Counter()
    source = faker.Faker(min(locales, default=code))
    source.seed_instance(0)
    kinds = source.name, source.city, source.street_name, source.company
    text = " ".join(kind() for _ in range(1000) for kind in kinds)
    return Counter(text.translate(_COMMAS if language == "ro" else {}).split())


def _in_cyrillic(word):
    return re.sub("lj|nj|dž|.", lambda letter: _SERBIAN.get(letter[0], "?"), word)


def write_words(folder, root):
    folder.mkdir(parents=True)
    lists = {language: by_frequency(language, root) for language in BY_FREQUENCY}
    lists |= {language: _by_names(language) for language in BY_NAMES}
    serbian = ((_in_cyrillic(word), weight) for word, weight in lists["sh"].items())
    lists["sr"] = Counter({word: weight for word, weight in serbian if "?" not in word})
    for language, words in lists.items():
        counts = mixed(words, people_and_places(language), _NAMES)
        write_counts(folder / f"{language}.txt", counts)


def mixed(words, names, share_of_names):
    counts = Counter()
    for part, share in ((words, 1 - share_of_names), (names, share_of_names)):
        total = part.total()
        counts.update({word: round(1e8 * share * part[word] / total) for word in part})
    return counts
