"""Small, fast models for captchas, text lines, pages and ratings, on MXNet Gluon.

Names load when they are first used, so importing the package costs nothing and changes nothing.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ocrzoo._mxnet import mx as mx
    from ocrzoo.api import export_model, get_model, list_models, load, train
    from ocrzoo.errors import OcrzooError
    from ocrzoo.pages.detector import LineDetector
    from ocrzoo.pages.order import reading_order
    from ocrzoo.pages.page import Page
    from ocrzoo.pages.reader import PageReader
    from ocrzoo.ratings.recommender import Recommender
    from ocrzoo.text.reader import Reading
    from ocrzoo.text.recognizer import Recognizer
    from ocrzoo.user_models import register_model

__version__ = "0.1.0"
__all__ = [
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
    "reading_order",
    "register_model",
    "train",
]

_HOMES = {
    "LineDetector": "ocrzoo.pages.detector",
    "OcrzooError": "ocrzoo.errors",
    "Page": "ocrzoo.pages.page",
    "PageReader": "ocrzoo.pages.reader",
    "reading_order": "ocrzoo.pages.order",
    "Reading": "ocrzoo.text.reader",
    "Recommender": "ocrzoo.ratings.recommender",
    "Recognizer": "ocrzoo.text.recognizer",
    "register_model": "ocrzoo.user_models",
    "mx": "ocrzoo._mxnet",  # not in __all__, so that `import *` also works without MXNet
}


def __getattr__(name: str) -> Any:
    if name not in {*__all__, *_HOMES}:
        raise AttributeError(f"module 'ocrzoo' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES.get(name, "ocrzoo.api")), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
