"""What `training.solver` and `training.steps` say is what ran, also when cvxopt does nothing."""

from dataclasses import replace

import numpy as np
import pytest
from cvxopt import solvers

from separatrix.core.kernels import Kernel
from separatrix.core.points import SparsePoints, sparse
from separatrix.core.progress import unwatched
from separatrix.solvers import primal
from separatrix.solvers.problem import Problem, WarmStart
from separatrix.solvers.svm import solve_svm
from tests.samples import clouds, fitted, labelled
from tests.solvers.problems import alphas_of, awkward_problem, worst_violation

SETTINGS = [
    {"kernel": "linear"},
    {"kernel": "rbf"},
    {"kernel": "poly", "coef0": 1},
    {"kernel": "linear", "hard_margin": True},
    {"kernel": "rbf", "hard_margin": True},
]
SCREENS = {"smo", "newton", "coordinate_descent"}


def steps_of(outcome):
    return {step.name: step for step in outcome.steps}


def rows_for(settings, rows, features=3):
    return clouds(rows, features=features, apart=5 if "hard_margin" in settings else 1)


def returns_its_start(*_, initvals, **__):
    return initvals | {"status": "optimal", "iterations": 7, "gap": 0.0}


def raises(*_, **__):
    raise ValueError("Rank(A) < p or Rank([P; A; G]) < n")


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize(("rows", "features"), [(4, 3), (100, 3), (100, 300)])
def test_up_to_100_rows_go_to_cvxopt_whole(settings, rows, features):
    dataset = rows_for(settings, rows, features)
    dataset.points[1], dataset.codes[1] = dataset.points[0], dataset.codes[0]
    training = fitted(dataset, **settings).training
    steps = steps_of(training)
    assert (training.solver, training.converged, steps["cvxopt"].rows) == ("cvxopt", True, rows)
    assert steps["cvxopt"].iterations > 1
    assert not SCREENS & steps.keys()


@pytest.mark.parametrize("settings", SETTINGS[:3], ids=str)
@pytest.mark.parametrize("rows", [101, 2000])
def test_more_rows_give_cvxopt_the_undecided_ones(settings, rows):
    training = fitted(rows_for(settings, rows), **settings).training
    steps = steps_of(training)
    assert training.solver == "cvxopt"
    assert training.steps[0].name in SCREENS
    assert steps["cvxopt"].rows < steps["certificate"].rows == rows


def test_newton_goes_on_from_where_smo_stopped(monkeypatch):
    dataset = clouds(200, features=10, apart=0.5)
    after_smo = fitted(dataset).training
    monkeypatch.setattr(primal, "_MOST_ROWS_FOR_SMO", 0)
    alone = fitted(dataset).training
    assert "smo" in steps_of(after_smo)
    assert steps_of(after_smo)["newton"].iterations < steps_of(alone)["newton"].iterations
    assert after_smo.objective == pytest.approx(alone.objective, rel=1e-9)


def test_the_iterations_are_cvxopts_own(monkeypatch):
    results, coneqp = [], solvers.coneqp

    def counted(*arguments, **options):
        results.append(coneqp(*arguments, **options))
        return results[-1]

    monkeypatch.setattr(solvers, "coneqp", counted)
    steps = steps_of(fitted(clouds(80), kernel="rbf").training)
    assert steps["cvxopt"].iterations == sum(result["iterations"] for result in results)


@pytest.mark.parametrize("stub", [returns_its_start, raises])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize(("rows", "features"), [(6, 2), (90, 3), (300, 3), (2000, 3), (60, 200)])
def test_a_cvxopt_that_does_nothing_gets_no_credit(stub, settings, rows, features, monkeypatch):
    dataset = rows_for(settings, rows, features)
    expected = fitted(dataset, **settings).training.objective
    monkeypatch.setattr(solvers, "coneqp", stub)
    model = fitted(dataset, **settings)
    steps = steps_of(model.training)
    assert model.training.solver == model.reports[0].solver
    assert model.training.solver in SCREENS & steps.keys()
    assert "cvxopt" not in steps
    assert "failed_qp" in steps
    assert model.training.converged
    assert model.training.objective == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("kernel", [None, Kernel("rbf", 0.3)])
