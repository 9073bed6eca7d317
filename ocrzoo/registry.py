"""The families and the architectures by name. Importing this loads nothing heavy."""

from __future__ import annotations

import inspect
import pkgutil
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, cast

from ocrzoo.errors import SettingsError, suggest
from ocrzoo.settings import Settings

if TYPE_CHECKING:
    from ocrzoo.store.spec import Spec

T = TypeVar("T")
Metrics = dict[str, Any]
Printable = tuple[dict[str, Any], Sequence[object]]  # as a JSON object, and as a row's cells

# The arguments that each block was built with, for `save_model`.
BUILT_FROM: weakref.WeakKeyDictionary[Any, dict[str, Any]] = weakref.WeakKeyDictionary()

HOW_TO_REGISTER = "import the file that registers it first (a command takes it as --import FILE)"

# The package's `__init__` fills these with the built-in ones, and `register_model` adds users' own.
ARCHITECTURES: dict[str, Architecture] = {}
FAMILIES: dict[str, Family] = {}


@dataclass(frozen=True)
class Lazy(Generic[T]):
    """A class or function that is imported on first use. `path` is "module:name"."""

    path: str

    def get(self) -> T:
        return cast(T, pkgutil.resolve_name(self.path))


class Predictor(Protocol):
    """A trained model, as `ocrzoo.load` gives it."""

    def evaluate(self, data: Any = None, **options: Any) -> Metrics: ...


@dataclass(frozen=True, eq=False)
class Family:
    """The models that share a kind of input and output, such as those that read text.

    The commands, `export` and `bench` work through these parts alone.

    Attributes:
        name: The name in `model.json` and in `register_model`.
        spec: The subclass of `store.spec.Spec` that describes a trained model. It also gives the
            signature of the model's graph and example inputs.
        load: `(folder, context)` gives the predictor, which has an `evaluate` method.
        predict: `(predictor, paths, on_error, **flags)` yields the results of `ocrzoo predict`,
            each as a JSON object and as the cells of a row of text.
        summary: `(metrics, details)` gives the metrics as lines for a person to read.
        settings: The subclass of `Settings` with the family's training settings.
        make_task: `(request, contexts, worker_group)` gives the `training.task.Task`.
        flags: For each command that takes these models, a dataclass of the family's own flags.
        predicts_on_gpu: Whether `--gpus` and `--devices` apply to a trained model.
        comparison: `(predictor, data)` gives the `export.int8.Comparison`, if there is int8.
        end_to_end: `(folder)` gives what builds and verifies a graph from raw input to results.
        agreement: `(folder, exported)` compares the two from raw input to results, and counts.
    """

    name: str
    spec: Lazy[type[Spec]]
    load: Lazy[Callable[..., Predictor]]
    predict: Lazy[Callable[..., Iterator[Printable]]]
    summary: Lazy[Callable[[Metrics, bool], list[str]]]
    settings: Lazy[type[Settings]]
    make_task: Lazy[Callable[..., Any]]
    flags: Mapping[str, type]
    predicts_on_gpu: bool = True
    comparison: Lazy[Callable[..., Any]] | None = None
    end_to_end: Lazy[Callable[..., Any]] | None = None
    agreement: Lazy[Callable[..., Any]] | None = None


@dataclass(frozen=True)
class Architecture:
    """A network that can be trained by name.

    Attributes:
        block: Its HybridBlock class.
        family: The family whose inputs it takes.
        summary: One line for `ocrzoo models`.
        ctc: For text: whether neighbouring outputs of one class count as one character.
        overflow: For text without CTC: if the last position is empty with a probability below
            this, the text is longer than the network can read.
    """

    block: Lazy[type] | type
    family: Family
    summary: str
    ctc: bool = False
    overflow: float = 0.0

    @property
    def built_in(self) -> bool:
        return isinstance(self.block, Lazy)

    @property
    def block_class(self) -> type:
        return self.block.get() if isinstance(self.block, Lazy) else self.block

    def defaults(self) -> dict[str, Any]:
        """The arguments that the block's signature names, each with its default or None."""
        return {
            name: None if one.default is one.empty else one.default
            for name, one in inspect.signature(self.block_class).parameters.items()
            if one.kind not in (one.VAR_KEYWORD, one.VAR_POSITIONAL)
        }

    def build(self, **arguments: Any) -> Any:
        """A new block without weights, whose arguments are noted in `BUILT_FROM`.

        Raises SettingsError for an argument that it lacks.
        """
        block, known = self.block_class, {*self.defaults(), "prefix", "params"}
        for name in arguments.keys() - known:
            raise SettingsError(f"{block.__name__} takes no {name!r}; {suggest(name, known)}")
        net = block(**arguments)
        BUILT_FROM[net] = {k: v for k, v in arguments.items() if k not in ("prefix", "params")}
        return net


def register(architectures: Mapping[str, Architecture]) -> None:
    ARCHITECTURES.update(architectures)
    FAMILIES.update({entry.family.name: entry.family for entry in architectures.values()})


def architecture(name: str) -> Architecture:
    """The architecture of this name. Raises SettingsError if none is registered."""
    if name not in ARCHITECTURES:
        raise SettingsError(
            f"unknown model {name!r}; {suggest(name, ARCHITECTURES)} "
            f"(if it is your own, {HOW_TO_REGISTER})"
        )
    return ARCHITECTURES[name]
