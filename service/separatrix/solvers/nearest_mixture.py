"""Non-negative least squares (Lawson and Hanson, "Solving Least Squares Problems", chapter 23).

SciPy's `nnls` can't be stopped and holds the GIL, which for wide data would freeze the server.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr_delete, qr_insert
from scipy.linalg.blas import dtrsv

from separatrix.native.arrays import Matrix, Vector


def nearest_mixture(vectors: Matrix, target: Vector, checkpoint: Callable[[], None]) -> Vector:
    """The shares λ ≥ 0 that minimise ‖λ·vectors − target‖. At most len(target) are positive."""
    size = len(target)
    q, r = np.eye(size, order="F"), np.empty((size, 0), order="F")
    used: list[int] = []
    shares = np.empty(0)
    for _ in range(10 * size + 20):
        checkpoint()
        # Taken from Q, the residual is accurate in direction however short it is.
        beyond = q[:, len(used) :]
        residual = beyond @ (target @ beyond)
        gains, length = vectors @ residual, np.linalg.norm(residual)
        gains[used] = 0
        if length < 1e-15 or gains.max() <= 1e-14 * length:
            break
        q, r = qr_insert(q, r, vectors[gains.argmax()], len(used), "col", check_finite=False)
        used.append(int(gains.argmax()))
        shares = np.append(shares, 0.0)
        while (wanted := dtrsv(r[: len(used)], target @ q[:, : len(used)])).min() <= 0:
            # Go towards the least-squares answer until a share reaches zero, and drop that vector.
            room = np.where(wanted <= 0, shares / (shares - wanted + 1e-300), np.inf)
            spent = int(room.argmin())
            shares = np.delete(shares + room[spent] * (wanted - shares), spent)
            q, r = qr_delete(q, r, spent, which="col", overwrite_qr=True, check_finite=False)
            del used[spent]
        shares = wanted
    mixture = np.zeros(len(vectors))
    mixture[used] = shares
    return mixture
