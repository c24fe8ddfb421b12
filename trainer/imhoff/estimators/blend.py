"""A weighted sum of networks as one network. Hidden layers of one kind become one wide layer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from imhoff_edge.arrays import Floats
from imhoff_edge.model.blocks import Activation, Chain, Dense, Function, Sum


def blend(members: Iterable[tuple[Chain, Floats]]) -> Chain:
    """The sum of network(x) @ mix over the members, which all take the same inputs."""
    layers: dict[Function, list[tuple[Dense, Dense]]] = defaultdict(list)
    linear: list[Dense] = []
    branches: list[Chain] = []
    for chain, mix in (term for member in members for term in _terms(*member)):
        match chain:
            case (Dense() as hidden, Activation(function), Dense(weights, bias)):
                layers[function].append((hidden, Dense(weights @ mix, bias @ mix)))
            case (Dense(weights, bias),):
                linear.append(Dense(weights @ mix, bias @ mix))
            case _:
                branches.append((*chain, Dense(mix, np.zeros(mix.shape[1]))))
    for function, pairs in layers.items():
        inner, outer = zip(*pairs, strict=True)
        wide = Dense(np.hstack([d.weights for d in inner]), np.hstack([d.bias for d in inner]))
        output = Dense(np.vstack([d.weights for d in outer]), np.sum([d.bias for d in outer], axis=0))
        branches.append((wide, Activation(function), output))
    if linear:
        branches.append((Dense(np.sum([d.weights for d in linear], 0), np.sum([d.bias for d in linear], 0)),))
    return branches[0] if len(branches) == 1 else (Sum(np.ones(len(branches)), tuple(branches)),)


def _terms(chain: Chain, mix: Floats) -> Iterator[tuple[Chain, Floats]]:
    match chain:
        case (Sum(weights, branches),):
            for weight, branch in zip(weights, branches, strict=True):
                yield from _terms(branch, weight * mix)
        case _:
            yield chain, mix
