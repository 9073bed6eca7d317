"""Users' own models: registering a block, and importing the code that does so."""

import importlib
import importlib.util
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterable
from typing import TypeVar

from ocrzoo.errors import OcrzooError, SettingsError, first_line
from ocrzoo.registry import ARCHITECTURES, FAMILIES, Architecture
from ocrzoo.store.zoo import pretrained_names
from ocrzoo.system.installation import need_full

Block = TypeVar("Block", bound=type)


def register_model(name: str, family: str = "text", ctc: bool = True) -> Callable[[Block], Block]:
    """A class decorator that makes a HybridBlock trainable as `model=name`.

    The block takes pixels from 0 to 255, of shape (N, channels, height, W). Its constructor is
    given those of these arguments that its signature names: `classes`, `channels`, `height`,
    `widths`, `stem`, `hidden`, `layers`, `backbone` and, without CTC, `width` and `positions`.

    Args:
        name: Small letters, digits and underscores. Registering a name again replaces its block.
        family: The kind of model. Only "text" is open to users' blocks.
        ctc: If true, the block gives logits of shape (N, W / 4, classes + 1), with the blank last.
            Otherwise it gives (N, positions, classes + 1), with "no character" last.

    Raises:
        SettingsError: The name is malformed or built in, the family is another one, or the class
            is not a HybridBlock.
    """
    need_full("register_model", "load an ONNX export of your model, which needs no class")
    if not (isinstance(name, str) and re.fullmatch(r"[a-z0-9][a-z0-9_.-]*", name)):
        raise SettingsError(
            f"register_model takes a name of small letters, digits and _, as in "
            f'@register_model("my_net"); not {name!r}'
        )
    if name in pretrained_names() or (name in ARCHITECTURES and ARCHITECTURES[name].built_in):
        raise SettingsError(f"{name} is one of ocrzoo's own models: choose another name")
    if family != "text":
        raise SettingsError(f'only models of the family "text" can be registered, not {family!r}')

    def register(block: Block) -> Block:
        from ocrzoo.backend.mxnet import gluon

        if not (isinstance(block, type) and issubclass(block, gluon.HybridBlock)):
            raise SettingsError(f"{name} must be a subclass of gluon.HybridBlock, not {block!r}")
        summary = (vars(block).get("__doc__") or "").strip().partition("\n")[0]
        ARCHITECTURES[name] = Architecture(
            block, FAMILIES[family], summary or "Your own model", ctc
        )
        return block

    return register


def import_models(names: Iterable[str]) -> None:
    """Import the Python files or modules that the user named with --import."""
    for name in names:
        need_full("--import", "leave it out, since an ONNX export needs no class")
        # With a new NumPy, MXNet loads only this way.
        importlib.import_module("ocrzoo.backend.mxnet")
        try:
            if is_file_name(name):
                _import_file(os.path.abspath(os.path.expanduser(name)))
            else:
                sys.path.append(os.getcwd())
                importlib.import_module(name)
        except OcrzooError:
            raise
        except Exception as error:  # the user's own code may raise anything
            frames = traceback.extract_tb(error.__traceback__)
            own = [one for one in frames if one.name == "<module>"]
            place = f"{os.path.basename(own[-1].filename)}, line {own[-1].lineno}: " if own else ""
            cause = f"{place}{type(error).__name__}: {first_line(error)}"
            raise SettingsError(f"cannot import {name}: {cause}") from error


def is_file_name(name: str) -> bool:
    """Whether an argument of --import is a path, and not the name of a module."""
    return name.endswith(".py") or os.sep in name


def _import_file(path: str) -> None:
    if not os.path.isfile(path) or not path.endswith(".py"):
        raise SettingsError(f"--import takes a .py file or a module; there is no such file {path}")
    stem = os.path.basename(path).removesuffix(".py")
    spec = importlib.util.spec_from_file_location(f"_ocrzoo_user_{stem}", path)
    assert spec and spec.loader
    sys.path.append(os.path.dirname(path))  # so that it can import its neighbours
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
