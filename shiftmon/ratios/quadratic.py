"""The quadratic programme behind LSIF and each step of KLIEP."""

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import nnls

from shiftmon.schema.arrays import Array


def nonnegative_minimum(curvature: Array, slope: Array, max_iter: int) -> Array | None:
    """argmin ½ βᵀHβ − hᵀβ over β ≥ 0, or None if the active-set solver needs over `max_iter` steps."""
    scale = np.sqrt(np.diag(curvature)) + 1e-30
    # Wide kernels are nearly collinear; the small ridge keeps the factorisation defined.
    root = cholesky(curvature / np.outer(scale, scale) + 1e-10 * np.eye(len(scale)))
    try:
        return nnls(root, solve_triangular(root, slope / scale, trans="T"), maxiter=max_iter)[0] / scale
    except RuntimeError:
        return None
