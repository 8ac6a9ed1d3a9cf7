"""How a fit, a prediction or a drawing reports progress, and how it is stopped."""

from collections.abc import Callable

Checkpoint = Callable[[float], None]
"""Called often, from any thread, with the share of the work done. It raises to stop the work."""


def unwatched(_share: float) -> None:
    """The checkpoint of work that nobody follows."""


def stage(checkpoint: Checkpoint, start: float, end: float) -> Checkpoint:
    """The checkpoint for the part of the work between two shares."""
    return lambda share: checkpoint(start + share * (end - start))


class Parts:
    """The progress of equal parts of some work, which may run at the same time."""

    def __init__(self, checkpoint: Checkpoint, count: int) -> None:
        self._checkpoint, self._shares, self._total = checkpoint, [0.0] * count, 0.0

    def report(self, part: int, share: float) -> None:
        self._total += share - self._shares[part]
        self._shares[part] = share
        self._checkpoint(min(self._total / len(self._shares), 1.0))
