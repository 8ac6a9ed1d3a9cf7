import numpy as np
import orjson
import pytest

from separatrix.serialising import long_array, long_list, to_json


@pytest.mark.parametrize(
    "array",
    [
        np.arange(3.0),
        np.arange(40_000) / 7,
        np.arange(40_001)[::-1],
        np.arange(90_000.0).reshape(-1, 3),
        np.arange(90_000.0).reshape(3, -1),
        np.array(["a", 'b"]'], object)[np.arange(50_000) % 2],
    ],
)
def test_an_array_written_in_pieces_reads_back_whole(array):
    assert orjson.loads(to_json({"values": long_array(array)})) == {"values": array.tolist()}


@pytest.mark.parametrize("rows", [slice(0, 0), slice(3, 9), slice(7, 95), slice(50, 10**30)])
def test_a_page_written_in_pieces_has_just_its_rows(rows):
    values = list(range(100))
    page = long_list(range(100)[rows], 2000, values.__getitem__)
    assert orjson.loads(to_json(page)) == values[rows]
