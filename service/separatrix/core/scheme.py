"""Class schemes: which two-class problems stand for the classes, and how their scores combine.

A problem has a positive class. Its negative side is one other class, or all the others.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from separatrix.native.arrays import Indices, Matrix, Vector
from separatrix.native.compiled import compiled

Multiclass = Literal["one_vs_one", "one_vs_rest"]


@dataclass(frozen=True)
class Scheme(ABC):
    n_classes: int

    @property
    @abstractmethod
    def n_problems(self) -> int: ...

    @property
    @abstractmethod
    def positives(self) -> Indices:
        """The class that a positive score favours, in each problem."""

    @property
    @abstractmethod
    def own_problems(self) -> Indices:
        """(classes, n): the problems that each class's rows take part in, in rising order."""

    @abstractmethod
    def classes_of(self, problem: int) -> list[int]:
        """The classes that name a problem: both of a pair, or the one that faces the rest."""

    @abstractmethod
    def rows_of(self, problem: int, members: list[Indices]) -> Indices:
        """A problem's rows in rising order, given the rows of each class."""

    @abstractmethod
    def own_position(self, codes: Indices, problems: Indices) -> Indices:
        """Where each problem stands among the `own_problems` of its class in `codes`."""

    @abstractmethod
    def class_scores(self, problem_scores: Matrix) -> Matrix:
        """From (rows, problems) to (rows, classes), where a row's label has the largest."""

    @abstractmethod
    def summed_by_class(self, values: Matrix) -> Matrix:
        """From (n, problems) to (n, classes): what favours each class, less what opposes it."""

    def signs(self, codes: Indices, problems: Indices | int) -> Vector:
        """yᵢ: 1 for a row of the problem's positive class, and otherwise −1."""
        return np.where(codes == self.positives[problems], 1.0, -1.0)

    def labels(self, problem_scores: Matrix) -> Indices:
        """The class that each row is given. A tie goes to the first."""
        if self.n_problems == 1:
            return (problem_scores[:, 0] > 0).astype(np.int64)
        return np.asarray(self.class_scores(problem_scores).argmax(axis=1))


class OneVsOne(Scheme):
    """A problem for each pair, in the order (0, 1), (0, 2), …, (1, 2), …; the second is positive.

    A class's score is its votes, plus its summed scores s as s / (3(|s| + 1)) to break ties.
    """

    @property
    def n_problems(self) -> int:
        return math.comb(self.n_classes, 2)

    @cached_property
    def pairs(self) -> tuple[Indices, Indices]:
        """Each problem's negative class, and its positive one."""
        codes = np.arange(self.n_classes)
        negatives, positives = np.nonzero(codes[:, None] < codes)
        return negatives.copy(), positives.copy()

    @property
    def positives(self) -> Indices:
        return self.pairs[1]

    @cached_property
    def own_problems(self) -> Indices:
        problems = np.empty((self.n_classes, self.n_classes - 1), np.int64)
        first, second = self.pairs
        problems[first, second - 1] = problems[second, first] = np.arange(self.n_problems)
        return problems

    def classes_of(self, problem: int) -> list[int]:
        return [int(side[problem]) for side in self.pairs]

    def rows_of(self, problem: int, members: list[Indices]) -> Indices:
        both = np.concatenate([members[code] for code in self.classes_of(problem)])
        return np.sort(both, kind="stable")

    def own_position(self, codes: Indices, problems: Indices) -> Indices:
        first, second = (side[problems] for side in self.pairs)
        return np.where(codes == first, second - 1, first)

    def class_scores(self, problem_scores: Matrix) -> Matrix:
        return _votes(np.ascontiguousarray(problem_scores), self.n_classes)

    def summed_by_class(self, values: Matrix) -> Matrix:
        codes = np.arange(self.n_classes)
        sums = [
            values[:, problems] @ self.signs(codes[code : code + 1], problems)
            for code, problems in enumerate(self.own_problems)
        ]
        return np.column_stack(sums)


class OneVsRest(Scheme):
    """A problem for each class, on all the rows. A class's score is its own problem's."""

    @property
    def n_problems(self) -> int:
        return self.n_classes

    @cached_property
    def positives(self) -> Indices:
        return np.arange(self.n_classes)

    @property
    def own_problems(self) -> Indices:
        return np.broadcast_to(self.positives, (self.n_classes, self.n_classes))

    def classes_of(self, problem: int) -> list[int]:
        return [problem]

    def rows_of(self, problem: int, members: list[Indices]) -> Indices:
        return np.sort(np.concatenate(members), kind="stable")

    def own_position(self, codes: Indices, problems: Indices) -> Indices:
        return problems

    def class_scores(self, problem_scores: Matrix) -> Matrix:
        return problem_scores

    def summed_by_class(self, values: Matrix) -> Matrix:
        return values


def scheme_of(multiclass: Multiclass | None, n_classes: int) -> Scheme:
    """Two classes are one problem under either name."""
    if n_classes == 2:
        return TWO_CLASSES
    return OneVsRest(n_classes) if multiclass == "one_vs_rest" else OneVsOne(n_classes)


TWO_CLASSES = OneVsOne(2)


@compiled
def _votes(pair_scores: Matrix, n_classes: int) -> Matrix:
    scores = np.zeros((len(pair_scores), n_classes))
    sums = np.zeros(n_classes)
    for row in range(len(pair_scores)):
        start = np.uint64(0)
        for first in range(n_classes):
            # Unsigned indices and no branch let this loop vectorise.
            after, later = np.uint64(first + 1), np.uint64(n_classes - first - 1)
            lost, total = 0.0, 0.0
            for other in range(later):
                score = pair_scores[row, start + other]
                won = 1.0 if score > 0 else 0.0
                scores[row, after + other] += won
                sums[after + other] += score
                lost += won
                total += score
            scores[row, first] += later - lost
            sums[first] -= total
            start += later
        for code in range(n_classes):
            scores[row, code] += sums[code] / (3 * (abs(sums[code]) + 1))
            sums[code] = 0
    return scores
