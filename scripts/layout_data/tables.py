"""Tables in Typst's code: of numbers, of sentences, of names with values, and of an invoice."""

from layout_data.blocks import array, call, joined

_STROKES = [
    "0.5pt",
    "0.5pt",
    "none",
    "none",
    "(x, y) => (y: 0.4pt)",
    "(x, y) => (top: if y < 2 {0.6pt}, bottom: if y == LAST {0.6pt})",
    "(x, y) => (top: if y < 2 {0.6pt}, bottom: if y == LAST {0.6pt})",
    "(x, y) => (bottom: if y == 0 {0.6pt})",
    "(x, y) => (x: 0.4pt, top: if y < 2 {0.6pt}, bottom: if y == LAST {0.6pt})",
]
_FILLS = ["none"] * 5 + ["(x, y) => if y == 0 {luma(210)}", "(x, y) => if calc.odd(y) {luma(230)}"]


def _set(blocks, rows, widths, aligns, has_head=True, is_plain=False, room=0, turns=False):
    """`rows` hold texts, `room` ems apart. A shorter row's last text spans the other columns."""
    rng, write, cells = blocks.rng, blocks.new("table"), []
    stroke = "none" if is_plain else rng.choice(_STROKES).replace("LAST", str(len(rows) - 1))
    size = {"size": "1em" if blocks.is_typed else blocks.em(0.72, 1.03)}
    size |= {"font": rng.choice([blocks.font, blocks.display_font])}
    bold_head, bold_first = blocks.chance(0.6) and not blocks.is_typed, blocks.chance(0.12)
    for number, row in enumerate(rows):
        is_head = has_head and (number == 0 or len(row) == 1)
        for place, text in enumerate(row):
            is_bold = (is_head and bold_head) or (bold_first and not place)
            cell = write(text, **size, **({"weight": '"bold"'} if is_bold else {}))
            cell = (
                f"rotate(-90deg, reflow: true, {cell})" if turns and place and not number else cell
            )
            span = 1 + (len(widths) - len(row)) * (place == len(row) - 1)
            cells.append(call("table.cell", cell, colspan=span) if span > 1 else cell)
    lower = rng.choice(["top", "top", "horizon"])
    look = {"stroke": stroke, "fill": "none" if is_plain else rng.choice(_FILLS)}
    above = f"{room / 2:.2f}em" if room else blocks.em(0.22, 0.7)
    look["inset"] = f"(x: {blocks.em(0.25 if stroke == '0.5pt' else 0.5, 1)}, y: {above})"
    look["align"] = array(f"{align} + {lower}" for align in aligns)
    table = call("table", *cells, columns=array(widths), **look)
    justify = str(blocks.chance(0.15)).lower()
    return joined([f"set par(justify: {justify}, leading: 0.5em, first-line-indent: 0em)", table])


def numbers(blocks):
    rng, prose = blocks.rng, blocks.prose
    count = rng.randint(1, max(2, min(11, int(blocks.columns / 5.2) - 1)))
    usual, filled = rng.randrange(9), rng.choice([1, 1, 1, 0.9, 0.6])
    forms = [rng.choice([usual, usual, rng.randrange(9), None]) for _ in range(count)]
    marks, longest = blocks.chance(0.12), rng.choice([1, 2, 3, 6, 14])
    wordy = rng.choice([1, 2, 2, 4, 9])
    heads = (
        rng.choice([prose.name(1, 1), ""]),
        *(prose.phrase(1, wordy) for _ in forms),
    )
    years = ["", *(str(1990 + n) for n in range(count))]
    rows = [["", prose.phrase(1, 4)]] * blocks.chance(0.15) + [rng.choice([heads, heads, years])]
    for _ in range(rng.choice([2, 3, 4, 6, 8, 12, 20, 35])):
        values = (prose.name(1, 1) if form is None else prose.number(form) for form in forms)
        values = (("X" if marks else one) * blocks.chance(filled - 0.4 * marks) for one in values)
        label = prose.phrase(1, longest)
        rows.append([label] if blocks.chance(0.05) else [label, *values])
    widths = rng.choice(
        [["auto"] * (count + 1), ["1fr"] + ["auto"] * count, ["2fr"] + ["1fr"] * count]
    )
    aligns = ["left"] + [rng.choice(["right", "right", "center", "left"])] * count
    return _set(blocks, rows, widths, aligns, turns=marks or blocks.chance(0.04))


def sentences(blocks):
    rng, prose = blocks.rng, blocks.prose
    lengths = [rng.choice([1, 2, 4])]
    lengths += rng.choices([2, 5, 12, 30], k=rng.randint(1, max(1, int(blocks.columns / 11))))
    rows = [[prose.phrase(1, 2) for _ in lengths]]
    listed = rng.choice([0, 0, 0, 3])

    def cell(most):
        items = rng.randint(0, listed) * (most > 4)
        return "\n".join(f"• {prose.phrase(1, most)}" for _ in range(items)) or prose.phrase(
            1, most
        )

    rows += [[cell(most) for most in lengths] for _ in range(rng.randint(2, 9))]
    return _set(blocks, rows, [f"{most**0.4:.2f}fr" for most in lengths], ["left"] * len(lengths))


