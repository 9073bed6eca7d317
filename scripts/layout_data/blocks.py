"""Blocks of a page in Typst's code. The colour of each text is the number of its block.

All colours look black or white, so the same PDF gives the picture and its exact labels.
"""

from layout_data.prose import Prose, quoted

SERIF = "Liberation Serif|Nimbus Roman|P052|C059|EB Garamond 12|Caladea|Charis SIL|Noto Serif"
SERIF += "|New Computer Modern|Libertinus Serif|DejaVu Serif"
SANS = "Liberation Sans|Carlito|Open Sans|Roboto|Lato|DejaVu Sans|Nimbus Sans|URW Gothic"
MONO = "Liberation Mono|Nimbus Mono PS|DejaVu Sans Mono|Courier Prime"
LEVELS = 32  # of each colour channel, that tell blocks apart


def block_of(red, green, blue):
    """The number of a colour's block; 0 if it has none."""
    values = [min(value, 255 - value) for value in (red, green, blue)]
    return values[0] + LEVELS * (values[1] + LEVELS * values[2]) if max(values) < LEVELS else 0


def call(name, *arguments, **named):
    options = [f"{key.rstrip('_').replace('_', '-')}: {value}" for key, value in named.items()]
    return f"{name}({', '.join([*options, *arguments])})"


def joined(parts):
    return "{" + "\n".join(parts) + "}"


def array(parts):
    return "(" + "".join(f"{part}, " for part in parts) + ")"


