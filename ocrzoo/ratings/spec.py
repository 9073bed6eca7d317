"""The description of a trained model of ratings or of implicit feedback."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ocrzoo.ratings.weighting import UserRule, Weighting
from ocrzoo.store.rules import TEXT, check, list_of, number, one_of, optional, whole
from ocrzoo.store.spec import Inputs, Signature, Spec

_RULES = {
    "users": list_of(TEXT),
    "items": list_of(TEXT),
    "arguments.users": whole(1),
    "arguments.items": whole(1),
    "arguments.factors": whole(1, 4096),
    "arguments.mean": number(),
    "arguments.scale": number(1e-45),
    "data.kind": one_of("planted", "table"),
    "data.fingerprint": TEXT,
    "data.samples": optional(whole(1)),
    "data.held_out": optional(whole(0)),
    "data.feedback": optional(one_of("ratings", "implicit")),
    "data.columns": optional(list_of(TEXT, 2, 3)),
    "data.time_column": optional(TEXT),
    "data.updates": optional(list_of(TEXT)),
}
_RANKING_RULES = {
    **{f"weighting.{key}": number(0) for key in Weighting._fields},
    "weighting.factor_size": whole(1, 4096),
    **{f"new_user.{key}": number(0) for key in UserRule._fields},
}
_RATINGS_RULES = {"rmse": number(0), "arguments.bounds": list_of(number(), 2, 2)}


@dataclass(frozen=True)
class RatingSpec(Spec):
    """`arguments` also hold the mean, the scale and the bounds of the ratings."""

    users: list[str]  # the id of each row of the table of users
    items: list[str]
    rmse: float | None  # on the held-out ratings; None for implicit feedback
    kind: str  # "planted" for generated ratings, and "table" for a user's
    fingerprint: str  # a digest of all the ratings of the run
    samples: int = 0  # the number of training ratings
    held_out: int = 0  # the number of ratings that history.npz marks as held out
    feedback: str = "ratings"  # or "implicit"
    ranking: tuple[Weighting, UserRule] | None = None  # how the factors for lists were fitted
    # For implicit feedback, the run's --columns and --time-column, which later tables may share.
    columns: Sequence[str] = ()
    time_column: str | None = None
    updates: tuple[str, ...] = ()  # a digest of each table that --update has added

    export_arguments: ClassVar[Mapping[str, Any]] = {"sparse": False}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> RatingSpec:
        check(content, _RULES)
        top: Any = (
            content.get(key) for key in ("architecture", "arguments", "users", "items", "rmse")
        )
        data = content["data"]
        counts, ranking = (data.get("samples", 0), data.get("held_out", 0)), None
        if (feedback := data.get("feedback") or "ratings") == "ratings":
            check(content, _RATINGS_RULES)
        if feedback == "implicit" or content.get("weighting"):
            check(content, _RANKING_RULES)
            ranking = Weighting(**content["weighting"]), UserRule(**content["new_user"])
        rest = data["kind"], data["fingerprint"], *counts, feedback, ranking
        layout = tuple(data.get("columns", ())), data.get("time_column")
        updates = tuple(data.get("updates", ()))
        return cls(*top, *rest, *layout, updates)  # type: ignore[call-arg]

    def to_json(self) -> dict[str, Any]:
        top = {key: own for key, own in vars(self).items() if own is not None}
        data = {
            key: top.pop(key) for key in ("kind", "samples", "held_out", "fingerprint", "feedback")
        }
        optional_data = {key: top.pop(key, None) for key in ("columns", "time_column", "updates")}
        data |= {key: own for key, own in optional_data.items() if own}
        if ranking := top.pop("ranking", None):
            top = {"weighting": ranking[0]._asdict(), "new_user": ranking[1]._asdict(), **top}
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

    def graph_output(self, F: Any, output: Any) -> Any:
        return F.identity(output, name="ratings")

    def output_scale(self) -> float:
        return float(max(1.0, self.arguments["scale"], abs(self.arguments["mean"]) / 100))