def pairs(blocks, amounts=False):
    rng, prose, colon = blocks.rng, blocks.prose, blocks.rng.choice([":", ""])
    form = rng.choice([3, 5, 6])
    rows = [
        [prose.phrase(1, 3) + colon, prose.number(form) if amounts else prose.value()]
        for _ in range(rng.randint(2, 8))
    ]
    aligns = ["left", "right" if amounts else rng.choice(["left", "left", "right"])]
    widths = [rng.choice(["auto", "1fr"]) if amounts or blocks.columns < 25 else "auto", "auto"]
    room = rng.choice([0, 0, 0, rng.uniform(1, 3)])
    return _set(blocks, rows, widths, aligns, False, blocks.chance(0.8), room)


def questions(blocks):
    """Each row has a question, and answers to tick in columns. The answers may head those."""
    rng, prose, end = blocks.rng, blocks.prose, blocks.rng.choice(["?", "?", ":", ""])
    count = rng.randint(1, max(2, min(5, int(blocks.columns / 10))))
    answers = [prose.name(1, rng.choice([1, 1, 1, 2])) for _ in range(count)]
    has_head, longest = blocks.chance(0.25), rng.choice([3, 5, 5, 12])
    form = "{0}" if has_head else rng.choice(["{0} {1}", "{0} {1}", "{1} {0}"])
    rows = [["", *answers]] * has_head
    for _ in range(rng.randint(2, 9)):
        boxes = (form.format(rng.choice("☐☐☒"), answer) for answer in answers)
        rows.append([prose.phrase(2, longest) + end, *boxes])
    width = min(rng.uniform(4, 9), 0.6 * blocks.columns / count)
    widths = [rng.choice(["1fr", f"{rng.uniform(0.3, 0.5) * blocks.columns:.1f}em"])]
    widths += [f"{width:.1f}em"] * count
    aligns = ["left"] + ["center" if has_head else "left"] * count
    return _set(blocks, rows, widths, aligns, has_head, blocks.chance(0.7), rng.uniform(0.5, 3))


def purchases(blocks):
    """The items of an invoice or a receipt, often with further lines under their names."""
    rng, prose, form = blocks.rng, blocks.prose, blocks.rng.choice([3, 3, 5, 6])
    is_wide, details = blocks.columns > 28, rng.choice([0, 0, 0.4, 1])
    before = rng.sample(
        [lambda: prose.number(0), prose.code, prose.date], rng.randint(0, 1 + is_wide)
    )
    units = [lambda: prose.number(0), lambda: prose.number(form), lambda: "19%", lambda: "pcs"]
    after = [*rng.sample(units, rng.randint(is_wide, 1 + 2 * is_wide)), lambda: prose.number(form)]
    count, case = len(before) + len(after) + 1, rng.choice([str, str, str.upper])
    rows = [[prose.name(1, rng.choice([1, 1, 2])) for _ in range(count)]] * (
        is_wide or blocks.chance(0.3)
    )
    is_spread = blocks.chance(0.15)
    for _ in range(rng.choice([1, 2, 3, 4, 6, 10, 16])):
        name = case(prose.phrase(1, 5 if is_wide else 3))
        while blocks.chance(0.7 * details):
            name += "\n" + rng.choice([prose.phrase(2, 9), f"{prose.name(1, 1)}: {prose.code()}"])
        rows.append([*(make() for make in before), name, *(make() for make in after)])
        if is_spread:  # the name runs on below the numbers
            rows[-1][len(before)] = prose.code()
            rows.append([""] * len(before) + [name])
    for _ in range(rng.choice([0, 0, 1, 3])):
        rows.append([""] * (count - 2) + [prose.name(1, 1), prose.number(form)])
    widths = (
        ["auto"] * len(before)
        + ["1fr"]
        + [rng.choice(["auto", "6em"] if is_wide else ["auto"])] * len(after)
    )
    aligns = ["left"] * (len(before) + 1) + [rng.choice(["right", "right", "left"])] * len(after)
    return _set(blocks, rows, widths, aligns, is_wide, not is_wide)


def table(blocks):
    """One of any kind, often with a caption or a note."""
    rng = blocks.rng
    body = rng.choices([numbers, sentences, pairs, questions], [6, 3, 1, 0.5])[0](blocks)
    parts = [call("align", rng.choice(["left", "center"]), body)]
    if blocks.chance(0.6):
        parts.insert(
            rng.choice([0, 0, 1]), blocks.caption("Table Table TABLE Tab. Tabelle Exhibit")
        )
    if blocks.chance(0.2):
        note = f"{rng.choice(['Source', 'Note'])}: {blocks.prose.sentence()}"
        parts.append(blocks.lines([note], "caption", size=blocks.em(0.7, 0.9)))
    return call("block", joined(parts), width="100%", spacing=blocks.em(0.8, 2.2))
