"""One against one: from the scores of pairs to the scores of classes."""

import numpy as np

from separatrix.native.arrays import Matrix
from separatrix.native.compiled import compiled


@compiled
def class_scores(pair_scores: Matrix, n_classes: int) -> Matrix:
    """Each class's votes, plus its summed scores s as s / (3(|s| + 1)), which only breaks ties."""
    scores = np.zeros((len(pair_scores), n_classes))
    sums = np.zeros(n_classes)
    for row in range(len(pair_scores)):
        pair = 0
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                score = pair_scores[row, pair]
                scores[row, second if score > 0 else first] += 1
                sums[second] += score
                sums[first] -= score
                pair += 1
        for code in range(n_classes):
            scores[row, code] += sums[code] / (3 * (abs(sums[code]) + 1))
            sums[code] = 0
    return scores
