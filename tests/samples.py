"""Small seeded datasets, and models fitted on them from plain settings."""

import numpy as np
from pydantic import TypeAdapter

from separatrix.core.dataset import Dataset
from separatrix.core.spec import Spec
from separatrix.training.fit import fit

SPEC = TypeAdapter(Spec)


def labelled(points, labels, weights=None):
    classes = tuple(sorted(set(labels)))
    return Dataset(
        points=np.array(points, dtype=float),
        classes=classes,
        codes=np.array([classes.index(label) for label in labels]),
        weights=None if weights is None else np.array(weights, dtype=float),
    )


def clouds(rows=120, classes=(0, 1), features=3, apart=1.5, seed=0):
    """Overlapping normal clouds. The seed changes the rows, not where the clouds are."""
    centres = np.random.default_rng(99).normal(size=(len(classes), features))
    random = np.random.default_rng(seed)
    codes = random.permutation(rows) % len(classes)
    points = random.normal(size=(rows, features)) + apart * centres[codes]
    return Dataset(points, tuple(classes), codes)


def fitted(dataset, **settings):
    return fit(dataset, SPEC.validate_python(settings))
