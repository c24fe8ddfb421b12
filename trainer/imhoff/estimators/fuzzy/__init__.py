"""The interval type-2 fuzzy neural network of Han, Chen, Qiao and Zhang (2017), and its type-1 baseline."""
