"""Choose how to solve a two-class SVM."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from separatrix.learning.arrays import Vector
from separatrix.learning.kernels import Kernel
from separatrix.learning.solvers.kernel_svm import solve_dual
from separatrix.learning.solvers.linear_svm import solve_linear
from separatrix.learning.solvers.problem import Problem, Solution


def solve_svm(
    problem: Problem, kernel: Kernel | None, start: Vector | None, tick: Callable[[], None]
) -> Solution:
    if kernel is not None:
        return solve_dual(problem, kernel, start, tick)
    rows, features = problem.points.shape
    if features <= max(min(rows, 1500), 100):
        return solve_linear(problem, tick)
    solution = solve_dual(problem, None, start, tick)
    return replace(solution, weights=(problem.signs * solution.alphas) @ problem.points)
