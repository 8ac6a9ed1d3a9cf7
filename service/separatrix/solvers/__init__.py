"""Solvers for a model's two-class problems. `batch` chooses among them."""
