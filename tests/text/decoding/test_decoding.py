import itertools
import random
import re
import string
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ocrzoo.errors import SettingsError
from ocrzoo.text.charset import Charset
from ocrzoo.text.confidence.calibration import Calibration
from ocrzoo.text.decoding.best_path import frames_needed, log_likelihoods
from ocrzoo.text.decoding.decoder import Decoder
from ocrzoo.text.evaluation import metrics

CHARSET = Charset("ab ")
WORDS = ["a", "ab", "bb", "b a"]
CONSTRAINTS = [
    ({}, lambda text: True),
    ({"length": 3}, lambda text: len(text) == 3),
    ({"length": "1-2", "allow": "b "}, lambda text: 1 <= len(text) <= 2 and "a" not in text),
    ({"words": [*WORDS, "xyz"]}, lambda text: text in PHRASES),
    ({"pattern": "a+ ?b"}, lambda text: re.fullmatch("a+ ?b", text)),
    (
        {"pattern": "(ab|b)*a?", "length": "2-4"},
        lambda t: re.fullmatch("(?=..)(ab|b)*a?", t) and not t[4:],
    ),
    ({"pattern": "b.*", "words": WORDS}, lambda text: text in PHRASES and text[0] == "b"),
]
PHRASES = {" ".join(p) for n in (1, 2, 3) for p in itertools.product(WORDS, repeat=n)}


def brute_force(probabilities, merge):
    chances = Counter()
    for path in itertools.product(range(4), repeat=len(probabilities)):
        classes = [number for number, _ in itertools.groupby(path)] if merge else path
        chances[CHARSET.decode(classes)] += probabilities[range(len(path)), path].prod()
    return chances


def frames(seed, count):
    return np.random.default_rng(seed).dirichlet(np.full(4, 0.7), count)


def decode(probabilities, ctc=True, charset=CHARSET, **options):
    return Decoder(charset, ctc, **options)(probabilities[None])[0]


def test_greedy_merges_runs_but_not_across_a_blank():
    probabilities, charset = np.eye(3)[[1, 1, 2, 1, 0, 2, 0]], Charset("01")
    assert decode(probabilities, True, charset) == ("1100", 0)
    assert decode(probabilities, False, charset) == ("11100", 0)
    assert decode(np.eye(3)[[2, 2]], True, charset) == ("", 0)
    assert frames_needed("1111") == 7


@given(st.integers(0, 999), st.booleans())
def test_greedy_scores_each_image_of_a_batch_with_runs_of_certain_blanks(seed, ctc):
    batch = frames(seed, 15).reshape(3, 5, 4)
    blank = np.random.default_rng(seed).random((4, 5)) < 0.4
    batch[blank[:3] | blank[3]] = 0, 0, 0, 1
    for probabilities, (text, score) in zip(batch, Decoder(CHARSET, ctc)(batch), strict=True):
        assert np.exp(score) == pytest.approx(brute_force(probabilities, ctc)[text])


@given(st.integers(0, 999), st.integers(1, 4), st.booleans())
def test_the_likelihood_sums_every_path(seed, count, ctc):
    chances = brute_force(probabilities := frames(seed, count), ctc)
    texts = [*chances, "ababa"]
    found = log_likelihoods(np.log(probabilities), CHARSET.encode(texts), ctc)
    assert np.exp(found) == pytest.approx([*chances.values(), 0])


@given(st.integers(0, 999), st.integers(1, 5), st.booleans())
def test_greedy_gives_each_image_of_a_batch_its_own_likelihood(seed, count, ctc):
    batch = np.array([frames(seed + row, count) for row in range(3)])
    for probabilities, (text, score) in zip(batch, Decoder(CHARSET, ctc)(batch), strict=True):
        assert np.exp(score) == pytest.approx(brute_force(probabilities, ctc)[text])


@pytest.mark.parametrize(("options", "allowed"), CONSTRAINTS)
@given(seed=st.integers(0, 999), count=st.integers(1, 5), ctc=st.booleans())
def test_a_wide_beam_finds_what_brute_force_finds(options, allowed, seed, count, ctc):
    chances = brute_force(probabilities := frames(seed, count), ctc)
    expected = max(filter(allowed, chances), key=chances.get, default=None)
    text, score = decode(probabilities, ctc, **options, beam=400)
    assert (text, np.exp(score)) == (expected or "", pytest.approx(chances[expected]))
    text, score = decode(probabilities, ctc, **options, beam=1)
    assert score == -np.inf or allowed(text)


