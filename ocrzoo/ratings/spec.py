"""The description of a trained model of ratings or of implicit feedback."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta, Struct, convert, structs, to_builtins

from ocrzoo.backend.types import Array, Operators
from ocrzoo.ratings.data.features import Column
from ocrzoo.ratings.weighting import UserRule, Weighting
from ocrzoo.store.spec import Count, Inputs, Number, Signature, Size, Spec

_Factors = Annotated[int, Meta(ge=1, le=4096)]
_Amount = Annotated[float, Meta(ge=0, le=1e30)]


class _Arguments(Struct):
    users: Size
    items: Size
    factors: _Factors
    mean: Number
    scale: Annotated[float, Meta(gt=0, le=1e30)]


class TrainingData(Struct):
    """What a model was trained on."""

    kind: Literal["planted", "table"]  # generated ratings, or a user's
    fingerprint: str  # a digest of all the ratings of the run
    samples: Count = 0  # the number of training ratings
    held_out: Count = 0  # the number of ratings that history.npz marks as held out
    feedback: Literal["ratings", "implicit"] = "ratings"
    # For implicit feedback, the run's --columns and --time-column, which later tables may share.
    columns: Annotated[tuple[str, ...], Meta(min_length=2, max_length=3)] = ()
    time_column: str | None = None
    updates: tuple[str, ...] = ()  # a digest of each table that --update has added


class Blend(Struct, frozen=True):
    """How features and events make an item's row of a table.

    Attributes:
        penalty: That of the ridge regression from the features to the rows.
        events: The features count as much as so many of the item's events.
        boost: The factor of what the features give.
    """

    penalty: _Amount = 10.0
    events: _Amount = 1.0
    boost: _Amount = 1.0


class ItemFeatures(Struct):
    """How a catalogue was used. `blends` has one for "ranking" and, with ratings, for "ratings"."""

    id_column: str
    columns: list[Column]
    with_events: Size  # so many of the first items have events, and the others are new
    blends: dict[str, Blend]


class _Stored(Struct):
    arguments: _Arguments
    data: TrainingData
    users: list[str]
    items: list[str]
    rmse: _Amount | None = None
    weighting: dict[str, _Amount] | None = None
    new_user: dict[str, _Amount] | None = None
    item_features: ItemFeatures | None = None


@dataclass(frozen=True)
class RatingSpec(Spec):
    """`arguments` also hold the mean, the scale and the bounds of the ratings."""

    users: list[str]  # the id of each row of the table of users
    items: list[str]
    rmse: float | None  # on the held-out ratings; None for implicit feedback
    data: TrainingData
    ranking: tuple[Weighting, UserRule] | None  # how its ranking factors were fitted
    item_features: ItemFeatures | None = None

    export_arguments: ClassVar[Mapping[str, Any]] = {"sparse": False}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> RatingSpec:
        stored, ranking = convert(content, _Stored), None
        if stored.data.feedback == "ratings":
            convert(content["rmse"], _Amount)
            convert(content["arguments"]["bounds"], tuple[Number, Number])
        if stored.data.feedback == "implicit" or stored.weighting:
            convert(content["weighting"]["factor_size"], _Factors)
            ranking = Weighting(**content["weighting"]), UserRule(**content["new_user"])
        top = content["architecture"], content["arguments"], stored.users, stored.items, stored.rmse
        return cls(*top, stored.data, ranking, stored.item_features)

    def to_json(self) -> dict[str, Any]:
        data = {k: one for k, one in structs.asdict(self.data).items() if one not in (None, ())}
        top = {k: one for k, one in vars(self).items() if one is not None and k != "data"}
        if ranking := top.pop("ranking", None):
            top = {"weighting": ranking[0]._asdict(), "new_user": ranking[1]._asdict(), **top}
        if self.item_features:
            top["item_features"] = to_builtins(self.item_features)
        return {"family": "ratings", "data": data, **top}

    def signature(self) -> Signature:
        return Signature({"user": ("batch",), "item": ("batch",)}, np.int64, ("batch",))

    def example_inputs(self, count: int, shape: tuple[int, ...] = ()) -> Inputs:
        rng, sizes = np.random.default_rng(0), {"user": len(self.users), "item": len(self.items)}
        return {name: rng.integers(size, size=count) for name, size in sizes.items()}

    def export_checks(self) -> Iterator[Inputs]:
        """The last row of each table, and random rows."""
        yield {"user": np.array([len(self.users) - 1]), "item": np.array([len(self.items) - 1])}
        yield from map(self.example_inputs, (3, 1000))

    def graph_output(self, F: Operators, output: Array) -> Array:
        return F.identity(output, name="ratings")

    def output_scale(self) -> float:
        return float(max(1.0, self.arguments["scale"], abs(self.arguments["mean"]) / 100))
