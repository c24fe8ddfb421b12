"""A model as ONNX, flat coefficients or C."""
