"""What the networks that learn by derivatives share: their form, their solvers and their regressor."""
