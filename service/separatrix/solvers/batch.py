"""Solve all the two-class problems of a class scheme.

Pairs of small classes go to `pairs`, wide linear problems to `wide`, and other pairs to
`large_pairs`. Whatever those screens leave, or don't bring to the certificate, goes to `solve_svm`,
which starts where they stopped.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from separatrix.core.kernels import Kernel
from separatrix.core.points import Points, SparsePoints, dense
from separatrix.core.progress import Checkpoint, Parts, stage
from separatrix.core.scheme import OneVsOne, Scheme
from separatrix.core.spec import PerceptronSpec
from separatrix.native.arrays import Indices, Vector
from separatrix.native.threads import cores
from separatrix.solvers.answers import Answers, Entries
from separatrix.solvers.large_pairs import LargePairs
from separatrix.solvers.pairs import SMALL_CLASS, PairScreen
from separatrix.solvers.perceptron import solve_perceptron
from separatrix.solvers.problem import Inseparable, Problem, WarmStart
from separatrix.solvers.svm import MOST_ROWS_SOLVED_WHOLE, solve_svm
from separatrix.solvers.wide import group_size, screen_wide
from separatrix.solvers.wide_points import WidePoints

_WORTH_A_THREAD = 600
"""A smaller problem spends its time in Python, where threads only get in each other's way."""
_SCREENED_SHARE = 0.9
_MANY_CLASSES, _MANY_ROWS = 16, 1000
# Up to these numbers of features, Newton's method in the primal is the better screen.
_WIDE = 100
_WIDE_FOR_MANY_CLASSES = 24
_WIDE_FOR_TWO_CLASSES = 320
_WIDE_AND_SPARSE = 1000
_STIFF = 15


class InseparableProblem(Inseparable):
    """Says which of the problems it was, and has its rows by their number among all the points."""

    def __init__(self, rows: Indices, problem: int) -> None:
        super().__init__(rows)
        self.problem = problem


