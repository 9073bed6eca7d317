"""What a server does with the arrays that it is sent. Workers send it this, pickled."""

from collections.abc import Collection
from enum import IntEnum
from typing import Any

from ocrzoo.backend.mxnet import mx

COLUMNS = 8


class Column(IntEnum):
    """The columns of the board: a small array on the servers, through which the workers talk.

    Each worker has a row. Rank 0's row tells the others what to do, and theirs report back.
    """

    PRESENT, STEPS, LR_SCALE, DONE, STOP, LOSS, WAIT = range(7)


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
            board[news[:, Column.PRESENT] > 0] = news[news[:, Column.PRESENT] > 0]
            weight[:] = board.reshape(weight.shape)
            self._optimizer.lr = self._peak * float(board[0, Column.LR_SCALE])
            return
        arguments = index, self._shaped(index, weight), self._shaped(index, grad), state
        if self._optimizer.aggregate_num:
            arguments = tuple([argument] for argument in arguments)  # type: ignore[assignment]
        self._optimizer.update_multi_precision(*arguments)

    def _shaped(self, index: int, array: Any) -> Any:
        """Servers hold dense arrays flat, but weight decay tells matrices from biases."""
        return array.reshape((-1, 1)) if index in self._matrices else array
