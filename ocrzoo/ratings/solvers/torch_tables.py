"""The `gluon` solver's step with PyTorch's kernels. It costs only the rows of its batch."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.backend.pytorch.device import as_tensor, device_threads, open_device
from ocrzoo.backend.pytorch.graph import TorchGraph
from ocrzoo.backend.pytorch.operators import Pass
from ocrzoo.backend.types import Network
from ocrzoo.ratings.serving.factorization import ITEM, USER
from ocrzoo.ratings.solvers.gradient import RowGradient, stored_state
from ocrzoo.ratings.solvers.problem import with_constants
from ocrzoo.store.folder import Weights
from ocrzoo.training.optimizers import Optimizer
from ocrzoo.training.task import WHOLE, Batch


class TorchTableLearner:
    """The tables live on the first device. Any others get only the rows of their samples."""

    def __init__(
        self,
        net: Network,
        start: Weights,
        gradient: RowGradient,
        optimizer: Optimizer,
        contexts: Sequence[TorchContext],
        dense: bool,
    ) -> None:
        self.net, self._gradient, self._optimizer, self._dense = net, gradient, optimizer, dense
        self._devices, self._threads = list(map(open_device, contexts)), device_threads(contexts)
        self._home = self._devices[0]
        self._graph: TorchGraph | None = None
        self.restore(start, 0)
        # For each row, the place in the batch of one sample that has it.
        self._places = [table.new_zeros(len(table), dtype=torch.int64) for table in self._tables]

    def step(self, batch: Batch, lr_scale: float) -> Callable[[], float]:
        parts = WHOLE.split(batch, min(len(self._devices), len(batch[0])))
        graph = self._graph = self._graph or TorchGraph(self._gradient.graph(len(parts[0])))
        self._updates += 1
        with self._home.computing():
            ids = [column.long() for column in self._home.upload(list(map(as_tensor, batch[:2])))]
            rows = [one.index_select(0, own) for one, own in zip(self._tables, ids, strict=True)]
            pieces = [side.split([len(part[0]) for part in parts]) for side in rows]

            def gradient(number: int) -> list[Tensor]:
                if number >= len(parts):
                    return []
                device, (loss_weights, _, _, *rest) = self._devices[number], parts[number]
                given = [device.put(side[number]) for side in pieces]
                given += device.upload([as_tensor(array) for array in (loss_weights, *rest)])
                return graph({str(n): one for n, one in enumerate(given)}, Pass(device))

            results = filter(None, self._threads.map(gradient))
            errors, *grads = map(self._joined, zip(*results, strict=True))
            for side in range(2):
                self._update(side, ids[side], rows[side], grads[side], lr_scale)
            return self._home.read_later(errors.sum())

    def wait(self) -> None:
        self._home.wait()

    def weights(self) -> Weights:
        return with_constants(
            dict(zip((USER, ITEM), map(self._home.get, self._tables), strict=True))
        )

    def state(self) -> Weights:
        return self.weights() | {name: self._home.get(one) for name, one in self._state.items()}

    def restore(self, state: Weights, step: int) -> None:
        arrays, self._updates = stored_state(self._optimizer, state, step)
        self._tables = [self._home.put(state[name].copy()) for name in (USER, ITEM)]
        self._state = {name: self._home.put(array) for name, array in arrays.items()}

    def _joined(self, parts: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(map(self._home.put, parts))) if parts[1:] else parts[0]

    def _update(self, side: int, ids: Tensor, rows: Tensor, grads: Tensor, lr_scale: float) -> None:
        """Every sample gets the summed gradient of its row, so that all write back equal values.

        Finding the distinct ids instead would wait for the GPU, to learn their number.
        """
        table, schedule = self._tables[side], (self._optimizer.lr * lr_scale, self._updates)
        state = [one for name, one in self._state.items() if f".{side}." in name]
        if self._dense:
            whole = torch.zeros_like(table).index_add_(0, ids, grads)
            self._optimizer.update(table, whole, state, *schedule)
            return
        places = self._places[side]
        places.index_copy_(0, ids, torch.arange(len(ids), device=ids.device))
        shared = places.index_select(0, ids)
        sums = torch.zeros_like(rows).index_add_(0, shared, grads).index_select(0, shared)
        own_state = [array.index_select(0, ids) for array in state]
        self._optimizer.update(rows, sums, own_state, *schedule)
        for whole, part in zip((table, *state), (rows, *own_state), strict=True):
            whole.index_copy_(0, ids, part)
