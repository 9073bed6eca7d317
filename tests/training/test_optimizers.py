"""The optimizers, on NumPy's arrays and PyTorch's tensors, against MXNet's own and formulas."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ocrzoo.backend.mxnet import mx, nd
from ocrzoo.training.learners.layout import FlatLayout
from ocrzoo.training.optimizers import MatrixStack, Optimizer
from ocrzoo.training.row_updates import sum_by_row, update_rows

LIBRARIES = pytest.mark.parametrize("array", [np.array, torch.tensor], ids=["numpy", "torch"])


def mxnet_updater(optimizer):
    options = {"learning_rate": optimizer.lr, "wd": optimizer.wd, "clip_gradient": optimizer.clip}
    options |= {
        "sgd": {"momentum": optimizer.momentum},
        "nag": {"momentum": optimizer.momentum},
        "adam": {"beta1": optimizer.momentum, "beta2": 0.99},
        "rmsprop": {},
    }.get(optimizer.name, {"eps": optimizer.damping})
    return mx.optimizer.get_updater(
        mx.optimizer.create(optimizer.name, rescale_grad=optimizer.rescale, **options)
    )


def states_of(updater):
    state = updater.states[0] if isinstance(updater.states[0], tuple) else [updater.states[0]]
    return [one.asnumpy() for one in state if one is not None]


def updated(optimizer, start, grads, array):
    weight = array(start)
    state = [array(np.zeros(shape, "f4")) for shape in optimizer.state_shapes(start.shape)]
    for step, grad in enumerate(grads, 1):
        optimizer.decay(weight, optimizer.lr)
        optimizer.update(weight, array(grad), state, optimizer.lr, step)
    return weight, state


@LIBRARIES
@pytest.mark.parametrize("momentum", [0.0, 0.8])
@pytest.mark.parametrize("name", ["sgd", "nag", "adam", "rmsprop", "adagrad", "groupadagrad"])
def test_the_weights_and_the_state_are_those_of_mxnets_optimizer(name, momentum, array):
    start, *grads = np.random.default_rng(0).standard_normal((5, 6, 4), np.float32)
    # MXNet's GroupAdaGrad has no decay, and its Nesterov decays a weight that it has already moved.
    has_decay = name != "groupadagrad" and (name, momentum) != ("nag", 0.8)
    wd, clip = 0.1 * has_decay, 1.0 if name in ("sgd", "nag") else None
    optimizer = Optimizer(name, 0.05, momentum, wd, rescale=2.0, clip=clip, damping=0.3)
    updater, expected = mxnet_updater(optimizer), nd.array(start)
    for grad in grads:
        updater(0, nd.array(grad), expected)
    weight, state = updated(optimizer, start, grads, array)
    for ours, theirs in zip(
        (weight, *state), (expected.asnumpy(), *states_of(updater)), strict=True
    ):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.parametrize("name", ["sgd", "adam", "adagrad", "groupadagrad"])
def test_an_update_of_some_rows_is_mxnets_sparse_one(name):
    rng, optimizer = np.random.default_rng(0), Optimizer(name, 0.05, 0.8)
    table = rng.standard_normal((20, 4), np.float32)
    state = [np.zeros(shape, "f4") for shape in optimizer.state_shapes(table.shape)]
    updater, expected = mxnet_updater(optimizer), nd.array(table)
    for step in range(1, 5):
        ids, grads, whole = rng.integers(20, size=9), rng.random((9, 4), "f4"), 0 * table
        np.add.at(whole, ids, grads)
        updater(0, nd.array(whole).tostype("row_sparse"), expected)
        update_rows(optimizer, False, table, *sum_by_row(ids, grads), state, 0.05, step)
    np.testing.assert_allclose(table, expected.asnumpy(), atol=1e-5)


@LIBRARIES
def test_adamw_matches_its_formula(array):
    start, *grads = np.random.default_rng(0).standard_normal((4, 5, 3), np.float32)
    weight, mean, variance = start, 0, 0
    for step, grad in enumerate(grads, 1):
        mean, variance = 0.9 * mean + 0.1 * grad, 0.99 * variance + 0.01 * grad**2
        move = mean / (1 - 0.9**step) / np.sqrt(variance / (1 - 0.99**step))
        weight = weight - 0.01 * (move + 0.5 * weight)
    found, _ = updated(Optimizer("adamw", 0.01, 0.9, 0.5), start, grads, array)
    np.testing.assert_allclose(found, weight, atol=1e-5)


def orthogonalised(momentum):
    left, values, right = np.linalg.svd(momentum.reshape(len(momentum), -1), False)
    values /= np.linalg.norm(values) + 1e-10
    for _ in range(3):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    move = left * values @ right
    return 0.3 * max(move.shape) ** 0.5 * move.reshape(momentum.shape)


@LIBRARIES
@pytest.mark.parametrize(("spare_work", "stacks"), [(0, 3), (1e9, 1)])
def test_muon_follows_the_orthogonalised_momentum_of_each_matrix(spare_work, stacks, array):
    shapes = {"wide": (20, 4, 3, 3), "tall": (64, 32), "twin": (32, 64), "unused": (17, 17)}
    rng, optimizer = np.random.default_rng(0), Optimizer("muon", 0.01, 0.9)
    layout = FlatLayout(shapes, list(shapes), True, spare_work)
    weights, momenta = (array(layout.flatten({})) for _ in range(2))
    expected, momentum = dict.fromkeys(shapes, 0), dict.fromkeys(shapes, 0)
    for _ in range(3):
        grads = {name: rng.normal(size=shapes[name]) * (name != "unused") for name in shapes}
        flat = array(layout.flatten(grads))
        for part, stack in layout.stacks:
            arrays = weights[part], flat[part], momenta[part]
            optimizer.update_matrices(*arrays, 0.01, MatrixStack(*map(array, stack)))
        for name, grad in grads.items():
            momentum[name] = 0.9 * momentum[name] + grad
            expected[name] = expected[name] - 0.01 * orthogonalised(grad + 0.9 * momentum[name])
    assert len(layout.stacks) == stacks
    np.testing.assert_allclose(weights, layout.flatten(expected), atol=1e-6)


@given(st.lists(st.lists(st.integers(1, 40), min_size=1, max_size=3), min_size=2, max_size=6))
def test_each_parameter_has_its_own_aligned_place_in_the_part_of_its_kind(sizes):
    shapes = {str(number): tuple(shape) for number, shape in enumerate(sizes)}
    layout = FlatLayout(shapes, list(shapes)[1:], True, 1000)
    flat = layout.flatten({name: np.full(shape, 1 + int(name)) for name, shape in shapes.items()})
    for name, view in layout.views(flat).items():
        kind = layout.matrices if len(shapes[name]) > 1 else layout.vectors
        part = layout.statistics if name == "0" else kind
        assert (flat[part] == 1 + int(name)).sum() == view.size == (view == 1 + int(name)).sum()
        assert layout.places[name].start % 64 == 0
