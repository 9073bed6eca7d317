"""The gathered lists of words: a word and its count on each line, the commonest first."""

from collections import Counter


def write_counts(path, counts):
    rows = (f"{word} {count}\n" for word, count in counts.most_common())
    path.write_text("".join(rows), encoding="utf-8")


def read_counts(path):
    rows = map(str.split, path.read_text(encoding="utf-8").splitlines())
    return Counter({word: int(count) for word, count in rows})
