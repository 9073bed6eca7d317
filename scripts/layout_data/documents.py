"""Whole documents in Typst's code: papers, manuals, books, magazines, slides, letters and more."""

from contextlib import contextmanager

from layout_data import figures, tables
from layout_data.blocks import Blocks, array, call, joined
from layout_data.prose import quoted

GENRES = {
    "paper": 15, "report": 17, "manual": 10, "book": 7, "typescript": 6, "magazine": 11,
    "newspaper": 3, "slides": 3, "letter": 7, "invoice": 14, "form": 5, "receipt": 4, "note": 22,
}  # fmt: skip
# How often running text has each element. The columns are those of `_flow`.
_MIXES = {
    "paper": (50, 5, 14, 3, 4, 5, 8, 1, 1, 0, 0, 0, 0, 2, 0.3, 0, 0),
    "report": (42, 5, 18, 10, 10, 5, 0.5, 0, 1, 0, 1, 0.5, 2, 0, 0.5, 2, 0),
    "manual": (36, 1, 22, 14, 7, 6, 0.5, 9, 0, 0, 1.5, 0, 4, 0, 6, 1, 0),
    "book": (70, 9, 5, 1, 0.3, 1, 0, 0, 3, 3, 0.3, 0, 0, 0, 0, 3, 0),
    "typescript": (70, 1, 7, 6, 2, 0, 0, 0, 3, 3, 0.3, 1, 0, 0, 0.5, 0.5, 0),
    "magazine": (70, 0, 9, 2, 0.7, 5, 0, 0, 1, 0.5, 0, 0, 3, 0, 0, 0, 0),
    "form": (14, 0, 16, 6, 14, 0, 0, 0, 0, 3, 0, 40, 5, 0, 0, 0, 14),
    "note": (45, 0, 14, 12, 12, 1, 1, 5, 0, 9, 0.5, 3, 0, 0, 1, 0, 5),
}


@contextmanager
def _narrowed(blocks, columns):
    before, blocks.columns = blocks.columns, columns
    yield
    blocks.columns = before


def _flow(blocks, genre, count):
    makers = [blocks.paragraph, blocks.with_footnote, blocks.heading, blocks.items]
    makers += [
        lambda: tables.table(blocks),
        lambda: figures.figure(blocks, 0.4 + 0.5 * (genre == "magazine")),
    ]
    makers += [blocks.equation, blocks.listing, blocks.quotation, blocks.verse, blocks.contents]
    makers += [blocks.fields, lambda: _panel(blocks), lambda: blocks.items(True)]
    makers += [blocks.definitions, blocks.chapter, lambda: tables.questions(blocks)]
    weights = [weight * blocks.rng.expovariate(1) ** 0.7 for weight in _MIXES[genre]]
    weights[0] = _MIXES[genre][0] * blocks.rng.uniform(0.3, 1.3)
    chosen = blocks.rng.choices(makers, weights, k=count)
    parts = []
    for make in chosen:
        parts.append(make())
        if make == blocks.heading and blocks.chance(0.8):
            parts += [blocks.heading(2)] * blocks.chance(0.15) + [blocks.paragraph()]
    return parts + [blocks.paragraph()] * (chosen[-1] == blocks.heading)


def _panel(blocks):
    blocks.is_light = blocks.chance(0.2)
    look = blocks.rng.choice([{"fill": "luma(228)"}, {"stroke": "0.7pt"}, {"stroke": "(y: 0.8pt)"}])
    look = {"fill": "luma(70)"} if blocks.is_light else look
    parts = [blocks.heading(2)] * blocks.chance(0.6) + [blocks.paragraph(3)]
    parts += [blocks.items()] * blocks.chance(0.3)
    blocks.is_light = False
    body = call("text", joined(parts), size=blocks.em(0.8, 1.05), font=blocks.display_font)
    return call("block", body, width="100%", inset=blocks.em(0.5, 1.1), breakable="false", **look)


def _side_by_side(blocks, *makers, widths=None, gutter=2.0):
    widths, cells = widths or [1] * len(makers), []
    for make, width in zip(makers, widths, strict=True):
        with _narrowed(blocks, (blocks.columns - gutter * (len(widths) - 1)) * width / sum(widths)):
            cells.append(make())
    columns = array(f"{width}fr" for width in widths)
    return call("grid", *cells, columns=columns, column_gutter=f"{gutter:.2f}em")