class Blocks:
    """The style of one document, and the kind of each block that was made in it."""

    def __init__(self, rng, words, is_typed=False):
        self.rng, self.prose, self.kinds = rng, Prose(rng, words), [None]
        self.font = self.any_font(MONO if is_typed else rng.choice([SERIF, SANS]))
        self.is_typed, self.is_light = is_typed, False
        self.display_font = rng.choice([self.font, self.font if is_typed else self.any_font(SANS)])
        self.leading = (
            rng.choice([0.5, 0.7, 1.1, 1.7]) if is_typed else rng.triangular(0.35, 1, 0.5)
        )
        self.leading = rng.uniform(1, 1.8) if rng.random() < 0.05 else self.leading
        self.indent = rng.choice([0, 0, 0, 1, 1.5, 3.5 * is_typed + 1])
        apart = not self.indent or rng.random() < 0.3
        self.spacing = self.leading + apart * rng.uniform(0.3, 1.3)
        self.columns = 40  # the width of the text, in ems
        self._numbering = rng.choice(["", "", "", "1", "1", "1.", "I"])
        self._redacts = rng.choices(["", "black", "white"], [93, 5, 2])[0]
        self._case = rng.choice([str, str, str.title])
        sizes = sorted((rng.choice([1, 1.1, rng.uniform(1, 1.9)]) for _ in "123"), reverse=True)
        self._headings = [self._heading_style(size) for size in sizes]
        self._caption_name = rng.choice(["{} {}:", "{} {}.", "{} {}", "{} {}-2.", "{} 3.{} -", ""])

    def chance(self, probability):
        return self.rng.random() < probability

    def em(self, low, high):
        return f"{self.rng.uniform(low, high):.2f}em"

    def any_font(self, names):
        return quoted(self.rng.choice(names.split("|")))

    def new(self, kind):
        """Begins a block, and gives the function that writes a text into it."""
        number = len(self.kinds)
        self.kinds.append(kind)
        values = [number // LEVELS**place % LEVELS for place in range(3)]
        fill = call("rgb", *(str(255 - value if self.is_light else value) for value in values))

        def write(text, is_code=False, **style):
            return call("text", text if is_code else quoted(text), fill=fill, **style)

        return write

    def lines(self, rows, kind="text", align="left", **style):
        """A block whose rows are broken by hand."""
        text = self.new(kind)("\n".join(rows), **style)
        return call("block", call("align", align, call("par", text, **_PLAIN)), width="100%")

    def paragraph(self, most=6):
        rng, prose = self.rng, self.prose
        text = prose.sentences(1, rng.choice([1, 3, most, most]))
        text = prose.phrase(2, 9) + rng.choice(":::.,") if self.chance(0.08) else text
        parts = [quoted(text)]
        if self.chance(0.08):  # a heading that runs into its text
            lead = quoted(prose.phrase(1, 5) + rng.choice([". ", ": "]))
            parts.insert(0, call(rng.choice(["strong", "strong", "emph"]), lead))
        elif self.chance(0.12) and not self.is_typed:
            other = call(rng.choice(["strong", "emph"]), quoted(prose.words(1, 16)))
            parts += ['" "', rng.choice([other, f"${prose.formula(1)}$"]), '" "']
            parts.append(quoted(prose.words(1, 12) + "."))
        while self._redacts and self.chance(0.7):
            bar = call("box", width=self.em(2, 9), height="0.7em", fill=self._redacts)
            parts += ['" "', bar, quoted(f" {prose.words(1, 9)}")]
        return call("par", self.new("text")(joined(parts), True))

    def with_footnote(self):
        rng, prose, write = self.rng, self.prose, self.new("text")
        note = rng.choice([prose.sentences(1, 2), prose.contact(), prose.phrase(2, 6) + ", p. 12."])
        note = prose.sentences(3, 6) if self.chance(0.12) else note
        mark = call("footnote", self.new("footnote")(note))
        parts = [quoted(prose.sentences(1, 2)), mark, quoted(" " + prose.sentences(1, 2))]
        return call("par", write(joined(parts), True))

    def quotation(self):
        style = {"size": self.em(0.85, 1.05), "style": self.rng.choice(['"italic"', '"normal"'])}
        text = call("par", self.new("text")(self.prose.sentences(1, 3), **style))
        return call("pad", text, x=self.em(1, 3), y=self.em(0, 0.6))

    def verse(self):
        rows = (self.prose.phrase(3, 7) + self.rng.choice(",,. ") for _ in range(9))
        return self.lines([*rows][: self.rng.randint(2, 9)], align=self.rng.choice(_ALIGNS))

    def _heading_style(self, size):
        rng, size = self.rng, 1 if self.is_typed else size
        looks = rng.choices(["bold", "plain", "italic", "capitals", "underlined"], [12, 2, 3, 2, 1])
        look = rng.choice(["capitals", "underlined"]) if self.is_typed else looks[0]
        look = "bold" if look == "plain" and size < 1.2 else look
        style = {"size": f"{size:.2f}em", "font": self.display_font}
        is_bold = look == "bold" or (not self.is_typed and self.chance(0.3))
        style |= {"weight": '"bold"'} if is_bold else {}
        style |= {"style": '"italic"'} if look == "italic" else {}
        style |= {"tracking": self.em(0.1, 0.4)} if look == "capitals" and self.chance(0.3) else {}
        above = self.spacing + rng.uniform(0.3 if look != "bold" else 0, 1.4)
        below = rng.choice([self.leading, self.spacing, rng.uniform(self.leading, above)])
        align = rng.choices(_ALIGNS[2:], [5, 1])[0]
        return look, style, align, above, below, self.chance(0.12), rng.choice([" ", " ", 1, 2])

    def heading(self, level=None):
        rng = self.rng
        level = rng.choice([0, 0, 1, 1, 2]) if level is None else level
        look, style, align, above, below, is_ruled, gap = self._headings[level]
        text = (str.upper if look == "capitals" else self._case)(self.prose.title())
        number = ".".join(str(rng.randint(1, 9)) for _ in range(level + 1)) + self._numbering[1:]
        if self._numbering == "I":
            number = rng.choice(
                [["II.", "IV.", "Chapter 3", "Article 12"], ["A.", "C."]][level > 0]
            )
        parts = [quoted(number), '" "' if gap == " " else f"h({gap}em)"] * bool(self._numbering)
        body = joined([*parts, quoted(text)])
        body = self.new("heading")(
            f"underline({body})" if look == "underlined" else body, True, **style
        )
        box = {"above": f"{above:.2f}em", "below": f"{below:.2f}em", "sticky": "true"}
        box |= {"stroke": "(bottom: 0.6pt)", "inset": "(bottom: 0.4em)"} if is_ruled else {}
        return call("block", call("align", align, call("par", body, **_PLAIN)), width="100%", **box)

    def chapter(self):
        """A label such as "Chapter 3", above the title."""
        rng, align = self.rng, self.rng.choice(_ALIGNS)
        name = rng.choice(["Chapter", "Article", "Part", "Appendix", "§", "Kapitel", "Item"])
        label = rng.choice([str, str.upper])(f"{name} {rng.choice([rng.randint(1, 40), 'IV'])}")
        style = rng.choice([{}, {"weight": '"bold"'}, {"style": '"italic"'}])
        size = 1 if self.is_typed else rng.choice([1, rng.uniform(1, 1.8)])
        first = self.lines([label], "heading", align, size=f"{size:.2f}em", **style)
        return joined([call("v", self.em(0, 2)), first, self.title(size, 1.4 * size, align)])

    def definitions(self):
        """Terms, each with an indented text beside it or below it."""
        rng, prose, parts = self.rng, self.prose, []
        style = rng.choice([{"font": self.any_font(MONO)}] * 2 + [{"style": '"italic"'}, {}])
        make = rng.choice(
            [prose.identifier, prose.identifier, prose.code, lambda: prose.name(1, 2)]
        )
        room = rng.uniform(2, min(7, 2 + self.columns / 6))
        for _ in range(rng.randint(2, 8)):
            write, term = self.new("list"), make()
            cells = write(term, **style), write(prose.sentences(1, rng.choice([1, 2, 4])))
            if 0.65 * len(term) > room:
                cells = call("grid.cell", cells[0], colspan=2), "[]", cells[1]
            look = {"columns": f"({room:.2f}em, 1fr)", "row_gutter": f"{self.leading:.2f}em"}
            parts.append(call("grid", *cells, **look))
        return joined(parts)

    def title(self, low=1.4, high=2.6, align=None):
        style = {"size": self.em(low, high), "font": self.display_font}
        style |= {"weight": '"bold"'} if self.chance(0.7) else {}
        text = self.rng.choice([str, str.title, str.upper])(self.prose.title(8))
        if self.is_typed:
            style, text = {}, text.upper()
        title = self.lines([text], "heading", align or self.rng.choice(_ALIGNS[2:]), **style)
        return joined([title, call("v", self.em(0, 1.5))])

    def items(self, is_bibliography=False):
        rng, prose, parts, depth = self.rng, self.prose, [], 0
        bullets = ["•", "•", "•", "-", "\N{EN DASH}", "◦", "▪", "o", "*"]
        numbers = ["{}.", "{}.", "{})", "({})", "{1})", "({1})", "{1}."]
        markers = ["[{}]" if is_bibliography else rng.choice(bullets + numbers) for _ in range(3)]
        first, step, room = rng.choice([0, 0, 1, 2]), rng.uniform(1, 3), rng.uniform(0.9, 2.2)
        spacing = rng.choice([self.leading, self.leading + 0.3, self.spacing, self.spacing])
        longest, nests = rng.choice([3, 6, 12, 0, 0]), self.chance(0.3) and not is_bibliography
        hangs, most = self.chance(0.85), rng.choice([2, 2, 5])
        for number in range(1, rng.randint(3, 14 if is_bibliography else 9)):
            write, text = (
                self.new("list"),
                prose.phrase(1, longest) if longest else prose.sentences(1, most),
            )
            if is_bibliography:
                text = f"{prose.name()}, {prose.name()}. {prose.sentence()} {prose.name()}, 2014."
            marker = markers[depth].format(number, chr(96 + number))
            body = joined(
                [f"strong({quoted(prose.name(1, 2) + ': ')})"] * self.chance(0.1) + [quoted(text)]
            )
            width = f"{room + 0.45 * (len(marker) - 1):.2f}em"
            mark = (
                write(marker)
                if marker != "▪"
                else "move(dy: 0.2em, square(size: 0.35em, fill: black))"
            )
            item = call("grid", mark, write(body, True), columns=f"({width}, 1fr)")
            item = (
                item if hangs else call("par", write(f"{marker} {text}"), first_line_indent="0em")
            )
            inset = f"(left: {first + depth * step:.2f}em)"
            above = self.spacing if number == 1 else spacing
            parts.append(call("block", item, inset=inset, above=f"{above:.2f}em", below="0em"))
            parts += [call("pad", self.paragraph(2), left=width, top="0.3em")] * self.chance(0.04)
            depth = rng.randint(0, min(2, depth + 1)) if nests else 0
        return call("block", joined(parts))

    def contents(self):
        rng, fill = self.rng, self.rng.choice(["repeat[.]", "repeat[ . ]", "[]"])
        rows = []
        for _ in range(rng.randint(4, 22)):
            title = rng.choice(["", "2 ", "3.1 "]) + self.prose.title(4)
            parts = [quoted(title), f"box(width: 1fr, {fill})", quoted(str(rng.randint(1, 300)))]
            style = {"weight": '"bold"'} if self.chance(0.15) else {}
            row = self.new("text")(joined(parts), True, **style)
            rows.append(call("block", row, spacing=f"{self.leading + 0.2:.2f}em"))
        return call("block", joined(rows))

    def fields(self):
        """The rows of a form: labels before rules or values, and boxes to tick."""
        rows = []
        for _ in range(self.rng.randint(1, 7)):
            is_choice, gap = self.chance(0.3), call("h", self.em(1.5, 7))
            parts = [quoted(self.prose.phrase(1, 3) + ":"), gap] * (is_choice and self.chance(0.6))
            for _ in range(self.rng.choice([1, 1, 2, 3])):
                label = self.rng.choice([str, str.upper])(self.prose.phrase(1, 3))
                value = quoted(" " + self.prose.value() * self.chance(0.6))
                blank = f"box(width: 1fr, stroke: (bottom: 0.5pt), outset: (bottom: 2pt), {value})"
                box = self.rng.choice(['"☐ "', '"☒ "'])
                parts += [box, quoted(label), gap] if is_choice else [quoted(label + ": "), blank]
            rows.append(
                call("block", self.new("text")(joined(parts), True), spacing=self.em(0.8, 1.6))
            )
        return joined(rows)

    def listing(self):
        rng = self.rng
        text = self.prose.program(rng.choice([2, 4, 6, 10, 20]), int(self.columns * 1.6))
        if self.chance(0.2):
            text = self.prose.terminal(rng.choice([1, 2, 5, 12]), int(self.columns * 1.6))
        if self.chance(0.15):
            text = "\n".join(f"{n:2}  {row}" for n, row in enumerate(text.splitlines(), 1))
        text = text.replace(" ", "\N{NO-BREAK SPACE}")
        style = {"font": self.any_font(MONO), "size": self.em(0.75, 1)}
        body = call("par", self.new("code")(text, **style), leading=self.em(0.4, 0.7), **_PLAIN)
        look = rng.choice([{}, {}, {"fill": "luma(235)"}, {"stroke": "0.5pt"}])
        inset = f"(x: {self.em(0, 2)}, y: {self.em(0.1, 0.7)})"
        return call("block", body, width="100%", inset=inset, **look)

    def equation(self):
        rng, prose = self.rng, self.prose
        depths = [rng.randint(1, 2 + (self.columns > 30)) for _ in range(rng.choice([1, 1, 1, 2]))]
        rows = " \\ ".join(
            f"{prose.formula(rng.randrange(2))} &= {prose.formula(d)}" for d in depths
        )
        numbering = rng.choice(['"(1)"', '"(1)"', "none"])
        body = call("math.equation", f"${rows}$.body", block="true", numbering=numbering)
        return self.new("formula")(body, True)

    def caption(self, names):
        rng, prose = self.rng, self.prose
        name = self._caption_name.format(rng.choice(names.split()), rng.randint(1, 12))
        text = rng.choice([prose.phrase(2, 10), prose.sentences(1, 3)])
        parts = [call(rng.choice(["strong", "text"]), quoted(name + " "))] * bool(name) + [
            quoted(text)
        ]
        style = {"size": self.em(0.8, 1.0 if name else 0.9)}
        style |= rng.choice([{}, {}, {"style": '"italic"'}, {"weight": '"bold"'}])
        body = call(
            "par", self.new("caption")(joined(parts), True, **style), first_line_indent="0em"
        )
        box = {"width": "100%", "spacing": self.em(0.6, 1.2)}
        return call("block", call("align", rng.choice(_ALIGNS[2:]), body), **box)


_PLAIN = {"justify": "false", "first_line_indent": "0em"}
_ALIGNS = "left", "right", "left", "center"
