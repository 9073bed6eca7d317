"""Variants of a labelled page, as other programs, scanners and people would have given it."""

import numpy as np
from layout_data.labelling import Labelled

from ocrzoo.pages.layout.graph import Nodes
from ocrzoo.pages.page import MARGINS

_MARKED_UP = (
    "*{}*",
    "<b>{}</b>",
    "{}_id",
    "{}()",
    "<{}>",
    "{}=1",
    "{}.org/a",
    "#{}",
    "{{{}}}",
    "[{}]",
)


def varied(page, rng):
    nodes, blocks, kinds = page
    boxes, styles, texts, ink = nodes.boxes.copy(), nodes.styles.copy(), [*nodes.texts], nodes.ink
    kept, is_own = np.ones(len(texts), bool), styles[:, 2].any()
    if is_own and rng.random() < 0.4:
        _as_if_read(boxes, styles, texts, rng)
        kept = np.array([len(text) > 1 or rng.random() < 0.8 for text in texts])
        kept &= rng.random(len(texts)) > 0.1 * rng.random() ** 4
    elif is_own and rng.random() < 0.2:  # the names of its fonts do not say which are bold
        styles[:, 1] = 1
    _reword(texts, [kinds[block] for block in blocks], rng)
    if rng.random() < 0.06:  # a script without capitals
        texts = ["".join("\u05d0" if char.isalpha() else char for char in text) for text in texts]
    elif rng.random() < 0.02:
        texts = [text.upper() for text in texts]
    unit = np.median(styles[:, 0])
    window = np.array([0.0, 0.0, *ink.shape[::-1]])
    if rng.random() < 0.2:  # a cutting, which has no running head
        kept &= np.array([kinds[block] not in MARGINS for block in blocks])
        top = rng.choice(boxes[:, 1]) * (rng.random() < 0.5)
        kept &= (boxes[:, 1] >= top - unit / 2) & (boxes[:, 1] < top + unit * 200 ** rng.random())
    elif rng.random() < 0.85:
        kept[0] |= not kept.any()
        window += unit * rng.exponential(2, 4) * (-1, -1, 1, 1) * (rng.random() < 0.4)
        window[3] += unit * rng.uniform(0, 15) * (rng.random() < 0.1)
        return _cut(Labelled(Nodes(boxes, styles, texts, ink), blocks, kinds), kept, window, rng)
    kept[0] |= not kept.any()
    margins = unit * rng.exponential(3, 4) * (-1, -1, 1, 1)
    window = np.r_[boxes[kept, :2].min(axis=0), boxes[kept, 2:].max(axis=0)] + margins
    return _cut(Labelled(Nodes(boxes, styles, texts, ink), blocks, kinds), kept, window, rng)


def _reword(texts, kinds, rng):
    """Prose has markup, addresses and references to figures too, and bullets are of any sign."""
    bullet, share = rng.choice([*"••••\ufffd\ufffd>»*+oe°·■➢"]), 0.5 * rng.random() ** 5
    for number, (text, kind) in enumerate(zip(texts, kinds, strict=True)):
        words = text.split(" ")
        if kind == "list" and words[0] == "•":
            words[0] = bullet
        if (
            kind in ("text", "list", "table", "footnote")
            and len(words) > 2
            and rng.random() < share
        ):
            at = rng.integers(1, len(words))
            words[at] = rng.choice(_MARKED_UP).format(words[at])
        elif kind == "text" and len(words) > 4 and words[0].istitle() and rng.random() < 0.05:
            words[:2] = rng.choice(["Table", "Figure", "Fig."]), rng.choice(["3", "2-1", "4.2"])
        texts[number] = " ".join(words)


def _as_if_read(boxes, styles, texts, rng):
    """A detector measures a line's ink, and a reader the width of its strokes."""
    count, noise = len(texts), 0.3 * 8 ** rng.random()
    doubt = noise * (1 + 3 / np.sqrt([len(text) for text in texts]))
    descends = np.array([bool(set(text) & set("gjpqy,()")) for text in texts])
    factors = np.where(descends, 1, rng.uniform(0.8, 1)) * np.exp(rng.normal(0, 0.022 * doubt))
    heights = styles[:, 0].copy()
    styles[:, 1] = styles[:, 1] ** rng.uniform(0.4, 1.3) * heights ** rng.uniform(0.4, 1)
    styles[:, 1] *= np.exp(rng.normal(0, 0.035 * doubt))
    styles[:, 0], styles[:, 2] = heights * factors, 0
    styles[:, 3] += (styles[:, 3] >= 0) * np.abs(rng.normal(0, 0.06, count))
    boxes[:, 1::2] += (heights * (factors - 1) / 2)[:, None] * (-1, 1)
    boxes[:, 1::2] += (heights * rng.normal(0, 0.04 * noise, count))[:, None]
    boxes[:, ::2] += heights[:, None] * rng.normal(0, 0.08 * noise, (count, 2))
    boxes[:, 2] = np.maximum(boxes[:, 2], boxes[:, 0] + 0.5)
    drift = rng.normal(0, 0.012) * (rng.random() < 0.4)  # of a page that does not lie flat
    boxes[:, ::2] += drift * (boxes[:, 1:2] - boxes[:, 1].mean())
    for number in np.flatnonzero(rng.random(count) < 0.08 * noise):
        text, at = texts[number], rng.choice([0, len(texts[number]) - 1, len(texts[number]) // 2])
        texts[number] = text[:at] + rng.choice([*"e.,-1l'_;"]) + text[at + 1 :]


def _cut(page, kept, window, rng):
    """The kept nodes, on the part of the page in the window, with stains and a scanner's edges."""
    (boxes, styles, texts, ink), (left, top, right, bottom) = page.nodes, window.astype(int)
    pad = 1 + max(0, -left, -top, right - ink.shape[1], bottom - ink.shape[0])
    ink = np.pad(ink, pad)[top + pad : bottom + pad + 1, left + pad : right + pad + 1]
    if not styles[:, 2].any() and rng.random() < 0.6:
        ink = ink | (rng.random(ink.shape) < 0.3 * rng.random() ** 5)
        for view in ink, ink[::-1], ink.T, ink.T[::-1]:
            start = rng.integers(8)
            view[start : start + rng.integers(4)] = rng.random() < 0.5
    texts = [text for text, is_kept in zip(texts, kept, strict=True) if is_kept]
    nodes = Nodes(boxes[kept] - (left, top, left, top), styles[kept], texts, ink)
    return Labelled(nodes, page.blocks[kept], page.kinds)
