"""The wavelet network of Zhou and Zhao, tuned on the shape of its error density and on trend fit."""
