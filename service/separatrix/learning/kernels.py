"""Kernel functions."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Kernel:
    """exp(−γ‖x − z‖²), or (γ x·z + coef0)^degree."""

    name: Literal["rbf", "poly"]
    gamma: float
    degree: int = 1
    coef0: float = 0.0
