"""The gradient that the Gluon solver follows.

A rating's loss is its squared error plus its share of the L2 penalties on its two rows. Autograd
would take some forty operators through the rows for that. Written out, the gradient of each row is
a weighted sum of three vectors, which is one product.
"""

from collections.abc import Sequence

from ocrzoo.backend.mxnet import autograd, gluon
from ocrzoo.backend.types import Array, Block, Operators


class RowGradient(gluon.HybridBlock):
    """Gives each rating's weighted squared error, and the gradients of its user's and item's rows.

    A row holds `factors` factors and then a bias. A penalty has the shape (N, 2): its strength on
    the factors, and on the bias.
    """

    def __init__(self, factors: int) -> None:
        super().__init__()
        self._factors = factors

    def backward(self, rows: Sequence[Array], loss_weights: Array, *rest: Array) -> Array:
        """Queue the backward pass from `rows`, which autograd has recorded. Gives the errors."""
        near = (side.as_in_context(loss_weights.context) for side in rows)
        errors, *gradients = self(*near, loss_weights, *rest)
        heads = [
            grad.as_in_context(side.context) for grad, side in zip(gradients, rows, strict=True)
        ]
        autograd.backward(list(rows), heads)
        return errors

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


class TableObjective:
    """The `Objective` of a block that holds the tables.

    With one device, the items' table may live on another context than the batch.
    """

    def __init__(self, net: Block, gradient: RowGradient) -> None:
        self._net, self._gradient = net, gradient
        self.hybridize = self._gradient.hybridize

    def row_gradients(self, loss_weights: Array, user: Array, item: Array, *rest: Array) -> Array:
        """What the `RowGradient` gives for a batch. The tables' gradients are left alone."""
        return self._gradient(self._net.user(user), self._net.item(item), loss_weights, *rest)

    def backward(self, loss_weights: Array, user: Array, item: Array, *rest: Array) -> Array:
        homes = self._net.item.weight.list_ctx()
        if len(homes) == 1:
            item = item.as_in_context(homes[0])
        with autograd.record():
            rows = self._net.user(user), self._net.item(item)
        return self._gradient.backward(rows, loss_weights, *rest)
