"""The benchmarks' data: public files from the folder that SEPARATRIX_DATA names, or generated."""

import gzip
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import (
    load_digits,
    load_svmlight_file,
    make_blobs,
    make_classification,
    make_moons,
)
from sklearn.feature_extraction.text import TfidfVectorizer

from separatrix.core.dataset import Dataset
from separatrix.core.points import Points, SparsePoints

Labelled = tuple[Any, np.ndarray]
"""A matrix, which for words is SciPy's CSR, and the class codes."""

_LIBSVM = {"svmguide1": "svmguide1", "a9a": "a9a", "w8a": "w8a", "ijcnn1": "ijcnn1.bz2"}
_TABLES = {  # file, header row, label column
    "spambase": ("spambase.data", 0, -1),
    "MAGIC": ("magic04.data", 0, -1),
    "Skin": ("Skin_NonSkin.txt", 0, -1),
    "letter": ("letter-recognition.data", None, 0),
    "mammography": ("mammography.csv", None, -1),
}
_WORDS = {  # file, longest run of words
    "banking77 words": ("banking77-train.csv", 2),
    "news20 words": ("news20-train.csv.gz", 1),
}
_BLOBS = {"50 classes of 20 rows": (1000, 20, 50), "200 points in 3 classes": (200, 2, 3)}
_FASHION = Path("/usr/share/datasets/fashion-mnist")


class MissingData(Exception):
    pass


def public_file(file: str) -> Path:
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
    if name in _BLOBS:
        rows, features, classes = _BLOBS[name]
        return make_blobs(rows, features, centers=classes, cluster_std=3, random_state=0)
    if name == "news20 words, two classes":
        points, codes = load("news20 words")
        return points, codes // 10
    if name in _WORDS:
        points, labels = _tf_idf(*_WORDS[name])
    elif name == "banking77 embeddings":
        table = np.load(public_file("banking77-minilm-train.npy"))
        points, labels = table[:, :-1].astype(np.float64), table[:, -1]
    elif name == "Fashion-MNIST":
        points, labels = _fashion(10_000)
    elif name in _LIBSVM:
        entries, labels = load_svmlight_file(str(public_file(_LIBSVM[name])))
        points = entries.toarray()
    else:
        file, header, label = _TABLES[name]
        table = pd.read_csv(public_file(file), header=header)
        labels = table.pop(table.columns[label]).to_numpy()
        points = np.ascontiguousarray(table.to_numpy(np.float64))
    return points, np.unique(labels, return_inverse=True)[1]


@cache
def _tf_idf(file: str, longest_run: int) -> Labelled:
    table = pd.read_csv(public_file(file), keep_default_na=False)
    vectoriser = TfidfVectorizer(ngram_range=(1, longest_run), sublinear_tf=True)
    return vectoriser.fit_transform(table.iloc[:, 0]).sorted_indices(), table.iloc[:, -1].to_numpy()


def _fashion(rows: int) -> Labelled:
    if not _FASHION.exists():
        raise MissingData("It needs Debian's package dataset-fashion-mnist.")
    with gzip.open(_FASHION / "train-images-idx3-ubyte.gz") as images:
        pixels = np.frombuffer(images.read(16 + rows * 784), np.uint8, offset=16)
    with gzip.open(_FASHION / "train-labels-idx1-ubyte.gz") as labels:
        return pixels.reshape(rows, -1) / 255, np.frombuffer(labels.read(8 + rows), np.uint8)[8:]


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


def as_points(points: Any) -> Points:
    if not sparse.issparse(points):
        return points
    indices = points.indices.view(np.uint32), points.indptr.view(np.uint32)
    return SparsePoints(points.data, *indices, points.shape[1])


def as_dataset(points: Any, codes: np.ndarray) -> Dataset:
    return Dataset(as_points(points), tuple(range(codes.max() + 1)), codes)