@pytest.mark.parametrize("rows", [60, 1500])
def test_at_a_loose_tolerance_the_screen_answers_and_a_start_saves_steps(kernel, rows):
    dataset = clouds(rows, apart=1)
    problem = Problem(dataset.points, 2.0 * dataset.codes - 1, np.ones(rows))
    exact = solve_svm(problem, kernel, unwatched)
    cold = solve_svm(problem, kernel, unwatched, tolerance=1e-3)
    warm = solve_svm(problem, kernel, unwatched, start=exact.warm_start, tolerance=1e-3)
    for solution in (cold, warm):
        assert "cvxopt" not in steps_of(solution)
        assert solution.scores == pytest.approx(exact.scores, abs=0.03)
    work = [sum(s.iterations for s in each.steps if s.name in SCREENS) for each in (warm, cold)]
    assert work[0] < work[1]


@pytest.mark.parametrize("kernel", [None, Kernel("rbf", 0.3)])
@pytest.mark.parametrize("rows", [200, 900])
def test_any_start_ends_at_the_optimum(kernel, rows):
    dataset = clouds(rows, apart=1)
    problem = Problem(dataset.points, 2.0 * dataset.codes - 1, np.ones(rows))
    start = WarmStart(np.random.default_rng(0).uniform(-1, 2, rows), np.zeros(rows))
    found = solve_svm(problem, kernel, unwatched, start=start, one_of_many=True)
    assert found.scores == pytest.approx(solve_svm(problem, kernel, unwatched).scores, abs=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_every_c_of_a_loose_path_has_an_answer_within_the_tolerance(seed):
    dataset, start = clouds(600, features=5, apart=0.4, seed=seed), None
    points, signs = dataset.points.round(), 2.0 * dataset.codes - 1
    for cost in (1, 30, 100, 300, 1000, 3000):
        problem = Problem(points, signs, np.full(600, float(cost)))
        solution = solve_svm(problem, Kernel("rbf", 0.3), unwatched, start=start, tolerance=1e-3)
        start, distances = solution.warm_start, np.square(points[:, None] - points).sum(axis=2)
        scores = np.exp(-0.3 * distances) @ (signs * solution.alphas) + solution.bias
        assert (signs * scores)[solution.alphas < cost].min() > 0.98
        assert (signs * scores)[solution.alphas > 0].max() < 1.02


@pytest.mark.parametrize("rows", [450, 950, 1050, 1500, 1700])
@pytest.mark.parametrize("cost", [1, 100])
def test_a_rare_random_class_is_certified_without_large_dense_solves(rows, cost, monkeypatch):
    sizes, cholesky = [], np.linalg.cholesky
    monkeypatch.setattr(np.linalg, "cholesky", lambda m: sizes.append(len(m)) or cholesky(m))
    random = np.random.default_rng(rows + 1)
    dataset = labelled(random.normal(size=(rows, 1)), (random.random(rows) < 0.01).tolist())
    model = fitted(dataset, kernel="rbf", C=cost)
    assert model.training.converged
    assert max(sizes) < 400


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_sparse_points_give_the_same_answer(kernel):
    for seed in range(40):
        dataset, settings = awkward_problem(seed, kernel)
        if "C" in settings:
            dataset.points[np.random.default_rng(seed).random(dataset.points.shape) < 0.7] = 0
            model = fitted(replace(dataset, points=sparse(dataset.points)), **settings)
            expected = fitted(dataset, **settings).training.objective
            assert model.training.objective == pytest.approx(expected, rel=1e-7)
            assert worst_violation(model, dataset) < 1e-5


def test_a_zero_that_is_written_out_leaves_sparse_rows_equal():
    columns, starts = np.uint32([0, 0, 1, 1, 1]), np.uint32([0, 1, 3, 4, 5])
    points = SparsePoints(np.array([1.0, 1, 0, 1, 1]), columns, starts, 2)
    dataset = replace(labelled([[0, 0]] * 4, [0, 0, 1, 1]), points=points)
    assert alphas_of(fitted(dataset, C=5), dataset) == pytest.approx([1, 0, 1, 0])
