"""What the commands print for a model of ratings."""

from collections.abc import Iterator, Sequence
from typing import Any

from ocrzoo.ratings.data.reading import TableReader
from ocrzoo.ratings.serving.recommender import Recommender

_CHUNK = 100_000


def predict(
    model: Recommender, inputs: Sequence[str], on_error: object, **options: Any
) -> Iterator[tuple[dict[str, Any], tuple[str, ...]]]:
    """Rate the pairs of user and item in some tables. All are read before any result is given."""

    def knows(user: str, item: str) -> bool:
        return user in model.users or item in model.items

    for pairs in [TableReader(name, **options, is_known=knows).pairs() for name in inputs]:
        for start in range(0, len(pairs), _CHUNK):
            part = pairs[start : start + _CHUNK]
            users = [pairs.user_ids.names[row] for row in part.users.tolist()]
            items = [pairs.item_ids.names[row] for row in part.items.tolist()]
            for pair in model.predict(users, items):
                known = "known" if pair.known else "unknown"
                yield pair._asdict(), (pair.user, pair.item, f"{pair.rating:.4f}", known)


def summary(metrics: dict[str, Any], details: bool) -> list[str]:
    """Each metric beside its baselines."""
    baselines, lines, is_rated = metrics["baselines"], [], "rmse" in metrics
    for key in ("rmse", "mae") if is_rated else ():
        others = f"biases alone {baselines['biases'][key]:.4f}, mean {baselines['mean'][key]:.4f}"
        lines.append(f"  {key.upper():14}{metrics[key]:.4f}  ({others})")
    popular, kind = baselines["popularity"], "rated" if is_rated else "popular"
    for name in ("precision", "recall", "NDCG", "coverage") if metrics["ranked_users"] else ():
        key = name.lower()
        if key in metrics:  # a run of version 1 has no coverage
            title = f"{name}@{metrics['top']}"
            others = f"most {kind} items {popular[key]:.4f}"
            if before := baselines.get("bought_before"):
                others += f", what they bought before {before[key]:.4f}"
            lines.append(f"  {title:14}{metrics[key]:.4f}  ({others})")
    if "repeats" in metrics:
        lines.append(f"  {'repeats':14}{metrics['repeats']:,} of {metrics['samples']:,} pairs")
    unit, new = "ratings" if is_rated else "pairs", metrics.get("new_items")
    if new:
        found = f"{new['items']:,} without events have {new['samples']:,} of the {unit}"
        found += f"; RMSE {new['rmse']:.4f}" if "rmse" in new else ""
        if new["ranked_users"]:
            among = f"NDCG@{metrics['top']} among them {new['ndcg']:.4f}"
            found += f"; {among}  (at random {new['random_ndcg']:.4f})"
        lines.append(f"  {'new items':14}{found}")
    users, items = metrics["unknown_users"], metrics["unknown_items"]
    others = "items without history" if new else "new items"
    unknown = f"{users:,} {unit} by new users, {items:,} of {others}"
    return [*lines, f"  {'unknown':14}{unknown}"]
