"""The validated content of `model.json`. Each family has a subclass of `Spec`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from msgspec import Meta

Inputs = dict[str, np.ndarray]  # the arrays that a graph takes, by name
Shape = tuple[int | str, ...]  # a name stands for a size that may vary

# Types of entries, for `msgspec.convert`. A bound also rules out NaN.
Count = Annotated[int, Meta(ge=0, le=2**31)]
Size = Annotated[int, Meta(ge=1, le=2**31)]
LayerWidth = Annotated[int, Meta(ge=1, le=2048)]
Number = Annotated[float, Meta(ge=-1e30, le=1e30)]


class Signature(NamedTuple):
    """The inputs of a graph by name, their type, and the shape of its output."""

    inputs: dict[str, Shape]
    dtype: type
    output: Shape


@dataclass(frozen=True)
class Spec(ABC):
    """All that is needed to use a trained model, apart from its weights."""

    architecture: str
    arguments: Mapping[str, Any]  # those that build the architecture's block

    export_arguments: ClassVar[Mapping[str, Any]] = {}  # these replace `arguments` in an export

    @classmethod
    @abstractmethod
    def from_json(cls, content: Mapping[str, Any]) -> Spec:
        """Read any released version. Raises KeyError or ValueError for a missing or bad entry."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The content of `model.json`, apart from its version and its list of files."""

    @abstractmethod
    def signature(self) -> Signature:
        """The inputs and the output of the exported graph."""

    @abstractmethod
    def example_inputs(self, count: int, shape: tuple[int, ...] = ()) -> Inputs:
        """A random batch of `count` samples. `shape` is that of one sample, if it may vary."""

    @abstractmethod
    def export_checks(self) -> Iterator[Inputs]:
        """The batches on which an export must agree with its model."""

    @abstractmethod
    def graph_output(self, F: Any, output: Any) -> Any:
        """The output of the exported graph, from that of the block. `F` is `mx.sym` or `mx.nd`."""

    def output_scale(self) -> float:
        """The size of a typical output, to which the tolerance of an export is relative."""
        return 1.0

    def generator_settings(self) -> dict[str, Any]:
        """The training settings, besides `init`, that generate this model's kind of data."""
        return {}
