"""The default model's error on unseen weeks, beside what a plant would use instead."""
