"""The SIMD intrinsics are bitwise equal to NumPy."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from sobolab.native import simd
from sobolab.native.simd import LANE_COUNT, broadcast_scalar, load_vector, store_vector


@numba.njit
def apply_arithmetic(a, b, scalar, out):
    x, y, lane_count = load_vector(a, 0), load_vector(b, 0), len(a)
    store_vector(out, 0, x + y)
    store_vector(out, lane_count, x - y)
    store_vector(out, 2 * lane_count, x * y)
    store_vector(out, 3 * lane_count, x / y)
    store_vector(out, 4 * lane_count, simd.minimum(x, y))
    store_vector(out, 5 * lane_count, simd.maximum(x, y))
    store_vector(out, 6 * lane_count, x * scalar)
    store_vector(out, 7 * lane_count, broadcast_scalar(a, scalar))
    return simd.compare_less(x, y), simd.compare_less_equal(x, y), simd.sum_lanes(x)


@numba.njit
def apply_masked_operations(a, mask, scalar, sums, indices):
    store_vector(sums, 0, simd.add_masked(mask, load_vector(a, 0), scalar))
    simd.store_masked_indices(indices, 1, 100, mask)
    return simd.count_set_bits(mask), simd.find_first_set_bit(mask)


def make_vector_strategy(dtype):
    item_size = np.dtype(dtype).itemsize
    return arrays(dtype, simd.VECTOR_BYTES // item_size, elements=st.floats(width=8 * item_size))


def to_bit_mask(flags):
    return sum(1 << lane for lane in np.flatnonzero(flags).tolist())


@given(
    st.sampled_from([np.float64, np.float32]).flatmap(
        lambda dtype: st.tuples(*[make_vector_strategy(dtype)] * 2)
    )
)
def test_arithmetic_and_comparisons_match_numpy(pair):
    (a, b), scalar = pair, pair[1][0]
    less_mask, less_equal_mask, total = apply_arithmetic(
        a, b, scalar, out := np.empty((8, len(a)), a.dtype)
    )
    with np.errstate(all="ignore"):
        minima, maxima = np.where(a < b, a, b), np.where(a > b, a, b)
        expected = [a + b, a - b, a * b, a / b, minima, maxima, a * scalar, np.full_like(a, scalar)]
        np.testing.assert_array_equal(out, expected)
        np.testing.assert_equal(total, float(np.cumsum(a)[-1]))
    assert (less_mask, less_equal_mask) == (to_bit_mask(a < b), to_bit_mask(a <= b))


@given(
    make_vector_strategy(np.float64), arrays(bool, LANE_COUNT).filter(np.any), st.floats(-1e9, 1e9)
)
def test_masked_operations_match_numpy(a, flags, scalar):
    sums = np.empty(LANE_COUNT)
    indices = np.zeros(LANE_COUNT + 2, np.uint32)
    set_lanes = np.flatnonzero(flags)
    assert apply_masked_operations(a, to_bit_mask(flags), scalar, sums, indices) == (
        len(set_lanes),
        set_lanes[0],
    )
    np.testing.assert_array_equal(sums, np.where(flags, a + scalar, a))
    assert indices.tolist() == [0, *(100 + set_lanes), *[0] * (LANE_COUNT + 1 - len(set_lanes))]
