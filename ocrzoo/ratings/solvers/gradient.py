"""The gradient that the Gluon solver follows.

A rating's loss is its squared error plus its share of the L2 penalties on its two rows. Autograd
would take some forty operators through the rows for that. Written out, the gradient of each row is
a weighted sum of three vectors, which is one product.
"""

import numpy as np

from ocrzoo.backend.mxnet import gluon, mx
from ocrzoo.backend.mxnet.symbols import json_of
from ocrzoo.backend.types import Array, Operators
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.store.folder import Weights
from ocrzoo.training.optimizers import Optimizer


class RowGradient(gluon.HybridBlock):
    """Gives each rating's weighted squared error, and the gradients of its user's and item's rows.

    A row holds `factors` factors and then a bias. A penalty has the shape (N, 2): its strength on
    the factors, and on the bias.
    """

    def __init__(self, factors: int) -> None:
        super().__init__()
        self._factors = factors

    def graph(self, inputs: int) -> str:
        """Its symbol's JSON, for PyTorch. The inputs are named by their numbers."""
        return json_of(mx.sym.Group(list(self(*(mx.sym.var(str(n)) for n in range(inputs))))))

    def hybrid_forward(
        self,
        F: Operators,
        user: Array,
        item: Array,
        loss_weights: Array,
        value: Array,
        *penalties: Array,
    ) -> Array:
        last = self._factors
        b, c = (F.reshape(F.slice_axis(rows, 1, last, None), -1) for rows in (user, item))
        # The rows' product includes that of the biases, which are to be added instead.
        product = F.FullyConnected(user * item, F.ones((1, last + 1)), no_bias=True, num_hidden=1)
        error = F.reshape(product, -1) - b * c + b + c - value
        amounts: list[Array] = []
        for side, (bias, other_bias) in enumerate([(b, c), (c, b)]):
            on_factors, on_bias = F.split(penalties[side], 2, axis=1, squeeze_axis=True)
            amounts += (error, on_factors) if side else (on_factors, error)
            amounts.append(error * (1 - other_bias) + (on_bias - on_factors) * bias)
        scaled = F.broadcast_mul(F.stack(*amounts, axis=1), F.reshape(loss_weights * 2, (-1, 1)))
        vectors = F.concat(user, item, F.one_hot(F.zeros_like(value) + last, last + 1), dim=1)
        both = F.linalg.gemm2(F.reshape(scaled, (0, 2, 3)), F.reshape(vectors, (0, 3, -1)))
        return F.square(error) * loss_weights, *F.split(both, 2, axis=1, squeeze_axis=True)


def stored_state(optimizer: Optimizer, state: Weights, step: int) -> tuple[Weights, int]:
    """A copy of the optimizer's arrays for the two tables, and the number of its steps so far.

    It starts afresh if `state` holds only the tables, as when it last ran on servers.
    """
    arrays = {}
    for side, table in enumerate((USER, ITEM)):
        for slot, shape in enumerate(optimizer.state_shapes(state[table].shape)):
            name = f"optimizer.{side}.{slot}"
            arrays[name] = state[name].copy() if name in state else np.zeros(shape, np.float32)
    return arrays, step if arrays.keys() <= state.keys() else 0
