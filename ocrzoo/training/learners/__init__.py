"""One step of training, with the kernels of MXNet or of PyTorch."""
