"""Ratings that are generated from known ("planted") factors."""

import numpy as np

from ocrzoo.errors import SettingsError
from ocrzoo.ratings.data.arrays import Ids, Ratings

_CHUNK = 1 << 18


def planted_ratings(
    users: int, items: int, count: int, factors: int, noise: float, rng: np.random.Generator
) -> Ratings:
    """`count` distinct pairs rated 3.5 + biases + a product of so many factors + Gaussian noise.

    No model can have a held-out RMSE below `noise`. A few users and items hold most ratings.
    """
    if count > users * items // 2:
        raise SettingsError(
            f"{count:,} ratings would fill over half of {users:,} users by {items:,} items: "
            "lower `epoch_size`, or set more users and items"
        )
    pairs = np.empty(0, np.int64)
    while len(pairs) < count:
        more = 1000 + int(1.2 * (count - len(pairs)))
        drawn = _skewed(rng, users, more, 1.5) * items + _skewed(rng, items, more, 2.5)
        pairs = np.unique(np.concatenate([pairs, drawn]))
    rng.shuffle(pairs)
    user, item = (part.astype(np.int32) for part in np.divmod(pairs[:count], items))
    spread = np.append(np.full(factors, (0.5 / factors) ** 0.25), 0.35).astype(np.float32)
    p, q = (
        rng.standard_normal((rows, factors + 1), np.float32) * spread for rows in (users, items)
    )
    values = 3.5 + noise * rng.standard_normal(count, np.float32)
    for start in range(0, count, _CHUNK):
        part = slice(start, start + _CHUNK)
        a, b = p[user[part]], q[item[part]]
        values[part] += np.einsum("nk,nk->n", a[:, :-1], b[:, :-1]) + a[:, -1] + b[:, -1]
    return Ratings(
        Ids(list(map(str, range(users)))), Ids(list(map(str, range(items)))), user, item, values
    )


def _skewed(rng: np.random.Generator, rows: int, count: int, power: float) -> np.ndarray:
    return (rows * rng.random(count) ** power).astype(np.int64)