def _margin_text(blocks, kind, has_number):
    """A running head or foot, in up to three places."""
    rng, prose = blocks.rng, blocks.prose
    forms = ["{}"] * 9 + ["Page {}", "Page {} of 12", "Seite {}", "- {} -", "-{}-", "4-{}", "{}/9"]
    forms += ["\N{EM DASH} {} \N{EM DASH}", "[{}]", "({})", "( {} )", "( {} )", "{}."]
    number, after = map(quoted, rng.choice(forms).split("{}"))
    pattern = rng.choices(['"1"', '"i"'], [12, 1])[0]
    number = joined([number, f"context counter(page).display({pattern})", after])
    case = rng.choice([str, str, str.upper, str.title])
    texts = [case(prose.phrase(1, 4)), case(prose.phrase(3, 9)), prose.date(), prose.contact()]
    texts += [f"© {rng.randint(1990, 2024)} {prose.name()}", f"{prose.name()} 12 (2009) 33-47"]
    texts += [
        f"{rng.randint(1, 9)}.{rng.randint(1, 9)} {prose.title(3)}",
        f"{prose.name()}\n{prose.code()}",
        case(
            f"{rng.choice(['Chapter', 'Appendix', 'Part'])} {rng.randint(1, 9)}. {prose.title(4)}"
        ),
    ]
    parts = [
        quoted(one)
        for one in rng.choices(texts, [4, 4, 1, 1, 1, 1, 1, 1, 2], k=rng.randint(not has_number, 2))
    ]
    if has_number and parts and blocks.chance(0.35):
        gap = rng.choice(['" | "', "h(1.5em)", '" "'])
        parts[0] = joined([number, gap, parts[0]][:: rng.choice([1, -1])])
    elif has_number:
        parts.append(number)
    style = {"size": "1em" if blocks.is_typed else blocks.em(0.65, rng.choice([1, 1, 1.3]))}
    style |= rng.choice(
        [{}, {}, {}, {"style": '"italic"'}, {"weight": '"bold"'}, {"font": blocks.display_font}]
    )
    cells = [blocks.new(kind)(part, True, **style) for part in parts] + ["[]"] * (3 - len(parts))
    if len(parts) < 3 and blocks.chance(0.12):
        cells[-1] = figures.photograph(blocks, rng.uniform(2, 7), rng.uniform(1.2, 2.5))
    rng.shuffle(cells)
    side = "bottom" if kind == "header" else "top"
    look = {"stroke": f"({side}: 0.5pt)", "inset": f"({side}: 0.4em)"} if blocks.chance(0.3) else {}
    row = call(
        "grid",
        *cells,
        columns="(1fr, auto, 1fr)",
        align="(left, center, right)",
        column_gutter="1em",
    )
    rows = [row]
    if blocks.chance(0.2):  # a notice, or a second row
        notices = prose.sentences(1, 2 + (kind == "footer")), f"{prose.name(3, 6)}, {prose.date()}"
        align, size = rng.choice(["left", "center", "right"]), blocks.em(0.55, 0.95)
        rows.insert(rng.randrange(2), blocks.lines([rng.choice(notices)], kind, align, size=size))
    par = "set par(justify: false, leading: 0.5em, spacing: 0.6em)"
    return call("block", joined([par, *rows]), **look)


def _small_print(blocks):
    """The foot of a firm's letter."""
    style = {"size": blocks.em(0.6, 0.85)}
    makers = [lambda: blocks.lines(blocks.prose.address()[:4], "footer", **style)]
    return _side_by_side(blocks, *makers * blocks.rng.randint(1, 4))


