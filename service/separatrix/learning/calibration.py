"""Scores to probabilities."""

from dataclasses import dataclass

from separatrix.learning.arrays import Indices, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Calibration:
    slopes: Vector

    def probabilities(self, pair_scores: Matrix, codes: Indices) -> Matrix:
        """(rows, classes), largest at each row's predicted class, `codes`."""
        raise NotImplementedError
