from dataclasses import replace

import numpy as np
import pytest

from separatrix.core.progress import unwatched
from separatrix.core.spec import SvmSpec
from separatrix.training.train import train, train_path
from tests.samples import clouds


def assert_near_the_exact_fits(dataset, spec, costs):
    for cost, model in zip(costs, train_path(dataset, spec, costs, unwatched), strict=True):
        exact = train(dataset, spec.model_copy(update={"C": cost}))
        found, expected = (each.decision.scores(dataset.points) for each in (model, exact))
        np.testing.assert_allclose(found, expected, atol=0.03, rtol=0.01)


@pytest.mark.parametrize("classes", [(0, 1), (0, 1, 2)])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("apart", [0.5, 10])
@pytest.mark.parametrize("stored", [True, False])
def test_each_model_is_near_the_exact_one(kernel, classes, apart, stored, monkeypatch):
    if not stored:
        monkeypatch.setattr("separatrix.solvers.pairs.SMALL_CLASS", 0)
    weights = np.random.default_rng(0).uniform(-0.5, 2, 150).clip(0)
    dataset = replace(clouds(150, classes, apart=apart), weights=weights)
    gamma = None if kernel == "linear" else 0.3
    spec = SvmSpec(kernel=kernel, gamma=gamma, scaling="standard", class_weight="balanced")
    assert_near_the_exact_fits(dataset, spec, [0.01, 1, 3, 100, 1e4])


@pytest.mark.parametrize(
    ("shift", "gamma", "cost"),
    [(1.7e9, 0.5, 1), (np.arange(120) % 2 * 1e8, 0.5, 1), (0, 1e-8, 1e8)],
)
def test_what_float32_cannot_tell_apart(shift, gamma, cost):
    dataset = clouds(apart=0.7)
    dataset.points[:, 0] += shift
    assert_near_the_exact_fits(dataset, SvmSpec(kernel="rbf", gamma=gamma), [cost])
