import numpy as np
import pytest

from separatrix.documents.document import from_document, to_document
from separatrix.errors import IllConditioned, InvalidData, InvalidSetting
from separatrix.limits import DEFAULT_LIMITS
from tests.readers.bodies import read
from tests.samples import fitted, labelled

POINTS = [[1], [2], [4], [5]]


def test_a_missing_cell_is_filled_in_by_weight():
    text = "a,b,label\n1,u,p\n2,v,p\n,,p\n5,u,\n8,u,q\n1000,u,p\n"
    dataset = read(text, sample_weights="[1, 3, 1, 9, 1, 0]")
    assert dataset.points[2].tolist() == [3, 0, 1]
    _, held_out = dataset.split(np.array([1, 3, 4]), np.array([2]))
    assert held_out.tolist() == [[3.5, 0, 1]]


@pytest.mark.parametrize(
    ("labels", "key"),
    [
        ((0, 1), "1.0"),
        ((-1, 1), "+1"),
        ((False, True), "True"),
        ((2**62, 2**62 + 1), str(2**62 + 1)),
    ],
)
def test_a_class_weight_finds_its_label_however_it_is_spelled(labels, key):
    dataset = labelled(POINTS, [labels[0]] * 2 + [labels[1]] * 2)
    model = fitted(dataset, C=0.01, class_weight={key: 0.5})
    assert model.support.coefficients[model.support.codes == 1].tolist() == [0.005, 0.005]


def test_a_class_may_have_only_one_weight():
    with pytest.raises(InvalidSetting, match="label 1 twice"):
        fitted(labelled(POINTS, [0, 0, 1, 1]), class_weight={"1.0": 0.01, "1": 3})


def test_the_advice_suits_the_settings():
    dataset = labelled([[0], [1e-9], [1], [2]], [0, 1, 0, 1])
    with pytest.raises(IllConditioned, match=r"reach 2\. Give C in place of hard_margin, or raise"):
        fitted(dataset, kernel="rbf", hard_margin=True)


def test_subnormal_coordinates_give_a_whole_model_or_a_refusal():
    dataset = labelled([[0], [1e-310], [0], [1e-310]], [0, 1, 0, 1])
    for settings in {"search": True}, {"kernel": "rbf", "gamma": "scale"}:
        assert from_document(to_document(fitted(dataset, **settings)), DEFAULT_LIMITS).training
    with pytest.raises(InvalidData, match="Feature 0 varies by less than"):
        fitted(dataset, kernel="poly")
