"""Exhaustive k-nearest-neighbour search, for points on which a k-d tree cannot prune.

In high dimensions a tree search visits nearly every leaf. It is then faster to get all distances
as float32 matrix products, |a - b|^2 = |a|^2 + |b|^2 - 2 a . b. These are inexact, so they only
select candidates, and a rounding error bound certifies that these include all the true neighbours.
Point indices are positions in `order`, and all distances are squared.
"""

from collections.abc import Iterator

import numpy as np

from sobolab.checks import Array
from sobolab.native.blas import limit_blas_threads
from sobolab.native.jit import jit_inline, jit_serial
from sobolab.native.simd import VECTOR_BYTES, compare_less, find_first_set_bit, load_vector
from sobolab.native.threads import map_in_threads

# Outside these limits the tree is always faster.
_MIN_DIMENSION, _MIN_POINTS, _MAX_NEIGHBOURS = 10, 1000, 100
_SAMPLE_SIZE = 32
# At this n and d, exhaustive search is faster above this ratio of k-th to median distance.
_CROSSOVER_RATIO, _CROSSOVER_POINTS, _CROSSOVER_DIMENSION = 0.06, 20_000, 50
_EXTRA_CANDIDATES = 6  # per point, in addition to k
_MAX_MEAN_CANDIDATES = 300  # with more near-ties per point, float32 cannot resolve the distances
_BLOCK_SIZE = 384  # a block of distances fits the CPU cache
_FLOAT32_LANE_COUNT = VECTOR_BYTES // 4
_UNDERFLOW_ERROR = 1e-30  # an absolute error, which matters if a distant outlier sets the scale
_PADDING_DISTANCE = 1e30