def _sideways_note(blocks, margin):
    """The number of a form or an archive's stamp, which runs up a margin of so many points."""
    rng, prose = blocks.rng, blocks.prose
    text = f"{rng.choice([prose.code, prose.contact, prose.name])()} {prose.phrase(1, 6)}"
    note = blocks.new("text")(text, size=blocks.em(0.55, rng.choice([0.9, 0.9, 1.8])))
    side, sign = rng.choice([("left", 1), ("left", 1), ("right", -1)])
    shift = {"dx": f"{sign * margin * rng.uniform(0.2, 0.7):.0f}pt", "dy": blocks.em(-12, 12)}
    return call("place", f"{side} + horizon", f"rotate(-90deg, reflow: true, {note})", **shift)


def _letterhead(blocks):
    rng, prose = blocks.rng, blocks.prose

    def address():
        label = [blocks.lines([prose.name(1, 2) + ":"], weight='"bold"')] * blocks.chance(0.2)
        return joined(
            [*label, blocks.lines(prose.address(), align=rng.choice(["left"] * 4 + ["right"]))]
        )

    def logo():
        return figures.photograph(blocks, rng.uniform(3, 10), rng.uniform(2, 5))

    makers = [
        address,
        address,
        address,
        logo,
        blocks.title,
        lambda: tables.pairs(blocks),
        lambda: "[]",
    ]
    rows = (_side_by_side(blocks, *rng.sample(makers, 2)) for _ in range(rng.randint(1, 3)))
    return [part for row in rows for part in (row, call("v", blocks.em(0, 4)))]


def _letter(blocks):
    prose, align = blocks.prose, blocks.rng.choice(["left", "left", "right", "center"])
    parts = [
        *_letterhead(blocks),
        blocks.lines([f"{prose.name(1, 1)}, {prose.date()}"], align=align),
    ]
    parts += [blocks.heading(2)] * blocks.chance(0.4) + [blocks.lines([prose.name() + ","])]
    parts += [*_flow(blocks, "typescript", blocks.rng.randint(1, 6))]
    parts += [blocks.lines([prose.phrase(2, 3) + ","], align=align), "v(2em)"]
    return [*parts, blocks.lines([prose.name(), prose.name(1, 3)], align=align)]


def _invoice(blocks):
    parts = [*_letterhead(blocks), *[blocks.title(1, 2, "left")] * blocks.chance(0.7)]
    parts += [blocks.paragraph(1)] * blocks.chance(0.5) + [tables.pairs(blocks)] * blocks.chance(
        0.2
    )
    parts += [call("v", blocks.em(0, 2)), tables.purchases(blocks), call("v", blocks.em(0.7, 3))]
    if blocks.chance(0.6):
        parts.append(_side_by_side(blocks, lambda: "[]", lambda: tables.pairs(blocks, True)))
    return parts + [blocks.paragraph(1) for _ in range(blocks.rng.randint(0, 3))]


def _receipt(blocks):
    prose = blocks.prose
    parts = [blocks.title(1, 2, "center"), blocks.lines(prose.address(), align="center")]
    parts += [tables.purchases(blocks), tables.pairs(blocks, True)]
    parts += [blocks.lines(["-" * 24], align="center")] * blocks.chance(0.3)
    rows = [prose.phrase(1, 4) + " " + prose.value() for _ in range(blocks.rng.randint(1, 6))]
    return [*parts, blocks.lines(rows, align=blocks.rng.choice(["left", "center"]))]


def _slides(blocks):
    parts = []
    for _ in range(3):
        makers = [
            blocks.items,
            blocks.items,
            lambda: figures.figure(blocks),
            lambda: blocks.paragraph(1),
        ]
        body = _side_by_side(blocks, *blocks.rng.sample(makers, blocks.rng.randint(1, 2)))
        parts += [blocks.title(1.2, 2), body, "pagebreak(weak: true)"]
    return parts


def _article(blocks, count, length):
    """A headline over columns, perhaps with an introduction and a quotation."""
    rng, prose = blocks.rng, blocks.prose
    parts = [blocks.title(1.3, 1.5 + 1.1 * count)]
    if blocks.chance(0.5):
        style = rng.choice([{}, {"weight": '"bold"'}, {"style": '"italic"'}])
        parts.append(blocks.lines([prose.sentences(1, 2)], size=blocks.em(1, 1.5), **style))
    parts += [blocks.lines(["By " + prose.name()], size=blocks.em(0.8, 1.1))] * blocks.chance(0.4)
    parts += [figures.figure(blocks, 1)] * blocks.chance(0.3)

    def column():
        own = _flow(blocks, "magazine", max(1, round(length * blocks.columns / 16)))
        if blocks.chance(0.15):
            quote = blocks.lines(
                [f"“{prose.sentence()}”"], size=blocks.em(1.2, 1.8), font=blocks.display_font
            )
            own.insert(rng.randrange(len(own)), call("pad", quote, y="0.6em"))
        return joined(own)

    return [*parts, _side_by_side(blocks, *[column] * count, gutter=rng.uniform(0.95, 2))]


