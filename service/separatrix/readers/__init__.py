"""Bytes to a dataset: JSON, npy, LIBSVM and tables."""
