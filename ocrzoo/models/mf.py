"""Matrix factorization on sparse embeddings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ocrzoo.backend.mxnet import gluon, mx, nn
from ocrzoo.backend.types import Array, Operators


class Scorer(gluon.HybridBlock):
    """Gives `p . q + b + c`, of shape (N,), from rows of the two tables, (N, factors + 1)."""

    def __init__(self, factors: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            is_factor = np.arange(factors + 1) < factors
            self.factor_sum, self.bias_of = ColumnSum(is_factor), ColumnSum(~is_factor)

    def hybrid_forward(self, F: Operators, user: Array, item: Array) -> Array:
        return self.score(user, item)

    def score(self, user_rows: Array, item_rows: Array) -> Array:
        return self.factor_sum(user_rows * item_rows) + self.bias_of(user_rows + item_rows)


class MatrixFactorization(Scorer):
    """Predicts ratings as `mean + scale * (p . q + b + c)`.

    It takes the row numbers of users and of items, both of shape (N,), and gives ratings of shape
    (N,). Give row numbers as int32, because float32 cannot tell them apart above 2^24.

    Each row of the embeddings `user` and `item` holds the factors (p or q) and then the bias (b or
    c). Keeping both in one table halves the part of MXNet's sparse backward pass that grows with
    the number of rows.

    Args:
        users: The number of users.
        items: The number of items.
        factors: The number of latent factors.
        sparse: Whether the gradients are `row_sparse`.
        mean: The mean of the ratings.
        scale: Their standard deviation.
        bounds: The lowest and the highest rating, to which predictions are clipped.
    """

    def __init__(
        self,
        users: int = 1000,
        items: int = 1000,
        factors: int = 32,
        sparse: bool = True,
        mean: float = 0.0,
        scale: float = 1.0,
        bounds: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(factors, **kwargs)
        self.mean, self.scale, self.bounds = mean, scale, bounds
        with self.name_scope():
            options = {"weight_initializer": mx.init.Normal(0.05), "sparse_grad": sparse}
            self.user = nn.Embedding(users, factors + 1, **options)
            self.item = nn.Embedding(items, factors + 1, **options)

    def hybrid_forward(self, F: Operators, user: Array, item: Array) -> Array:
        ratings = self.score(self.user(user), self.item(item)) * self.scale + self.mean
        return F.clip(ratings, *self.bounds) if self.bounds else ratings


class ColumnSum(gluon.HybridBlock):
    """Sums the `chosen` columns of (N, C). On a CPU, a product is faster than slice and sum."""

    def __init__(self, chosen: np.ndarray, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.mask = self.params.get_constant("mask", chosen.astype(np.float32)[None])

    def hybrid_forward(self, F: Operators, rows: Array, mask: Array) -> Array:
        return F.reshape(F.FullyConnected(rows, mask, num_hidden=1, no_bias=True), (-1,))
