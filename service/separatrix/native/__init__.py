"""Compiling, SIMD and threads: the only code that touches numba's internals."""
