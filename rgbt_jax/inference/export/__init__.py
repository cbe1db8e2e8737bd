"""A model as an ONNX file, translated from its traced JAX program."""
