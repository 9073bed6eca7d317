"""What a server does with the arrays that it is sent. Its rule reaches it as JSON."""

import ctypes
import sys
from enum import IntEnum
from typing import Any

import msgspec
import numpy as np

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.transfer import host_array
from ocrzoo.backend.types import NDArray
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.row_updates import update_rows

MATRICES, VECTORS = 0, 1  # the keys of a network's weights; only the first decay
FIRST_BOARD = 1_000_000
COLUMNS = 8


class StatusColumn(IntEnum):
    """The columns of the status table: an array on the servers, through which the workers talk.

    Each worker has a row. Rank 0's row tells the others what to do, and theirs report back.
    A server that has a rule says so in the last column.
    """

    PRESENT, STEPS, LR_SCALE, DONE, STOP, LOSS, WAIT, HAS_RULE = range(COLUMNS)


class Rule(msgspec.Struct, forbid_unknown_fields=True):
    """`dense`: whether a table's rows are all updated, and not just those that have a gradient."""

    optimizer: Optimizer
    dense: bool = False


class _Updater:
    """Keeps the status table, and applies the rule to everything else.

    A schedule by steps could not follow a budget in seconds. So every server holds that table, and
    takes the learning rate from rank 0's row of it.
    """

    def __init__(self, rule: Rule) -> None:
        self._rule, self._lr = rule, 0.0
        self._states: dict[int, list[np.ndarray]] = {}
        self._steps: dict[int, int] = {}

    def __call__(self, key: int, sent: NDArray, stored: NDArray) -> None:
        stored.wait_to_read()
        optimizer, weight = self._rule.optimizer, host_array(stored)
        if key >= FIRST_BOARD:
            status, news = weight.reshape(-1, COLUMNS), sent.asnumpy().reshape(-1, COLUMNS)
            status[news[:, StatusColumn.PRESENT] > 0] = news[news[:, StatusColumn.PRESENT] > 0]
            status[:, StatusColumn.HAS_RULE] = 1
            self._lr = optimizer.lr * float(status[0, StatusColumn.LR_SCALE])
            return
        if key not in self._states:
            self._states[key] = [
                np.zeros(one, "f4") for one in optimizer.state_shapes(weight.shape)
            ]
        self._steps[key] = self._steps.get(key, 0) + 1
        rest = self._states[key], self._lr, self._steps[key]
        if sent.stype == "row_sparse":
            ids = sent.indices.asnumpy()
            grads = sent.data.asnumpy() if len(ids) else weight[:0]
            update_rows(optimizer, self._rule.dense, weight, ids, grads, *rest)
        else:
            if key == MATRICES:
                optimizer.decay(weight, self._lr)
            optimizer.update(weight, sent.asnumpy(), *rest)


def run_server(store: Any) -> None:
    """Serve until the job is done. MXNet's own server would unpickle the commands that it gets."""

    @ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)
    def obey(command: int, body: bytes, unused: int) -> None:
        try:
            rule = msgspec.json.decode(body, type=Rule)
        except (msgspec.DecodeError, UnicodeError):
            print("warning: a server has ignored a command that is no rule", file=sys.stderr)
        else:
            store._set_updater(_Updater(rule))

    mx.base.check_call(mx.base._LIB.MXKVStoreRunServer(store.handle, obey, None))
