"""The `gluon` solver's step with PyTorch's kernels. It costs only the rows of its batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ocrzoo.backend.mxnet import mx
from ocrzoo.backend.mxnet.symbols import json_of
from ocrzoo.backend.pytorch import TorchContext
from ocrzoo.backend.pytorch.device import as_tensor
from ocrzoo.backend.pytorch.graph import TorchGraph
from ocrzoo.backend.pytorch.operators import Pass
from ocrzoo.backend.types import Block
from ocrzoo.ratings.solvers.gradient import RowGradient
from ocrzoo.ratings.solvers.settings import RatingSettings
from ocrzoo.store.folder import Weights
from ocrzoo.training.learners.torch_learner import TorchLearner
from ocrzoo.training.task import Batch


class TorchTableLearner(TorchLearner):
    """The tables live on the first device. Any others get only the rows of their samples."""

    def __init__(
        self,
        net: Block,
        weights: Weights,
        gradient: RowGradient,
        settings: RatingSettings,
        contexts: Sequence[TorchContext],
        overrides: Mapping[str, Any],
    ) -> None:
        super().__init__(net, weights, settings, contexts, overrides)
        self._gradient, self._dense = gradient, settings.use_dense
        self._graph: TorchGraph | None = None
        self._tables = [self._arrays[name] for name in self._names]  # of the users, and the items
        # For each row, the place in the batch of one sample that has it.
        self._places = [table.new_zeros(len(table), dtype=torch.int64) for table in self._tables]

    def _learn(self, parts: list[Batch]) -> Sequence[Tensor]:
        inputs = [f"input {number}" for number in range(len(parts[0]))]
        if not self._graph:
            outputs = self._gradient(*map(mx.sym.var, inputs))
            self._graph = TorchGraph(json_of(mx.sym.Group(list(outputs))))
        graph = self._graph
        columns = [as_tensor(np.concatenate([part[side] for part in parts])) for side in (1, 2)]
        ids = [column.long() for column in self._devices[0].upload(columns)]
        rows = [table.index_select(0, side) for table, side in zip(self._tables, ids, strict=True)]

        def gradient(number: int) -> list[Tensor]:
            device, (loss_weights, _, _, *rest) = self._devices[number], parts[number]
            given = [side.chunk(len(parts))[number].to(device.torch_device) for side in rows]
            given += device.upload([as_tensor(array) for array in (loss_weights, *rest)])
            return graph(dict(zip(inputs, given, strict=True)), Pass(device))

        errors, *sides = zip(*self._on_each_device(gradient), strict=True)
        for side, grads in enumerate(sides):
            joined = torch.cat([grad.to(self._home) for grad in grads]) if grads[1:] else grads[0]
            if self._dense:
                whole = torch.zeros_like(self._tables[side]).index_add_(0, ids[side], joined)
                self._update([self._tables[side]], [whole], [self._states[side]])
            else:
                self._update_rows(side, ids[side], rows[side], joined)
        return errors

    def _update_rows(self, side: int, ids: Tensor, rows: Tensor, grads: Tensor) -> None:
        """Every sample gets the summed gradient of its row, so that all write back equal values.

        Finding the distinct ids instead would wait for the GPU, to learn their number.
        """
        places = self._places[side]
        places.index_copy_(0, ids, torch.arange(len(ids), device=ids.device))
        shared = places.index_select(0, ids)
        sums = torch.zeros_like(rows).index_add_(0, shared, grads).index_select(0, shared)
        states = [state.index_select(0, ids) for state in self._states[side]]
        self._update([rows], [sums], [states])
        wholes = self._tables[side], *self._states[side]
        for whole, part in zip(wholes, (rows, *states), strict=True):
            whole.index_copy_(0, ids, part)
