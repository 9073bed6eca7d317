"""The `gluon` solver for implicit feedback: the loss of `weighting`, with in-batch negatives.

A batch is a random sample of the pairs that occurred. Its first items are the negatives of all its
users, and its first users those of all its items. So a step touches only the rows of its pairs. A
row turns up as often as it has pairs, and its part as a negative is divided by that number.
"""

import math
from typing import Any

import numpy as np

from ocrzoo.backend.types import Array, Operators
from ocrzoo.ratings.settings import RatingSettings
from ocrzoo.ratings.solvers.gluon import GluonSolver, batch_size_for
from ocrzoo.ratings.solvers.gradient import RowGradient
from ocrzoo.ratings.solvers.problem import ImplicitProblem
from ocrzoo.ratings.solvers.solver import RatingBatches
from ocrzoo.seeds import Stream, rng_for
from ocrzoo.training.hardware import Hardware
from ocrzoo.training.task import WHOLE, Batch, Shard

NEGATIVES = 128  # for each pair, of users and also of items
_RATE = 0.4  # of the learning rates for ratings
_FULL_RATE_FACTORS = 176


class NegativesSolver(GluonSolver):
    damping = 1e-4
    compute_advice = 'the als solver (`solver="als"`) or a GPU (`gpus=0`)'

    def defaults(self, problem: Any, hardware: Hardware) -> dict[str, Any]:
        size = batch_size_for(len(problem.ratings), hardware, largest_on_a_cpu=2048)
        optimizer, epochs = self._optimizer, 20.0 if len(problem.ratings) < 500_000 else 12.0
        # Every factor takes a step of about this size, so a longer row needs a smaller one.
        scale = min(1.0, math.sqrt(_FULL_RATE_FACTORS / (self.request.factor_size or 1)))
        rate = round(_RATE * scale * self._rates[optimizer], 6)
        return {"batch_size": size, "optimizer": optimizer, "lr": rate, "epochs": epochs}

    def batches(self, problem: Any, settings: RatingSettings) -> RatingBatches:
        return PairBatches(problem, settings)

    def gradient(self, problem: Any, settings: RatingSettings) -> RowGradient:
        mean_weight = 1 + float(problem.weighted.confidence.mean())
        return NegativesGradient(len(problem.ratings), mean_weight)


class PairBatches(RatingBatches):
    """The pairs are shuffled anew for every epoch, so that each meets other negatives."""

    def __init__(self, problem: ImplicitProblem, settings: RatingSettings) -> None:
        shares = [1 / np.maximum(side, 1).astype(np.float32) for side in problem.ratings.counts()]
        sides = zip(problem.weighted.penalties, shares, strict=True)
        super().__init__(problem, settings, [np.stack([p * share, share], 1) for p, share in sides])
        self._weighted = problem.weighted

    def __call__(self, number: int, shard: Shard = WHOLE) -> Batch:
        epoch, place = divmod(number, self.epoch_steps)
        chosen = self._order(epoch)[place :: self.epoch_steps]
        users, items = self._ratings.users[chosen], self._ratings.items[chosen]
        weights = self._weighted.confidence[chosen], self._weighted.targets[chosen]
        return users, items, *weights, self._by_row[0][users], self._by_row[1][items]

    def _shuffle(self, epoch: int) -> np.ndarray:
        return rng_for(self._seed, Stream.ORDER, epoch).permutation(len(self._ratings))


class NegativesGradient(RowGradient):
    """Gives each pair's weighted squared error, and the gradients of its user's and item's rows.

    Each of `shares` has the shape (N, 2): a row's penalty, and 1, both over its number of pairs.
    The loss is divided by `mean_weight`, so that one learning rate serves any confidence.
    """

    def __init__(self, pairs: int, mean_weight: float) -> None:
        super().__init__(0)
        self._pairs, self._mean_weight = pairs, mean_weight

    def hybrid_forward(
        self,
        F: Operators,
        user: Array,
        item: Array,
        loss_weights: Array,
        confidence: Array,
        target: Array,
        *shares: Array,
    ) -> Array:
        def column(values: Array) -> Array:
            return F.reshape(values, (-1, 1))

        def first(values: Array) -> Array:
            return F.slice(values, 0, NEGATIVES)

        error = (
            F.reshape(F.linalg.gemm2(F.expand_dims(user, 1), F.expand_dims(item, 2)), -1) - target
        )
        slope, counts = column(confidence * error - target), F.sign(first(loss_weights))
        # A pair is no negative of its own, and a sample that only fills the batch is nobody's.
        places = column(F.contrib.arange_like(loss_weights))
        others = F.broadcast_mul(
            F.broadcast_not_equal(places, F.transpose(first(places))), F.reshape(counts, (1, -1))
        )
        others = F.broadcast_div(others * self._pairs, F.sum(others, 1, keepdims=True) + 1e-6)
        amounts = column(loss_weights) * (2 / self._mean_weight)
        sides = [F.split(side, 2) for side in shares]
        gradients = []
        for rows, other, (penalty, share), (_, other_share) in zip(
            (user, item), (item, user), sides, sides[::-1], strict=True
        ):
            negatives = first(other)
            scores = F.dot(rows, negatives, transpose_b=True) * others
            scores = F.broadcast_mul(scores, share * amounts)
            push = F.dot(scores, F.broadcast_mul(negatives, first(other_share)))
            gradients.append(
                push
                + F.broadcast_mul(other, slope * amounts)
                + F.broadcast_mul(rows, penalty * amounts)
            )
        return (1 + confidence) * F.square(error) * loss_weights / self._mean_weight, *gradients
