"""What a server does with the arrays that it is sent. Workers send it this, pickled."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ocrzoo._mxnet import mx

# The board has a row for each worker. Rank 0's row gives the orders.
PRESENT, STEPS, RATE, DONE, STOP, LOSS, WAIT = range(7)
COLUMNS = 8


class ServerRule(mx.optimizer.Optimizer):
    """Keeps the boards, and applies `optimizer` to everything else.

    A server ignores `set_learning_rate`, and a schedule by steps could not follow a budget in
    seconds. So every server holds a board, and takes the rate from rank 0's row of it.
    """

    def __init__(self, boards: Collection[int], optimizer: Any, matrices: Collection[int]) -> None:
        super().__init__()
        self._boards, self._optimizer, self._matrices = boards, optimizer, matrices
        self._peak = optimizer.lr

    def create_state(self, index: int, weight: Any) -> Any:
        if index in self._boards:
            return None
        return self._optimizer.create_state(index, self._shaped(index, weight))

    def update(self, index: int, weight: Any, grad: Any, state: Any) -> None:
        if index in self._boards:
            board, news = (array.asnumpy().reshape(-1, COLUMNS) for array in (weight, grad))
            board[news[:, PRESENT] > 0] = news[news[:, PRESENT] > 0]
            weight[:] = board.reshape(weight.shape)
            self._optimizer.lr = self._peak * float(board[0, RATE])
            return
        arguments = index, self._shaped(index, weight), self._shaped(index, grad), state
        if self._optimizer.aggregate_num:
            arguments = tuple([argument] for argument in arguments)  # type: ignore[assignment]
        self._optimizer.update_multi_precision(*arguments)

    def _shaped(self, index: int, array: Any) -> Any:
        """Servers hold dense arrays flat, but weight decay tells matrices from biases."""
        return array.reshape((-1, 1)) if index in self._matrices else array
