"""An ONNX graph from an image to its text, for programs in any language."""
