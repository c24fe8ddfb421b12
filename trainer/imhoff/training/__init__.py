"""From what was read to a model with its verdict."""

from imhoff.training.train import Trained, train

__all__ = ["Trained", "train"]
