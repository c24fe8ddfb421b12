"""The candidates of the default model. A learner turns a lesson into a chain of blocks."""
