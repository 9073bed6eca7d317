"""Random words, sentences, numbers, code and formulas for typeset pages."""

import functools
import json
import sysconfig
from itertools import accumulate
from pathlib import Path

from print_data.counts import read_counts

LANGUAGES = ["en"] * 12 + ["de", "de", "de", "fr", "fr", "es", "it", "pl", "cs", "ru"]
_SECTIONS = """Abstract Introduction Conclusion Conclusions References Summary Results Methods
    Discussion Appendix Acknowledgements Contents Background"""
_SYMBOLS = "x y z a b n k t f P L alpha beta lambda theta sigma mu phi Delta epsilon 1 2"


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


@functools.cache
def _word_list(path):
    counts = {word: n for word, n in read_counts(path).most_common(15_000) if word.isalpha()}
    return list(counts), list(accumulate(counts.values()))


@functools.cache
def _programs():
    python = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))[::3]
    others = sorted(Path("/usr/include/c++").rglob("*.tcc"))[:40]
    texts = (path.read_text(errors="ignore").expandtabs(4) for path in (*python, *others))
    return [lines for text in texts if len(lines := text.splitlines()) > 200]


class Prose:
    def __init__(self, rng, folder):
        self.rng, self.language = rng, rng.choice(LANGUAGES)
        self._words, self._weights = _word_list(folder / f"{self.language}.txt")

    def words(self, least, most=None):
        count = self.rng.randint(least, most or least)
        return " ".join(self.rng.choices(self._words, cum_weights=self._weights, k=count))

    def phrase(self, least, most):
        text = self.words(least, most)
        return text[0].upper() + text[1:]

    def name(self, least=2, most=3):
        return self.words(least, most).title()

    def title(self, most=7):
        rng = self.rng
        if rng.random() < 0.12:
            return rng.choice(_SECTIONS.split())
        text = self.phrase(1, rng.choice([2, 4, most, most, 2 * most]))
        if rng.random() < 0.1:
            text += rng.choice([": ", " - ", ", ", " & "]) + rng.choice([self.phrase(1, 4), "2019"])
        return text + rng.choices(["", "?", ":", "."], [88, 4, 5, 3])[0]

    def sentence(self):
        rng, text = self.rng, self.phrase(3, 12)
        for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
            insert = rng.choice([",", ",", ",", ";", ":", " \N{EN DASH}", f" {self.number()}"])
            other = f" ({self.words(1, 4)})", f" {self.name(1, 3)}", f" “{self.words(1, 4)}”"
            other += f" [{rng.randint(1, 40)}]", f" {rng.choice(['Figure', 'Table'])} 3", " 1987"
            text += rng.choice([insert, rng.choice(other)]) + " " + self.words(1, 8)
        return text + rng.choices(".?!", [94, 4, 2])[0]

    def sentences(self, least, most):
        return " ".join(self.sentence() for _ in range(self.rng.randint(least, most)))

    def number(self, form=None):
        rng = self.rng
        form = rng.randrange(9) if form is None else form
        value = 10 ** rng.uniform(0, [1, 2, 2, 4, 6, 4, 3, 1, 3][form])
        forms = "{:.0f}", "{:.1f}", "{:.1f}%", "{:,.2f}", "{:,.0f}", "$ {:,.2f}", "{:.2f} €"
        return (*forms, "0.{:.0f}7", "({:.0f})")[form].format(value)

    def date(self):
        day, month, year = (self.rng.randint(*ends) for ends in ((1, 28), (1, 12), (1930, 2025)))
        forms = f"{day:02}.{month:02}.{year}", f"{year}-{month:02}-{day:02}"
        return self.rng.choice(
            [*forms, f"{self.name(1, 1)} {day}, {year}", f"{month}/{day}/{year}"]
        )

    def code(self):
        return (
            f"{self.words(1)[:3].upper()}{self.rng.choice(['-', ''])}{self.rng.randint(9, 10**6)}"
        )

    def address(self):
        rng = self.rng
        rows = [self.name(), f"{self.name(1, 2)} {rng.randint(1, 200)}"]
        rows += [f"{rng.randint(1000, 99999)} {self.name(1, 1)}", self.name(1, 1), self.contact()]
        return [self.name(1, 4)] * rng.randrange(2) + rows[: rng.randint(2, 5)]

    def contact(self):
        first, second, digits = self.words(1), self.words(1), self.rng.randrange(10**6, 10**9)
        forms = f"www.{first}.com", f"{first}@{second}.org", f"Tel. +49 {digits}"
        return self.rng.choice([*forms, f"IBAN DE{digits} 0000", f"https://{first}.org/{digits}"])

    def value(self):
        makers = self.number, self.date, self.code, self.name, lambda: self.phrase(1, 5)
        return self.rng.choice(makers)()

    def identifier(self):
        words = self.words(1, 2).split()
        return self.rng.choice(["_".join(words).upper(), "--" + "-".join(words), words[0] + "()"])

    def terminal(self, count, width):
        """Commands, and the help that they print."""
        rows = []
        for _ in range(count):
            rows.append(f"{self.rng.choice(['$ ', '', '  '])}{self.words(1)} {self.identifier()}")
            rows += [f"      {self.words(3, 9)}" for _ in range(self.rng.choice([0, 0, 1, 3]))]
        return "\n".join(row[:width] for row in rows)

    def program(self, count, width):
        lines = self.rng.choice(_programs())
        for _ in range(9):
            start = self.rng.randrange(60, len(lines) - count)
            text = "".join(chosen := lines[start : start + count])
            if sum(map(text.count, "=(){}_;")) > count:
                break
        margin = min((len(one) - len(one.lstrip()) for one in chosen if one.strip()), default=0)
        return "\n".join(one[margin:][:width].rstrip() for one in chosen).strip("\n") or "x = 1"

    def formula(self, depth=2):
        rng, symbol = self.rng, self.rng.choice(_SYMBOLS.split())
        if not depth:
            return symbol + rng.choice(["", "", "_i", "^2", "_(i j)", "(x)", "(t)"])
        forms = "{} + {}", "{} - {}", "{} {}", "({})/({})", "sum_(i=1)^n {} {}", "sqrt({} + {})"
        forms += "integral_0^1 {} dif {}", "log({} {})", "({} dot {})", "max_k {} <= {}"
        return rng.choice(forms).format(self.formula(depth - 1), self.formula(rng.randrange(depth)))