@pytest.mark.parametrize("options", [{"length": 4}, {"words": ["abab"]}, {"pattern": "b{3}a"}])
def test_a_confident_network_cannot_break_a_constraint(options):
    assert len(decode(np.eye(4)[[3, 0, 3, 3, 1, 3, 3, 3]], **options)[0]) == 4


def test_a_long_forced_word_does_not_underflow():
    text, score = decode(np.eye(4)[[3] * 100], words=["ab" * 20])
    assert (text, -3000 < score < -2000) == ("ab" * 20, True)


@pytest.mark.parametrize(
    "options",
    [{"allow": "ax"}, {"words": ["x"]}, {"length": "4-2"}, {"words": ["a", "b" * 50_000]}],
)
def test_a_constraint_that_cannot_hold_is_refused(options):
    with pytest.raises(SettingsError):
        Decoder(CHARSET, True, **options)


def test_words_come_from_a_file_up_to_their_limit(tmp_path, monkeypatch):
    path = tmp_path / "words.txt"
    path.write_text(" ab \n\nbb\n")
    assert Decoder(CHARSET, True, words=path).constraint.word_list.words == ["ab", "bb"]
    monkeypatch.setattr("ocrzoo.text.decoding.words.MAX_WORDS", 2)
    with pytest.raises(SettingsError, match="more words than the limit of 2"):
        Decoder(CHARSET, True, words=path)


def test_calibration_corrects_an_overconfident_network():
    rng = np.random.default_rng(0)
    odds = rng.normal(1, 2, 20_000)
    right, claimed = (
        rng.random(len(odds)) < 1 / (1 + np.exp(-odds)),
        1 / (1 + np.exp(-2 * odds - 1)),
    )
    fitted = Calibration.fit(claimed[:2000], right[:2000])
    assert metrics.calibration_error(claimed[2000:], right[2000:]) > 0.1
    assert metrics.calibration_error(np.vectorize(fitted)(claimed[2000:]), right[2000:]) < 0.025
    flawless = Calibration.fit(np.full(50, 0.999), np.ones(50, bool))
    assert flawless(0.3) == pytest.approx(0.3, abs=0.05)


def test_scores_of_a_small_example():
    scores = metrics.score(
        ["ab c", "12", "", "7"], ["ab e", "12", "", "77"], [0.6, 0.95, 0.95, 0.2]
    )
    assert (scores["accuracy"], scores["cer"], scores["wer"]) == (0.5, 2 / 7, 2 / 4)
    assert scores["accuracy_interval"] == pytest.approx([0.15, 0.85], abs=0.001)
    assert scores["ece"] == pytest.approx((0.6 + 0.1 + 0.2) / 4)
    assert [(c["label"], c["read"]) for c in scores["confusions"]] == [("c", "e"), ("", "7")]
    assert [(g["shortest"], g["accuracy"]) for g in scores["by_length"]] == [
        (0, 1),
        (1, 0),
        (2, 1),
        (4, 0),
    ]
    assert scores["rejection"][-1] == {"threshold": 0.95, "rejected": 0.5, "accuracy": 1.0}


def spelt(text, charset):
    """Frames that say this text with certainty."""
    path = [number for char in text for number in (charset.classes[char], len(charset))]
    return np.eye(len(charset) + 1)[path] * 0.999 + 0.001 / (len(charset) + 1)


def test_a_line_that_ends_inside_a_word_keeps_its_other_words():
    charset, words = Charset(string.ascii_lowercase + " "), ["the", "old", "harbour", "harbours"]
    text, _ = decode(spelt("the old harb", charset), charset=charset, words=words)
    assert text.split()[:2] == ["the", "old"]


def test_the_work_of_a_search_barely_grows_with_the_list():
    charset, rng, looked_up = Charset(string.ascii_lowercase), random.Random(0), []
    for count in (2000, 200_000):
        words = ["".join(rng.choices(charset.chars, k=8)) for _ in range(count)]
        decoder = Decoder(charset, True, words=words)
        assert decoder(spelt("harbours", charset)[None])[0][0] in words
        looked_up.append(decoder.constraint.word_list.prefix.cache_info().misses)
    assert looked_up[1] < 3 * looked_up[0]
