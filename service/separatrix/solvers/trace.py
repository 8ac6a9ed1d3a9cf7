"""Record the steps of one solve, and report its progress."""

import math

from separatrix.core.progress import Checkpoint
from separatrix.core.reports import Step, StepName

_FIRST_VIOLATION, _LAST_VIOLATION = 2.0, 1e-8


class Trace:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._share = checkpoint, 0.0
        self._work: dict[StepName, tuple[int, int]] = {}

    @property
    def steps(self) -> tuple[Step, ...]:
        return tuple(Step(name, *work) for name, work in self._work.items())

    def record(self, name: StepName, rows: int, iterations: int = 1) -> None:
        most, total = self._work.get(name, (0, 0))
        self._work[name] = max(most, rows), total + iterations

    def reached(self, violation: float) -> None:
        """Note the progress, as the share of the digits that the KKT violation has to lose."""
        if _LAST_VIOLATION < violation < _FIRST_VIOLATION:
            digits = math.log(_FIRST_VIOLATION / _LAST_VIOLATION)
            self._share = max(self._share, math.log(_FIRST_VIOLATION / violation) / digits)

    def checkpoint(self) -> None:
        """Report the progress. This raises if the fit is to stop."""
        self._checkpoint(self._share)
