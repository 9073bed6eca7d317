"""Small, fast models for captchas, text lines, pages and ratings, on MXNet Gluon.

Names load when they are first used, so importing the package is quick and changes nothing.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from ocrzoo._version import __version__ as __version__
from ocrzoo.pages import family as _pages
from ocrzoo.ratings import family as _ratings
from ocrzoo.registry import register as _register
from ocrzoo.text import family as _text

if TYPE_CHECKING:
    from ocrzoo.api import (
        export_model,
        get_model,
        list_models,
        load,
        make_batches,
        save_model,
        train,
    )
    from ocrzoo.backend.mxnet import mx as mx
    from ocrzoo.errors import OcrzooError
    from ocrzoo.pages.archive.reading import read_archive
    from ocrzoo.pages.detection.detector import LineDetector
    from ocrzoo.pages.layout.order import reading_order
    from ocrzoo.pages.page import Page
    from ocrzoo.pages.reader import PageReader
    from ocrzoo.ratings.serving.recommender import Recommender
    from ocrzoo.text.reader import Reading
    from ocrzoo.text.recognizer import Recognizer
    from ocrzoo.training.progress import Event
    from ocrzoo.user_models import register_model

__all__ = [
    "Event",
    "LineDetector",
    "OcrzooError",
    "Page",
    "PageReader",
    "Reading",
    "Recognizer",
    "Recommender",
    "export_model",
    "get_model",
    "list_models",
    "load",
    "make_batches",
    "read_archive",
    "reading_order",
    "register_model",
    "save_model",
    "train",
]

_HOMES = {
    "Event": "ocrzoo.training.progress",
    "LineDetector": "ocrzoo.pages.detection.detector",
    "OcrzooError": "ocrzoo.errors",
    "Page": "ocrzoo.pages.page",
    "PageReader": "ocrzoo.pages.reader",
    "read_archive": "ocrzoo.pages.archive.reading",
    "reading_order": "ocrzoo.pages.layout.order",
    "Reading": "ocrzoo.text.reader",
    "Recommender": "ocrzoo.ratings.serving.recommender",
    "Recognizer": "ocrzoo.text.recognizer",
    "register_model": "ocrzoo.user_models",
    "mx": "ocrzoo.backend.mxnet",  # not in __all__, so that `import *` also works without MXNet
}

# To add a family, list its module here.
_register(_text.ARCHITECTURES | _ratings.ARCHITECTURES | _pages.ARCHITECTURES)


def __getattr__(name: str) -> Any:
    if name not in {*__all__, *_HOMES}:
        raise AttributeError(f"module 'ocrzoo' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES.get(name, "ocrzoo.api")), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
