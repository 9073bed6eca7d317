"""A graph network that tells what each run of words on a page is, and which belong together."""

from typing import Any

from ocrzoo.backend.mxnet import gluon, nn
from ocrzoo.backend.types import Array, Operators

_SIDES = 4


class PageLayoutNet(gluon.HybridBlock):
    """Each round passes messages between neighbours, so a node learns of those further away.

    It takes features of shape (N, features), and the numbers of each node's four neighbours, of
    shape (N, 4). It gives logits of shape (N, kinds + 4): those of the kind of a node's block, and
    for each neighbour that of being in the same block.

    Args:
        features: The number of a node's features.
        kinds: The number of kinds of blocks.
        width: The size of a node's state.
        rounds: The number of rounds.
    """

    def __init__(
        self, features: int, kinds: int, width: int = 80, rounds: int = 6, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        with self.name_scope():
            self.embedding = _perceptron(features, 2 * width, width)
            self.rounds = nn.HybridSequential(prefix="")
            self.rounds.add(
                *(_perceptron((1 + _SIDES) * width, width, width) for _ in range(rounds))
            )
            self.output = _perceptron((1 + _SIDES) * width, width, kinds + _SIDES)

    def hybrid_forward(self, F: Operators, features: Array, neighbours: Array) -> Array:
        def with_neighbours(states: Array) -> Array:
            return F.concat(states, F.flatten(F.take(states, neighbours)), dim=1)

        states = self.embedding(features)
        for update in self.rounds:
            states = states + update(with_neighbours(states))
        return self.output(with_neighbours(states))


def _perceptron(inputs: int, hidden: int, outputs: int) -> Any:
    layers = nn.HybridSequential(prefix="")
    layers.add(nn.Dense(hidden, "relu", in_units=inputs), nn.Dense(outputs, in_units=hidden))
    return layers
