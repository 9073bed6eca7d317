"""--pattern means what the expression means to `re.fullmatch`."""

import functools
import itertools
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ocrzoo
from ocrzoo.errors import SettingsError
from ocrzoo.text.charset import Charset
from ocrzoo.text.decoding.decoder import Decoder
from ocrzoo.text.decoding.pattern import START, Pattern
from tests.helpers import draw_text, json_lines

CHARS = "aB1"
TEXTS = ["".join(text) for size in range(6) for text in itertools.product(CHARS, repeat=size)]
ATOMS = st.sampled_from(["a", "B", "1", ".", r"\d", r"\D", "[a1]", "[^a]", "(?i:b)", "x?", ""])
REPEATS = st.sampled_from(["*", "+", "?", "{2}", "{0,2}", "{1,}", "+?", "{0}"])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("{}{}".format, inner, inner),
        st.builds("({}|{})".format, inner, inner),
        st.builds("(?:{}){}".format, inner, REPEATS),
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(EXPRESSIONS, st.sampled_from(["{}", "^{}$"]))
def test_the_automaton_accepts_what_re_accepts(expression, anchors):
    pattern = Pattern(anchors.format(expression), CHARS)
    matches = [text for text in TEXTS if re.fullmatch(expression, text)]
    for text in TEXTS:
        state = functools.reduce(pattern.after, text, START)
        assert bool(state and not pattern.chars_to_end(state)) == (text in matches)
        if ends := [len(match) - len(text) for match in matches if match.startswith(text)]:
            assert pattern.chars_to_end(state) == min(ends)


@given(st.integers(0, 999))
def test_a_long_form_holds_even_on_noise_with_a_narrow_beam(seed):
    iban, charset = r"[A-Z]{2}\d{2}( \d{4}){4} \d{2}", Charset("0123456789 ABDEab")
    noise = np.random.default_rng(seed).dirichlet(np.full(len(charset) + 1, 0.1), (1, 70))
    assert re.fullmatch(iban, Decoder(charset, True, pattern=iban, beam=2)(noise)[0][0])


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (r"(a)\1", "back-reference, so it is not regular"),
        ("(?=a).", "lookahead"),
        (r"a\b", "word boundary"),
        ("a(", "not a regular expression"),
        ("a{2000}", "too large"),
        ("((a{999}){999}){999}", "too large"),
        ("(){99999999}", "too large"),
        ("(" * 5000 + ")" * 5000, "too large"),
        ("xyz", "matches no text"),
    ],
    ids=lambda value: value[:20],
)
def test_a_pattern_that_cannot_be_followed_is_refused_by_name(expression, cause):
    with pytest.raises(SettingsError, match=f"the pattern .*{cause}"):
        Pattern(expression, CHARS)


@pytest.mark.parametrize(("expression", "text"), [(r"\w+", "éa"), (".*a.{40}", "a" + "é" * 40)])
def test_accents_are_letters_and_a_pattern_may_have_countless_states(expression, text):
    pattern = Pattern(expression, "aé")
    assert pattern.chars_to_end(functools.reduce(pattern.after, text, START)) == 0


def test_predict_evaluate_and_read_follow_a_pattern(cli, tmp_path):
    draw_text("12:30").save(image := tmp_path / "a.png")
    (tmp_path / "a.gt.txt").write_text("12.30")
    reader, amount = ocrzoo.load("lstm_ctc_print"), r"\d+\.\d\d"
    free, forced = (reader.read([image], pattern=one)[0] for one in (None, amount))
    assert (free.text, forced.text) == ("12:30", "12.30")
    assert forced.confidence < 0.5 < free.confidence
    out = cli("predict", "lstm_ctc_print", image, "--pattern", amount, "--json")[1]
    assert json_lines(out)[0]["text"] == "12.30"
    assert reader.evaluate(tmp_path, pattern=amount)["accuracy"] == 1
