from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from separatrix.documents.document import BareWeights
from separatrix.training.evaluation import evaluate
from tests.samples import clouds, fitted, labelled

SIGN = BareWeights(weights=[1.0], bias=0.0, classes=("b", "d")).build()


@pytest.mark.parametrize("classes", [("no", "yes"), (False, True), (-1, 2, 5, 7)])
def test_every_figure_equals_scikit_learns(classes):
    model = fitted(clouds(classes=classes, apart=0.7), probability=True)
    test = clouds(300, classes, apart=0.7, seed=1)
    test = replace(test, points=test.points.round())  # rounding makes ties
    prediction = model.predict(test.points)
    truth, predicted = test.codes, prediction.codes

    result = evaluate(model, test)

    assert result.accuracy == pytest.approx(metrics.accuracy_score(truth, predicted))
    balanced = metrics.balanced_accuracy_score(truth, predicted)
    assert result.balanced_accuracy == pytest.approx(balanced)
    assert result.confusion_matrix == metrics.confusion_matrix(truth, predicted).tolist()
    expected = metrics.precision_recall_fscore_support(truth, predicted, zero_division=0)
    found = [[row.precision, row.recall, row.f1] for row in result.per_class]
    np.testing.assert_allclose(np.transpose(found), expected[:3])
    assert [row.support for row in result.per_class] == np.bincount(truth).tolist()
    assert result.log_loss == pytest.approx(metrics.log_loss(truth, prediction.probabilities))
    if len(classes) == 2:
        auc = metrics.roc_auc_score(truth, prediction.scores)
        assert result.roc_auc == pytest.approx(auc)
        precision = metrics.average_precision_score(truth, prediction.scores)
        assert result.average_precision == pytest.approx(precision)
    else:
        assert (result.roc_auc, result.average_precision, result.curve) == (None, None, None)


@pytest.mark.parametrize("rows", [40, 5000])
def test_each_point_of_the_curve_is_what_its_threshold_gives(rows):
    random = np.random.default_rng(0)
    positive = np.arange(rows) % 20 == 0
    scores = (random.normal(size=rows) + 2 * positive).round(3)
    result = evaluate(SIGN, labelled(scores[:, None], np.where(positive, "d", "b").tolist()))
    assert result.baseline_accuracy == 0.95
    assert min(rows - 1, 150) <= len(result.curve) <= 200
    assert [result.curve[at].threshold for at in (0, -1)] == [scores.max(), scores.min()]
    for point in result.curve:
        flagged = scores >= point.threshold
        expected = positive[flagged].mean(), flagged[positive].mean(), flagged[~positive].mean()
        assert (point.precision, point.recall, point.false_positive_rate) == pytest.approx(expected)


def test_unseen_labels_are_counted_as_mistakes():
    result = evaluate(SIGN, labelled([[-1], [1], [2], [-3]], ["b", "d", "c", "a"]))
    assert result.classes == ["a", "b", "c", "d"]
    assert result.unseen_labels == ["a", "c"]
    assert (result.n_points, result.accuracy, result.balanced_accuracy) == (4, 0.5, 0.5)
    assert result.confusion_matrix == [[0, 1, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1], [0, 0, 0, 1]]
    assert [row.precision for row in result.per_class] == [0, 0.5, 0, 0.5]
    assert result.roc_auc == 1


def test_rows_of_one_class_have_no_auc():
    result = evaluate(SIGN, labelled([[1], [2], [-1], [3]], ["d"] * 4))
    assert (result.accuracy, result.balanced_accuracy, result.roc_auc) == (0.75, 0.75, None)
    assert result.confusion_matrix == [[0, 0], [1, 3]]


def test_imported_classes_in_falling_order():
    model = BareWeights(weights=[1.0], bias=0.0, classes=(9, 3)).build()
    result = evaluate(model, labelled([[-1], [1], [2]], [9.0, 3.0, 3.0]))
    assert (result.accuracy, result.roc_auc, result.confusion_matrix) == (1, 1, [[2, 0], [0, 1]])
