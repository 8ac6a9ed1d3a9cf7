"""Column scaling, fitted on the training rows."""

from dataclasses import dataclass

import numpy as np

from separatrix.learning.arrays import Matrix, Vector


@dataclass(frozen=True, eq=False)
class Scaling:
    """Maps a point x to (x − offset) / scale."""

    offset: Vector
    scale: Vector

    def apply(self, points: Matrix) -> Matrix:
        if not self.offset.any() and np.all(self.scale == 1):
            return points
        scaled = points - self.offset
        scaled /= self.scale
        return scaled
