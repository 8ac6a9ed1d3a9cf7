"""Every proof that a hard margin is impossible is refused when it is sent alone."""

from dataclasses import replace

import numpy as np
import pytest

from separatrix.core.points import sparse
from separatrix.errors import IllConditioned, NotSeparable
from tests.samples import clouds, fitted, labelled
from tests.solvers.problems import awkward_problem

KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "poly", "degree": 2},
    {"kernel": "poly", "degree": 3},
    {"kernel": "poly", "degree": 2, "coef0": 1},
]


def proof_of(dataset, **settings):
    with pytest.raises(NotSeparable) as refusal:
        fitted(dataset, hard_margin=True, **settings)
    return np.array(refusal.value.facts["rows"])


def assert_refused_alone(dataset, rows, **settings):
    present, codes = np.unique(dataset.codes[rows], return_inverse=True)
    proof_of(replace(dataset.take(rows), classes=tuple(present.tolist()), codes=codes), **settings)


@pytest.mark.parametrize("scaling", ["none", "standard", "auto"])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_a_proof_for_awkward_rows_is_refused_alone(kernel, scaling):
    settings, proofs = kernel | {"scaling": scaling}, 0
    for seed in range(40):
        dataset, _ = awkward_problem(seed, "linear", most_rows=150)
        if dataset.points.shape[1] > 5:
            continue
        try:
            fitted(dataset, hard_margin=True, **settings)
        except NotSeparable as refusal:
            assert_refused_alone(dataset, np.array(refusal.facts["rows"]), **settings)
            proofs += 1
        except IllConditioned:
            continue
    assert proofs


@pytest.mark.parametrize("kernel", [KERNELS[0], *KERNELS[2:]], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_a_proof_among_several_classes_is_refused_alone(kernel, seed):
    dataset = clouds(150, (0, 1, 2), features=2, apart=1, seed=seed)
    rows = proof_of(dataset, **kernel)
    assert len(rows) < 40
    assert_refused_alone(dataset, rows, **kernel)


@pytest.mark.parametrize("settings", [{}, {"kernel": "poly", "degree": 1, "coef0": 1}], ids=str)
def test_a_proof_among_copies_names_rows_that_differ(settings):
    dataset = labelled([[0]] * 200 + [[1]] * 200 + [[2]] * 200, [0] * 200 + [1] * 200 + [0] * 200)
    assert proof_of(dataset, **settings).tolist() == [0, 200, 400]


@pytest.mark.parametrize("kind", [np.asarray, sparse])
@pytest.mark.parametrize(("rows", "features"), [(20, 300), (400, 1200), (150, 5000)])
def test_a_row_between_two_others_is_found_among_wide_rows(kind, rows, features):
    dataset = clouds(rows, features=features, apart=0)
    dataset.points[np.abs(dataset.points) < 2] = 0
    dataset.points[7] = (dataset.points[3] + dataset.points[11]) / 2
    dataset.codes[[3, 7, 11]] = 0, 1, 0
    dataset = replace(dataset, points=kind(dataset.points))
    assert proof_of(dataset).tolist() == [3, 7, 11]
    assert_refused_alone(dataset, np.array([3, 7, 11]))