def find_neighbour_candidates(points: Array, order: Array, k: int) -> tuple[Array, Array] | None:
    """Return CSR `indptr` and `indices` that include each point and all within its k-th distance.

    Return None if a k-d tree is faster, or if rounding errors leave too many candidates.
    """
    n, d = points.shape
    if d < _MIN_DIMENSION or n < _MIN_POINTS or k > _MAX_NEIGHBOURS:
        return None
    with limit_blas_threads():
        left, right = _build_distance_factors(points, order)
        if not _is_faster_than_tree(left[:n], right[:n], k):
            return None
        distances, candidates = _find_nearest_candidates(left, right, k + 1 + _EXTRA_CANDIDATES)
        # The rounding error of a distance is below (d + 4) eps (|a|^2 + |b|^2), and a point b
        # within the k-th distance of a has |b|^2 <= 2 |a|^2 + 2 kth.
        kth, last = distances[:n, k], distances[:n, -1]
        errors = (d + 4) * np.finfo(np.float32).eps * (3 * left[:n, d] + 2 * last)
        limits = kth + 2 * (errors + _UNDERFLOW_ERROR)
        is_certified = last > limits
        rows, ranks = np.nonzero((distances[:n] <= limits[:, None]) & is_certified[:, None])
        pairs = [np.array([rows, candidates[rows, ranks]])]

        def rescan_rows(rows: Array) -> Array:
            indices, columns = np.nonzero(left[rows] @ right[:n].T <= limits[rows, None])
            return np.array([rows[indices], columns])

        uncertified, pair_count = np.flatnonzero(~is_certified), 0
        for batch in map_in_threads(rescan_rows, _split_batches(uncertified, _BLOCK_SIZE // 4)):
            pairs.append(batch)
            if (pair_count := pair_count + batch.shape[1]) > _MAX_MEAN_CANDIDATES * n:
                return None
    rows, columns = np.hstack(pairs)
    indptr = np.append(0, np.cumsum(np.bincount(rows)))
    return indptr, columns[np.argsort(rows, stable=True)]


def can_tree_prune(points: Array, k: int) -> bool:
    """Estimate, from a sample, whether a k-d tree finds k neighbours faster than brute force."""
    if len(points) < _MIN_POINTS:
        return False
    left, right = _build_distance_factors(points, np.arange(len(points)))
    return not _is_faster_than_tree(left[: len(points)], right[: len(points)], k)


def compute_pair_distances(points: Array, scale: float, rows: Array, columns: Array) -> Array:
    """Return the float64 distance between scale * points[rows] and scale * points[columns]."""

    def compute_batch(pairs: Array) -> Array:
        differences = points[rows[pairs]] * scale
        differences -= points[columns[pairs]] * scale
        return np.einsum("ia,ia->i", differences, differences)

    batches = _split_batches(np.arange(len(rows)), 2**16 // points.shape[1] + 1)
    return np.concatenate(list(map_in_threads(compute_batch, batches)))


def _split_batches(items: Array, batch_size: int) -> list[Array]:
    return [items[start : start + batch_size] for start in range(0, len(items), batch_size)]


def _is_faster_than_tree(left: Array, right: Array, k: int) -> bool:
    """Estimate, from a sample, whether the k-th neighbours are too distant for a tree to prune."""
    n, d = left.shape
    distances = left[:: n // _SAMPLE_SIZE] @ right.T
    kth_distances = np.partition(distances, k, axis=1)[:, k]
    # A larger n favours the tree. A larger d makes its boxes looser.
    min_ratio = _CROSSOVER_RATIO * (n / _CROSSOVER_POINTS) ** 0.25
    min_ratio *= min(1, _CROSSOVER_DIMENSION / d) ** 2
    return bool(np.median(kth_distances) > min_ratio * np.median(distances[:, :: n // _MIN_POINTS]))


def _build_distance_factors(points: Array, order: Array) -> tuple[Array, Array]:
    """Return float32 `left` and `right` with left @ right.T proportional to the distances.

    For centred and scaled points, their rows are (a, |a|^2, 1) and (-2 b, 1, |b|^2). They are
    padded to a multiple of `_BLOCK_SIZE` with distant points.
    """
    n, d = points.shape
    # Values are halved, so that differences cannot overflow.
    centre = np.median(points[:: n // _SAMPLE_SIZE] / 2, axis=0)
    radius = np.maximum(points.max(axis=0) / 2 - centre, centre - points.min(axis=0) / 2).max()
    left, right = np.zeros((2, n + -n % _BLOCK_SIZE, d + 2), np.float32)

    def fill_rows(rows: Array) -> None:
        block = slice(rows[0], rows[-1] + 1)
        left[block, :d] = (points[order[block]] / 2 - centre) / (radius or 1.0)
        left[block, d] = np.einsum("ia,ia->i", left[block, :d], left[block, :d])
        np.multiply(left[block, :d], -2, out=right[block, :d])

    list(map_in_threads(fill_rows, _split_batches(np.arange(n), 2**16 // d + 1)))
    left[n:, d] = _PADDING_DISTANCE
    left[:, d + 1], right[:, d], right[:, d + 1] = 1, 1, left[:, d]
    return left, right


def _find_nearest_candidates(left: Array, right: Array, count: int) -> tuple[Array, Array]:
    """Return the `count` smallest entries in each row of left @ right.T, and their columns."""
    distances = np.full((len(left), count), np.inf, np.float32)
    candidates, bounds = np.empty(distances.shape, np.uint32), distances[:, -1].copy()

    def search_block(starts: tuple[int, int]) -> None:
        rows, columns = (slice(start, start + _BLOCK_SIZE) for start in starts)
        _merge_block(left[rows] @ right[columns].T, *starts, bounds, distances, candidates)

    for blocks in _iter_disjoint_blocks(len(left)):
        list(map_in_threads(search_block, blocks))
    return distances, candidates


def _iter_disjoint_blocks(size: int) -> Iterator[list[tuple[int, int]]]:
    """Cover the upper triangle in rounds of blocks that share no point, so threads need no lock.

    Each block is given by its first row and column. Diagonal blocks, the nearest, come first.
    """
    starts = range(0, size, _BLOCK_SIZE)
    yield [(start, start) for start in starts]
    for total in starts:
        yield [(row, column) for row in starts if row < (column := (total - row) % size)]


@jit_serial
def _merge_block(
    block: Array,
    first_row: int,
    first_column: int,
    bounds: Array,
    distances: Array,
    candidates: Array,
) -> None:
    """Insert each entry of `block` into its row's sorted candidates, and into its column's.

    A vector comparison with `bounds`, each point's largest distance so far, rejects most entries.
    """
    for row in range(_BLOCK_SIZE):
        i = first_row + row
        for start in range(0, _BLOCK_SIZE, _FLOAT32_LANE_COUNT):
            entries = load_vector(block, row * _BLOCK_SIZE + start)
            nearer_mask = compare_less(entries, bounds[i])
            if first_row != first_column:
                nearer_mask |= compare_less(entries, load_vector(bounds, first_column + start))
            while nearer_mask:
                column = start + find_first_set_bit(nearer_mask)
                nearer_mask &= nearer_mask - 1
                j, distance = first_column + column, block[row, column]
                _insert_candidate(bounds, distances, candidates, i, j, distance)
                if first_row != first_column:
                    _insert_candidate(bounds, distances, candidates, j, i, distance)


@jit_inline
def _insert_candidate(
    bounds: Array, distances: Array, candidates: Array, i: int, j: int, distance: float
) -> None:
    if distance < bounds[i]:
        rank = distances.shape[1] - 1
        while rank and distances[i, rank - 1] > distance:
            distances[i, rank] = distances[i, rank - 1]
            candidates[i, rank] = candidates[i, rank - 1]
            rank -= 1
        distances[i, rank], candidates[i, rank] = distance, j
        bounds[i] = distances[i, distances.shape[1] - 1]
