"""What to learn from."""

from dataclasses import dataclass, replace

from separatrix.learning.arrays import Indices, Matrix, Vector
from separatrix.learning.columns import Encoding

Label = str | bool | int | float


@dataclass(frozen=True, eq=False)
class Dataset:
    points: Matrix
    """(rows, features): finite, C-contiguous float64, with missing cells filled in."""
    classes: tuple[Label, ...]
    """The distinct labels, sorted."""
    codes: Indices
    """Each row's position in `classes`."""
    weights: Vector | None = None
    sent_rows: Indices | None = None
    """Each row's index as it was sent, where rows were skipped."""
    feature_names: tuple[str, ...] | None = None
    encoding: Encoding | None = None
    """How a file's columns became features."""

    def as_sent(self, rows: Indices) -> Indices:
        return rows if self.sent_rows is None else self.sent_rows[rows]

    def split(self, kept: Indices, held_out: Indices) -> tuple["Dataset", Matrix]:
        """A fold: the rows to train on and the points to test, filled in from `kept` alone."""
        training = replace(
            self,
            points=self.points[kept],
            codes=self.codes[kept],
            weights=None if self.weights is None else self.weights[kept],
            sent_rows=self.as_sent(kept),
        )
        return training, self.points[held_out]