class Batch:
    """The problems of some points, of which every class has at least one.

    With a `tolerance`, that KKT violation is enough, in place of the certificate. Each solve
    starts from the last, so costs must not fall; `reused` keeps more for that.
    """

    def __init__(
        self,
        points: Points,
        codes: Indices,
        scheme: Scheme,
        kernel: Kernel | None,
        tolerance: float | None = None,
        reused: bool = False,
    ) -> None:
        self._points, self._codes, self._scheme, self._kernel = points, codes, scheme, kernel
        self._tolerance, self._reused = tolerance, reused
        self._start = Entries.none(scheme.n_problems)
        self._warm_starts: dict[int, WarmStart] = {}
        self._pairs = None
        if isinstance(scheme, OneVsOne) and (scheme.n_problems > 1 or tolerance):
            self._pairs = PairScreen(points, codes, scheme.n_classes, kernel, reused)

    def solve_svms(self, costs: Vector, checkpoint: Checkpoint) -> Answers:
        """Solve all, or raise `InseparableProblem` or `OutOfPrecision` and keep the last start."""
        width = 0 if self._kernel else self._points.shape[1]
        answers = Answers(self._start, len(costs), width, self._scheme)
        if self._pairs and (share := _SCREENED_SHARE * self._pairs.share):
            self._pairs.run(costs, answers, self._tolerance, stage(checkpoint, 0, share))
            checkpoint = stage(checkpoint, share, 1)
        if not answers.solved.all():
            solve = partial(self._solve_group, costs, answers, answers.entries())
            self._spread(solve, np.flatnonzero(~answers.solved), checkpoint, self._group_size)
        self._start = answers.entries()
        return answers

    def solve_perceptrons(
        self, weights: Vector, spec: PerceptronSpec, history_length: int, checkpoint: Checkpoint
    ) -> Answers:
        answers = Answers(self._start, len(weights), self._points.shape[1], self._scheme)

        def solve(group: list[int], checkpoints: list[Checkpoint]) -> None:
            rows = self._rows_of(group[0])
            signs = self._scheme.signs(self._codes[rows], group[0])
            problem = Problem(self._points_of(rows), signs, weights[rows])
            solution = solve_perceptron(problem, spec, history_length, checkpoints[0])
            answers.record(group[0], rows, problem.signs, solution)

        self._spread(solve, np.arange(self._scheme.n_problems), checkpoint, 1)
        return answers

    def _spread(
        self,
        solve: Callable[[list[int], list[Checkpoint]], None],
        problems: Indices,
        checkpoint: Checkpoint,
        most_together: int,
    ) -> None:
        """Call `solve` on even groups of the problems, with a checkpoint for each problem."""
        progress, count = Parts(checkpoint, len(problems)), len(problems)
        n_groups = math.ceil(count / most_together)

        def solve_group(group: int) -> None:
            parts = range(group * count // n_groups, (group + 1) * count // n_groups)
            checkpoints: list[Checkpoint] = [partial(progress.report, part) for part in parts]
            with np.errstate(all="ignore"):  # overflow ends up in the certificate
                solve(problems[parts.start : parts.stop].tolist(), checkpoints)
            for report in checkpoints:
                report(1.0)

        scheme = self._scheme
        rows_in_each = len(self._codes) * scheme.own_problems.shape[1] / scheme.n_problems
        if rows_in_each < _WORTH_A_THREAD:
            for group in range(n_groups):
                solve_group(group)
        else:
            cores.map(solve_group, range(n_groups))

    def _solve_group(
        self,
        all_costs: Vector,
        answers: Answers,
        entries: Entries,
        group: list[int],
        checkpoints: list[Checkpoint],
    ) -> None:
        """Solve problems that have the same rows."""
        rows = self._rows_of(group[0])
        codes, costs = self._codes[rows], all_costs[rows]
        signs = [self._scheme.signs(codes, index) for index in group]
        starts = [entries.alphas(index, rows) for index in group]
        shares = [stage(checkpoint, 0, _SCREENED_SHARE) for checkpoint in checkpoints]
        if self._is_wide and not (self._needs_cvxopt and self._is_stiff(costs)):
            points = self._points_of(rows)
            wide = self._wide_points or WidePoints(points)
            problems = [Problem(points, own, costs) for own in signs]
            for at, each in enumerate(screen_wide(wide, problems, starts, self._tolerance, shares)):
                starts[at] = each.alphas
                answers.steps.extend(each.steps)
                if each.answer and not self._needs_cvxopt:
                    answers.record(group[at], rows, signs[at], each.answer)
        elif self._large_pairs and self._is_large_pair(group[0]):
            classes = self._scheme.classes_of(group[0])
            starts[0] = self._large_pairs.screen(
                group[0], classes, all_costs, entries, answers, self._tolerance, shares[0]
            )
        else:
            shares = []
        if shares:
            checkpoints = [stage(checkpoint, _SCREENED_SHARE, 1) for checkpoint in checkpoints]

        def finish(at: int) -> None:
            index, alphas = group[at], starts[at]
            problem = Problem(self._points_of(rows), signs[at], costs)
            start = None
            if alphas is not None and not problem.is_hard and alphas.sum() < np.inf:
                start = WarmStart(alphas)
            try:
                with np.errstate(all="ignore"):
                    solution = solve_svm(
                        problem,
                        self._kernel,
                        checkpoints[at],
                        start=self._warm_starts.get(index, start),
                        tolerance=self._tolerance,
                        one_of_many=not self._needs_cvxopt,
                    )
            except Inseparable as proof:
                raise InseparableProblem(rows[proof.rows], index) from None
            answers.record(index, rows, problem.signs, solution)
            if self._reused and self._kernel:  # its scores save a pass over the kernel matrix
                self._warm_starts[index] = solution.warm_start

        for index in group:
            if answers.solved[index]:
                self._warm_starts.pop(index, None)
        cores.map(finish, [at for at, index in enumerate(group) if not answers.solved[index]])

    def _rows_of(self, index: int) -> Indices:
        if self._shares_rows:
            return np.arange(len(self._codes))
        return self._scheme.rows_of(index, self._members)

    def _is_large_pair(self, index: int) -> bool:
        """Whether `pairs` passed it over."""
        sizes = (len(self._members[code]) for code in self._scheme.classes_of(index))
        return max(sizes) > SMALL_CLASS

    def _is_stiff(self, costs: Vector) -> bool:
        """Whether C·‖x‖² is so large that Newton's method would likely beat descent."""
        sample = dense(self._points[:: len(costs) // 64])
        return not costs.mean() * sample.var(axis=0).sum() < _STIFF

    def _points_of(self, rows: Indices) -> Points:
        return self._points if len(rows) == len(self._codes) else self._points[rows]

    @cached_property
    def _wide_points(self) -> WidePoints | None:
        """The points as `wide` takes them, made once if every problem has all the rows."""
        return WidePoints(self._points) if self._is_wide and self._shares_rows else None

    @property
    def _shares_rows(self) -> bool:
        return self._scheme.n_problems == 1 or not isinstance(self._scheme, OneVsOne)

    @cached_property
    def _large_pairs(self) -> LargePairs | None:
        if self._pairs is None or self._scheme.n_problems == 1:
            return None
        return LargePairs(self._points, self._members, self._kernel)

    @cached_property
    def _members(self) -> list[Indices]:
        ends = np.bincount(self._codes).cumsum()
        return np.split(np.argsort(self._codes, kind="stable"), ends[:-1])

    @cached_property
    def _is_wide(self) -> bool:
        """Whether the problems go to `wide` first."""
        rows, features = len(self._points), int(self._points.shape[1])
        if self._kernel:
            return False
        if self._scheme.n_problems > 1 or self._tolerance:
            faces_many = self._shares_rows and self._scheme.n_problems >= _MANY_CLASSES
            return features > (_WIDE_FOR_MANY_CLASSES if faces_many else _WIDE)
        if isinstance(self._points, SparsePoints):
            return features > _WIDE_AND_SPARSE and rows > MOST_ROWS_SOLVED_WHOLE
        return features > _WIDE_FOR_TWO_CLASSES and rows > _MANY_ROWS

    @property
    def _needs_cvxopt(self) -> bool:
        """Whether this is a two-class fit that isn't finished until cvxopt has had its turn."""
        is_wide_and_sparse = self._is_wide and isinstance(self._points, SparsePoints)
        return self._scheme.n_problems == 1 and not (self._tolerance or is_wide_and_sparse)

    @property
    def _group_size(self) -> int:
        return group_size(self._points) if self._scheme.n_problems > 1 and self._wide_points else 1
