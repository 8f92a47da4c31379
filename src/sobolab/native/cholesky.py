"""In-place Cholesky routines from LAPACK, interruptible by Ctrl-C.

SciPy's Python wrappers hold the GIL for the whole call, so these call the same routines through
ctypes. All arrays must be in Fortran order.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from sobolab.checks import Array
from sobolab.native.interrupts import call_interruptibly

_FLAG_L = np.array(b"L")  # UPLO: lower triangle
_FLAG_N = np.array(b"N")  # TRANS: no transpose; DIAG: non-unit diagonal


def factor_dense(matrix: Array) -> None:
    """Overwrite the lower triangle of `matrix` with its Cholesky factor."""
    n = len(matrix)
    _call_lapack("dpotrf", n**3 / 10, n, matrix, n)


def factor_banded(band: Array) -> None:
    """Overwrite `band`, whose row k is the k-th subdiagonal, with its Cholesky factor."""
    row_count, n = band.shape
    _call_lapack("dpbtrf", n * row_count * (8 + row_count / 8), n, row_count - 1, band, row_count)


def invert_from_factor(factor: Array) -> None:
    """Overwrite the output of `factor_dense` with the lower triangle of the matrix's inverse."""
    n = len(factor)
    _call_lapack("dpotri", n**3 / 5, n, factor, n)


def solve_triangular(factor: Array, columns: Array) -> None:
    """Overwrite `columns` with factor^-1 @ columns, where `factor` is lower triangular."""
    n, column_count = columns.shape
    operation_count = n * n * column_count / 10
    _call_lapack(
        "dtrtrs", operation_count, _FLAG_N, _FLAG_N, n, column_count, factor, n, columns, n
    )


def _call_lapack(name: str, operation_count: float, *arguments: Array | int) -> None:
    info = np.zeros(1, np.intc)
    # LAPACK takes every argument by reference.
    arrays = [
        np.array([value], np.intc) if isinstance(value, int) else value for value in arguments
    ]
    assert all(value.flags.f_contiguous for value in arrays)
    pointers = [value.ctypes.data_as(ctypes.c_void_p) for value in (_FLAG_L, *arrays, info)]
    call_interruptibly(operation_count, _load_lapack_routine(name, len(pointers)), *pointers)
    if info[0]:
        raise np.linalg.LinAlgError(
            f"the matrix is not positive definite: {name} returned info={info[0]}"
        )


@cache
def _load_lapack_routine(name: str, argument_count: int) -> Callable[..., Any]:
    address = get_cython_function_address("scipy.linalg.cython_lapack", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * argument_count)(address)
