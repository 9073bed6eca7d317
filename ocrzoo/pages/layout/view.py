"""A page, turned so that the text of one direction is level."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ocrzoo.imaging.geometry import axes, main_angle
from ocrzoo.pages.layout.graph import Nodes
from ocrzoo.pages.layout.picture import LevelPicture
from ocrzoo.pages.layout.tables.pieces import Piece, has_cells, usual_height
from ocrzoo.pages.layout.tables.rules import skew_of_rules
from ocrzoo.pages.page import Line

_LONG = 20  # line heights: shorter lines do not tell the skew exactly enough to follow a rule


class View(NamedTuple):
    """`frame` has the unit vectors along the text and down from it. `nodes` are the `pieces`."""

    frame: np.ndarray
    pieces: list[Piece]
    picture: LevelPicture
    nodes: Nodes

    @classmethod
    def of(cls, level: Sequence[Line], others: Sequence[Line], grey: Image.Image) -> View:
        """The pieces are the `level` lines, and then the `others`."""
        angle, lines = main_angle([line.shape for line in level]), [*level, *others]
        is_scanned = all(line.source == "ocr" for line in level)
        if is_scanned and max(line.shape.length / line.shape.height for line in level) < _LONG:
            angle = skew_of_rules(grey, angle)
        frame = axes(angle)
        pieces = [Piece.of(line, frame) for line in lines]
        picture = LevelPicture.of(grey, angle, usual_height(pieces), has_cells(pieces))
        boxes = picture.in_cells(np.array([piece.box for piece in pieces]))
        return cls(frame, pieces, picture, Nodes.of(lines, boxes, picture.ink(boxes)))
