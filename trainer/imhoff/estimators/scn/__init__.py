"""Stochastic configuration networks (Wang and Li 2017), plain and regularised."""