def _periodical(blocks):
    rng, parts = blocks.rng, []
    count = max(2, round(blocks.columns / rng.uniform(12, 24)))
    for _ in range(3):
        first, length = rng.randint(0, count - 1), rng.randint(2, 6)
        widths = [width for width in (first, count - first) if width]
        makers = [lambda n=n, length=length: joined(_article(blocks, n, length)) for n in widths]
        parts.append(_side_by_side(blocks, *makers, widths=widths, gutter=rng.uniform(1, 2.5)))
        parts.append(rng.choice(["v(1em)", "line(length: 100%)", "pagebreak(weak: true)"]))
    return parts


def _running_text(blocks, genre, count):
    rng, prose, parts = blocks.rng, blocks.prose, []
    if blocks.chance(0.5):
        parts.append(blocks.title())
        names = [", ".join(prose.name() for _ in range(rng.randint(1, 4))), prose.name(2, 6)]
        style = {"align": rng.choice(["left", "center"]), "size": blocks.em(0.9, 1.3)}
        parts += [
            blocks.lines([*names, prose.contact()][: rng.randint(1, 3)], **style)
        ] * blocks.chance(0.6)
        if genre == "paper" and blocks.chance(0.5):
            look = {"align": "center", "weight": rng.choice(['"bold"', '"regular"'])}
            rows = rng.randint(1, 3)

            def author():
                return blocks.lines(
                    [prose.name(), prose.name(1, 3), prose.contact()][:rows], **look
                )

            parts += [
                _side_by_side(blocks, *[author] * rng.randint(2, 4))
                for _ in range(rng.randint(1, 2))
            ]
        parts += [blocks.quotation()] * (genre == "paper")
    elif blocks.chance(0.3):
        parts.append(blocks.heading())
    elif blocks.chance(0.6):  # the page begins in the middle of a paragraph
        parts.append(
            call("par", blocks.new("text")(prose.words(1, 30) + "."), first_line_indent="0em")
            if count == 1
            else "[]"
        )
    if count == 1 and blocks.chance(0.12):  # a box of facts or a picture, beside the text
        aside = rng.choice([tables.pairs, tables.pairs, figures.figure, _panel])
        makers = [lambda: joined(blocks.paragraph() for _ in range(3)), lambda: aside(blocks)]
        parts.append(_side_by_side(blocks, *makers, widths=[3, 2], gutter=rng.uniform(1, 2)))
    parts += [tables.table(blocks), figures.figure(blocks)][
        : rng.randint(0, 2) * (count > 1) * blocks.chance(0.4)
    ]
    with _narrowed(blocks, blocks.columns / count - (count > 1)):
        body = joined(_flow(blocks, genre, rng.randint(10, 24) * (1 + (count > 1))))
    if genre == "manual" and count == 1 and blocks.chance(0.3):  # headings and notes in the margin
        makers = (
            blocks.heading,
            lambda: blocks.lines([prose.sentence()], size="0.8em"),
            lambda: "[]",
        )
        body = joined(
            _side_by_side(
                blocks, rng.choice(makers), lambda: joined(_flow(blocks, "note", 2)), widths=[1, 3]
            )
            for _ in range(9)
        )
    return [
        *parts,
        call("columns", str(count), body, gutter=blocks.em(1, 3)) if count > 1 else body,
    ]


