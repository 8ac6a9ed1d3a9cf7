import numpy as np
import pytest

from separatrix.training.folds import deal
from tests.samples import clouds, labelled


@pytest.mark.parametrize("seed", range(20))
def test_folds_are_stratified_and_train_on_every_class(seed):
    random = np.random.default_rng(seed)
    labels = np.repeat(range(4), random.choice([1, 2, 3, 17, 40], 4))
    weights = np.r_[np.ones(len(labels)), np.zeros(4)]
    dataset = labelled(np.zeros((len(weights), 1)), [*labels, 0, 1, 2, 3], weights)
    sizes = np.bincount(labels)

    folds = deal(dataset, int(random.integers(2, 8)), seed)

    held_out = np.array([np.bincount(labels[fold.held_out], minlength=4) for fold in folds])
    assert held_out.sum(axis=0).tolist() == np.where(sizes > 1, sizes, 0).tolist()
    assert np.ptp(held_out, axis=0).max() <= 1
    assert np.ptp(held_out.sum(axis=1)) <= 1
    for fold in folds:
        assert sorted([*fold.kept, *fold.held_out]) == list(range(len(labels)))
        assert set(labels[fold.kept]) == {0, 1, 2, 3}


def test_the_seed_decides_the_folds():
    first, again, other = (deal(clouds(), 5, seed)[0].held_out.tolist() for seed in (1, 1, 2))
    assert first == again != other
