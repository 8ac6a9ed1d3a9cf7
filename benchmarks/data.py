"""The benchmarks' data: public files from the folder that SEPARATRIX_DATA names, or generated."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, load_svmlight_file, make_classification, make_moons

from separatrix.core.dataset import Dataset

Labelled = tuple[np.ndarray, np.ndarray]

_LIBSVM = {"svmguide1": "svmguide1", "a9a": "a9a", "w8a": "w8a", "ijcnn1": "ijcnn1.bz2"}
_TABLES = {  # file, header row, label column
    "spambase": ("spambase.data", 0, -1),
    "MAGIC": ("magic04.data", 0, -1),
    "Skin": ("Skin_NonSkin.txt", 0, -1),
    "letter": ("letter-recognition.data", None, 0),
    "mammography": ("mammography.csv", None, -1),
}


class MissingData(Exception):
    pass


def _public(file: str) -> Path:
    path = Path(os.environ.get("SEPARATRIX_DATA", ""), file)
    if not path.exists():
        raise MissingData(
            f"SEPARATRIX_DATA must name a folder with {file}: see docs/performance.md."
        )
    return path


def load(name: str) -> Labelled:
    """Points and class codes. A name that ends in " scaled" has its columns standardised."""
    if name.endswith(" scaled"):
        points, codes = load(name.removesuffix(" scaled"))
        return (points - points.mean(axis=0)) / points.std(axis=0), codes
    if name == "generated":
        return generated(1_000_000, 10)
    if name == "digits":
        points, codes = load_digits(return_X_y=True)
        return np.ascontiguousarray(points), codes
    if name == "rare class":  # its linear SVM has w = 0
        return make_classification(2000, 8, class_sep=0.7, weights=[0.93], random_state=9)
    if name == "200 points":
        return make_moons(200, noise=0.25, random_state=0)
    if name in _LIBSVM:
        sparse, labels = load_svmlight_file(str(_public(_LIBSVM[name])))
        points = sparse.toarray()
    else:
        file, header, label = _TABLES[name]
        table = pd.read_csv(_public(file), header=header)
        labels = table.pop(table.columns[label]).to_numpy()
        points = np.ascontiguousarray(table.to_numpy(np.float64))
    return points, np.unique(labels, return_inverse=True)[1]


def generated(rows: int, features: int, seed: int = 0, noise: float = 0.5) -> Labelled:
    """Gaussian points, labelled by a random plane and some noise."""
    random = np.random.default_rng(seed)
    points, direction = random.normal(size=(rows, features)), random.normal(size=features)
    scores = points @ direction / np.linalg.norm(direction) + noise * random.normal(size=rows)
    return points, (scores > 0.2).astype(np.int64)


def words(rows: int, features: int, length: int = 50) -> Labelled:
    """Rows of unit length and mostly zeros, whose columns are as unevenly used as words are."""
    random, points = np.random.default_rng(0), np.zeros((rows, features))
    shares = 1 / (np.arange(features) + 10)
    columns = random.choice(features, (rows, length), p=shares / shares.sum())
    np.add.at(points, (np.arange(rows)[:, None], columns), -np.log(shares[columns]))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    scores = points @ random.normal(size=features) + 0.3 * random.normal(size=rows)
    return points, (scores > np.median(scores)).astype(np.int64)


def as_dataset(points: np.ndarray, codes: np.ndarray) -> Dataset:
    return Dataset(points, tuple(range(codes.max() + 1)), codes)
