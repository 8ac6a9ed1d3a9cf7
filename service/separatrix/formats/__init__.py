"""Bytes to datasets, and models to bytes."""
