"""Names for array types. On a compiled function they are also its machine signature."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Layout(NamedTuple):
    """A C-contiguous array. The dtype "real" stands for both float32 and float64."""

    dtype: str
    ndim: int
    written: bool = False


Vector = Annotated[NDArray[np.float64], Layout("float64", 1)]
Matrix = Annotated[NDArray[np.float64], Layout("float64", 2)]
Indices = Annotated[NDArray[np.int64], Layout("int64", 1)]
Mask = Annotated[NDArray[np.bool_], Layout("boolean", 1)]
Bytes = Annotated[NDArray[np.uint8], Layout("uint8", 1)]

VectorOut = Annotated[NDArray[np.float64], Layout("float64", 1, written=True)]
MatrixOut = Annotated[NDArray[np.float64], Layout("float64", 2, written=True)]
IndicesOut = Annotated[NDArray[np.int64], Layout("int64", 1, written=True)]
MaskOut = Annotated[NDArray[np.bool_], Layout("boolean", 1, written=True)]

Reals = Annotated[NDArray[np.floating[Any]], Layout("real", 1)]
RealMatrix = Annotated[NDArray[np.floating[Any]], Layout("real", 2)]
RealMatrixOut = Annotated[NDArray[np.floating[Any]], Layout("real", 2, written=True)]

# Compiled code skips its test for a negative index when the index is unsigned.
Offsets = Annotated[NDArray[np.uint32], Layout("uint32", 1)]
