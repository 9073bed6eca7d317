"""The operators that ocrzoo converts itself give MXNet's results, at any size."""

import numpy as np
import onnxruntime
import pytest

from ocrzoo.backend.mxnet import mx, nn
from ocrzoo.backend.mxnet.graph import trace
from ocrzoo.export.formats import onnx_files
from ocrzoo.store.spec import Signature


def reshape(*shape, reverse=False):
    return lambda: nn.HybridLambda(lambda F, x: F.reshape(x, shape, reverse=reverse))


LAYERS = {
    "LayerNorm": nn.LayerNorm,
    "LayerNorm of channels": lambda: nn.LayerNorm(axis=1),
    "GroupNorm": lambda: nn.GroupNorm(2),
    "Conv1D": lambda: nn.Conv1D(8, 3, padding=1, groups=8),
    "GELU": nn.GELU,
    "rsqrt": lambda: nn.HybridLambda(lambda F, x: F.rsqrt(x + 1)),
    "the rest": reshape(-4, 1, -1, -2),
    "joined": reshape(-3, 0),
    "split": reshape(0, -4, -1, 2, 0),
    "reversed": reshape(-1, 2, 0, reverse=True),
}


@pytest.mark.parametrize("name", LAYERS)
def test_onnx_runtime_agrees(name, tmp_path):
    rng, net = np.random.default_rng(0), LAYERS[name]()
    is_fixed = name == "LayerNorm"  # its weights are as long as the last axis
    batches = [rng.random((n, 8, 5 if is_fixed else 3 * n), np.float32) for n in (2, 3)]
    net.initialize()
    axes = net(mx.nd.array(batches[0])).ndim
    for weight in net.collect_params().values():
        weight.set_data(mx.nd.array(rng.normal(size=weight.shape)))
    inputs = {"data": ("batch", 8, 5 if is_fixed else "width")}
    expected = [net(mx.nd.array(batch)).asnumpy() for batch in batches]
    files = onnx_files(trace(net, inputs), Signature(inputs, np.float32, (None,) * axes))
    files["model.onnx"](path := tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(path)
    for batch, wanted in zip(batches, expected, strict=True):
        np.testing.assert_allclose(session.run(None, {"data": batch})[0], wanted, atol=1e-4)
