"""What runs a network: the kernels of MXNet, PyTorch and ONNX Runtime, and their devices."""
