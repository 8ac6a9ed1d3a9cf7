"""How a fit reports progress, and how it is stopped."""

from collections.abc import Callable

Checkpoint = Callable[[float], None]
"""Called often, from any thread, with the share of the work done. It raises to stop the fit."""


def unwatched(_share: float) -> None:
    """The checkpoint of a fit that nobody follows."""


def stage(checkpoint: Checkpoint, start: float, end: float) -> Checkpoint:
    """The checkpoint for the part of the work between two shares."""
    return lambda share: checkpoint(start + share * (end - start))