def document(rng, words):
    """The genre, the code, and the kind of each block by its number."""
    (genre,) = rng.choices(list(GENRES), list(GENRES.values()))
    typed = {
        "typescript": 1,
        "receipt": 0.7,
        "letter": 0.4,
        "invoice": 0.12,
        "note": 0.1,
        "form": 0.15,
    }
    blocks = Blocks(rng, words, rng.random() < typed.get(genre, 0))
    size, (width, height) = rng.uniform(8.5, 12), rng.choice([(595, 842), (612, 792)])
    width, height, size = {
        "book": (rng.uniform(330, 480), rng.uniform(560, 720), size),
        "slides": (rng.choice([720, 960]), 540, rng.uniform(16, 24)),
        "receipt": (rng.uniform(200, 280), 900, size),
        "newspaper": (rng.uniform(700, 850), 1100, rng.uniform(8, 9.5)),
    }.get(genre, (height, width, size) if rng.random() < 0.04 else (width, height, size))
    side, top, bottom = width * rng.uniform(0.05, 0.17), rng.uniform(45, 110), rng.uniform(50, 110)
    blocks.columns = (width - 2 * side) / size
    page = {
        "width": f"{width:.0f}pt",
        "height": "auto" if genre == "receipt" else f"{height:.0f}pt",
    }
    page["margin"] = f"(x: {side:.0f}pt, top: {top:.0f}pt, bottom: {bottom:.0f}pt)"
    is_single, numbered = (
        genre in ("letter", "invoice", "receipt", "note"),
        rng.choice(["header", "footer", "footer"]),
    )
    for kind, offset in ("header", "header-ascent"), ("footer", "footer-descent"):
        if (
            blocks.chance((0.9 if kind == numbered else 0.5) * (0.15 if is_single else 1))
            and genre != "receipt"
        ):
            page[kind] = _margin_text(blocks, kind, kind == numbered and blocks.chance(0.9))
            page[offset] = f"{rng.randint(8, 55)}%"
    if genre in ("letter", "invoice") and blocks.chance(0.5):
        page["footer"] = _small_print(blocks)
    if blocks.chance(
        {"paper": 0.15, "invoice": 0.15, "form": 0.15, "magazine": 0.08}.get(genre, 0)
    ):
        page["foreground"] = _sideways_note(blocks, side)
    justified = {"paper": 0.9, "book": 0.95, "magazine": 0.65, "newspaper": 0.9, "report": 0.5}
    par = {"justify": str(blocks.chance(justified.get(genre, 0.12))).lower()}
    par |= {"leading": f"{blocks.leading:.2f}em", "spacing": f"{blocks.spacing:.2f}em"}
    par["first_line_indent"] = (
        f"(amount: {blocks.indent}em, all: {str(blocks.chance(0.5)).lower()})"
    )
    font = {"font": blocks.font, "size": f"{size:.1f}pt", "lang": quoted(blocks.prose.language)}
    font["hyphenate"] = str(blocks.chance(0.6)).lower()
    parts = [
        "set " + call("page", **page),
        "set " + call("par", **par),
        "set " + call("text", **font),
    ]
    parts.append(
        f"counter(page).update({rng.choice([1, rng.randint(2, 30), rng.randint(30, 600)])})"
    )
    parts.append(f"counter(footnote).update({rng.choice([0, rng.randint(1, 60)])})")
    parts += ["set footnote.entry(separator: none, clearance: 2em)"] * blocks.chance(0.3)
    columns = {
        "paper": [1, 2, 2],
        "report": [1, 1, 1, 2],
        "manual": [1, 1, 1, 2, 3],
        "book": [1] * 5 + [2],
    }
    count = rng.choice(columns.get(genre, [1]))
    if genre in ("paper", "note", "typescript") and count == 1 and blocks.chance(0.1):
        write = blocks.new(
            "header"
        )  # numbers of lines are no more part of the text than those of pages
        parts.append(f"set par.line(numbering: n => {write('str(n)', True)})")
    makers = {"letter": _letter, "invoice": _invoice, "receipt": _receipt, "slides": _slides}
    makers |= {"magazine": _periodical, "newspaper": _periodical}
    makers["note"] = lambda _: (
        [blocks.title(1.1, 2)] * blocks.chance(0.3) + _flow(blocks, "note", rng.randint(1, 5))
    )
    parts += makers[genre](blocks) if genre in makers else _running_text(blocks, genre, count)
    return genre, "#" + joined(parts), blocks.kinds
