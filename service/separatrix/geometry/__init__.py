"""The shapes that a model draws on a plane."""
