"""What the Gluon solver minimises."""

from collections.abc import Sequence
from typing import Any


def penalised_error(F: Any, net: Any, user: Any, item: Any, *rest: Any) -> Any:
    return error_of_rows(F, net, (net.user(user), net.item(item)), *rest)


def error_of_rows(F: Any, net: Any, rows: Sequence[Any], value: Any, *penalties: Any) -> Any:
    """Each rating's squared error, and its share of the penalties on its two rows."""
    loss = F.square(net.score(*rows) - value)
    for side, penalty in zip(rows, penalties, strict=True):
        squares = F.square(side)
        on_factors, on_bias = F.split(penalty, num_outputs=2, axis=1, squeeze_axis=True)
        loss = loss + net.factor_sum(squares) * on_factors + net.bias_of(squares) * on_bias
    return loss
