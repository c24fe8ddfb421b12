"""A model as ONNX, flat coefficients or C."""

from imhoff_export.formats import FORMATS, export_model

__all__ = ["FORMATS", "export_model"]
