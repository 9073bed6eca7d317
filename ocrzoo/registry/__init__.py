"""The families and the architectures by name. Nothing here loads MXNet or NumPy."""
