"""The generators that draw words, by the names that users give them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from ocrzoo.registry import Lazy

if TYPE_CHECKING:
    from ocrzoo.text.synthetic.renderer import Renderer


class Generator(NamedTuple):
    kind: Literal["lines", "handwriting", "photos"]  # of the data, as a model's folder names it
    images: str  # in words
    renderer: Lazy[type[Renderer]]


GENERATORS = {
    "lines": Generator("lines", "lines", Lazy("ocrzoo.text.synthetic.lines.render:LineRenderer")),
    "handwriting": Generator(
        "handwriting",
        "lines of handwriting",
        Lazy("ocrzoo.text.synthetic.lines.handwriting:HandwritingRenderer"),
    ),
    "photo": Generator(
        "photos", "photographs", Lazy("ocrzoo.text.synthetic.photos.render:PhotoRenderer")
    ),
}
