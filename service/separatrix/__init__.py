"""Exact SVMs and perceptrons behind a REST API."""
