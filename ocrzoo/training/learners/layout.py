"""Where each parameter of a network lies in one flat array.

Weights, gradients and the optimizer's state all have this layout. So an update takes the same few
operations for any number of layers, and a gradient travels between devices as one array.
"""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np

from ocrzoo.training.optimizers import MatrixStack, Numbers

Shape = tuple[int, ...]

_ALIGNMENT = 64  # numbers: cuDNN's fast kernels want each array to begin at a round address
_SMALLEST_HIDDEN = 17  # rows and columns of a matrix that Muon updates


class FlatLayout:
    """It holds Muon's stacks, the other matrices, the vectors, and then what is not trained.

    Attributes:
        size: The length of the flat array. Its gaps stay zero.
        places: Each parameter's part of it.
        stacks: The part that holds each stack of hidden matrices, and their places within it.
        others: The part with all other trained parameters.
        matrices, vectors: The trained parameters once more, divided by whether they decay.
        statistics: The part that is not trained, such as BatchNorm's running means.
        hidden: The names of the parameters in the stacks.
    """

    def __init__(
        self, shapes: Mapping[str, Shape], trained: Collection[str], muon: bool, spare_work: float
    ) -> None:
        """Matrices share a stack while their filling adds at most `spare_work` to a product."""
        self.shapes, self.size = shapes, 0
        self.places: dict[str, slice] = {}
        self.hidden = [name for name in trained if muon and _is_hidden(name, shapes[name])]
        self.stacks = [self._stack(names) for names in self._grouped(spare_work)]
        rest = [name for name in trained if name not in self.hidden]
        matrices = self._add([name for name in rest if len(shapes[name]) > 1])
        self.vectors = self._add([name for name in rest if len(shapes[name]) < 2])
        self.matrices, self.others = slice(0, matrices.stop), slice(matrices.start, self.size)
        self.statistics = self._add([name for name in shapes if name not in trained])

    def views(self, flat: Numbers) -> dict[str, Numbers]:
        """Each parameter's part of a flat array, in its own shape."""
        return {name: flat[self.places[name]].reshape(own) for name, own in self.shapes.items()}

    def flatten(self, arrays: Mapping[str, np.ndarray]) -> np.ndarray:
        """A new flat array. It is zero for the parameters that are left out."""
        flat = np.zeros(self.size, np.float32)
        for name in self.shapes.keys() & arrays.keys():
            flat[self.places[name]] = arrays[name].ravel()
        return flat

    def _add(self, names: Sequence[str]) -> slice:
        first = self.size
        for name in names:
            size = math.prod(self.shapes[name])
            self.places[name] = slice(self.size, self.size + size)
            self.size += (size // _ALIGNMENT + 1) * _ALIGNMENT
        return slice(first, self.size)

    def _sides(self, names: Sequence[str]) -> np.ndarray:
        """The shorter and the longer side of each of these matrices."""
        return np.sort([_as_matrix(self.shapes[name]) for name in names], axis=1)

    def _grouped(self, spare_work: float) -> list[list[str]]:
        def waste(names: Sequence[str]) -> float:
            short, long = self._sides(names).T
            return float(np.sum(short.max() ** 2 * long.max() - short**2 * long))

        groups: list[list[str]] = []
        for name in sorted(self.hidden, key=lambda name: self._sides([name]).tolist())[::-1]:
            if not groups or waste([*groups[-1], name]) > spare_work:
                groups.append([])
            groups[-1].append(name)
        return groups

    def _stack(self, names: Sequence[str]) -> tuple[slice, MatrixStack]:
        part, sides = self._add(names), self._sides(names)
        gap = part.stop - part.start - 1  # every parameter is followed by one
        places = np.full((len(names), *sides.max(axis=0)), gap, np.int64)
        for own, name in zip(places, names, strict=True):
            numbers = np.arange(self.places[name].start, self.places[name].stop) - part.start
            matrix = numbers.reshape(_as_matrix(self.shapes[name]))
            matrix = matrix.T if len(matrix) > matrix.shape[1] else matrix
            own[: len(matrix), : matrix.shape[1]] = matrix
        return part, MatrixStack(places, np.sqrt(sides[:, 1, None, None], dtype=np.float32))


def _as_matrix(shape: Shape) -> tuple[int, int]:
    return shape[0], math.prod(shape[1:])


def _is_hidden(name: str, shape: Shape) -> bool:
    return min(_as_matrix(shape)) >= _SMALLEST_HIDDEN and not name.startswith("output")
