"""Delaunay triangulation by incremental insertion, and point location by a visibility walk.

Each inserted point splits its triangle in three, and the surrounding edges are flipped until no
circumcircle contains it (Lawson, 1977). Every predicate uses coordinates relative to one of its own
points, so its rounding error is relative to the local spacing, which varies by many orders of
magnitude in a graded mesh.

Triangles are oriented anticlockwise. `neighbours[t, c]` is the triangle opposite corner c of
triangle t, or -1 at the boundary.

SciPy's Qhull is about as fast, but gives an invalid mesh once two sites are 1e-6 of the extent
apart (`python -m benchmarks library_failures`). That is why this module exists.
"""

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.kdtree import build_tree
from sobolab.native.interrupts import iter_timed_slices
from sobolab.native.jit import jit_inline, jit_serial

_WORK_PER_POINT = 1000


def triangulate_points(points: Array, boundary: Array) -> Array:
    """Return the Delaunay triangles, as indices into `points`.

    `boundary` indexes points that lie anticlockwise on a circle. All others, including point 0,
    must be inside it.
    """
    triangle_count = 2 * len(points) - len(boundary) - 2  # by Euler's formula
    triangles = np.zeros((triangle_count, 3), np.int64)
    neighbours = np.full((triangle_count, 3), -1)
    fan = np.arange(len(boundary))  # the initial triangles join point 0 to the boundary
    triangles[fan, 1], triangles[fan, 2] = boundary, np.roll(boundary, -1)
    neighbours[fan, 1], neighbours[fan, 2] = np.roll(fan, -1), np.roll(fan, 1)

    # In k-d tree order, consecutive points are close, so walks are short. Inserting every 4096th
    # point first, then every 2048th and so on, reduces the number of flips.
    order = build_tree(points).order.astype(np.int64)
    order = order[(order > 0) & ~np.isin(order, boundary)]
    ranks = np.arange(len(order))
    order = order[np.argsort(-np.gcd(ranks, 2**12), kind="stable")]
    for batch in iter_timed_slices(len(order), _WORK_PER_POINT):
        _insert_points(points, order[batch], len(boundary) + 2 * batch.start, triangles, neighbours)
    return triangles


def find_containing_triangles(
    nodes: Array, triangles: Array, neighbours: Array, points: Array
) -> Array:
    """Return the index of each point's triangle, or -1 outside the boundary."""
    triangle_indices = np.empty(len(points), np.int64)
    if len(points):
        order = build_tree(points).order
        triangle_indices[order] = _locate_points(nodes, triangles, neighbours, points[order])
    return triangle_indices


@jit_serial
def _locate_points(nodes: Array, triangles: Array, neighbours: Array, points: Array) -> Array:
    triangle_indices, current = np.empty(len(points), np.int64), 0
    for i in range(len(points)):
        current, is_inside = _walk_to_point(
            nodes, triangles, neighbours, current, points[i, 0], points[i, 1]
        )
        triangle_indices[i] = current if is_inside else -1
    return triangle_indices


@jit_inline
def _walk_to_point(
    nodes: Array, triangles: Array, neighbours: Array, current: int, x: float, y: float
) -> tuple[int, bool]:
    """Walk from triangle `current` towards (x, y). Return (last triangle, contains the point).

    In a Delaunay triangulation the walk never revisits a triangle. The iteration limit guards
    against cycles caused by rounding.
    """
    for _ in range(len(triangles)):
        for corner in range(3):
            a, b = triangles[current, (corner + 1) % 3], triangles[current, (corner + 2) % 3]
            if (nodes[a, 0] - x) * (nodes[b, 1] - y) < (nodes[a, 1] - y) * (nodes[b, 0] - x):
                break
        else:
            return current, True
        if neighbours[current, corner] < 0:
            break
        current = neighbours[current, corner]
    return current, False


@jit_serial
def _insert_points(
    points: Array, order: Array, triangle_count: int, triangles: Array, neighbours: Array
) -> None:
    """Insert points[order] into the triangulation that fills the first `triangle_count` rows.

    A new point is corner 0 of each of its triangles.
    """
    stack = np.empty(len(points), np.int64)  # triangles whose edge opposite corner 0 is unchecked
    for new in order:
        x, y = points[new, 0], points[new, 1]
        parent, is_inside = _walk_to_point(points, triangles, neighbours, triangle_count - 1, x, y)
        if not is_inside:
            raise ValueError("cannot mesh the sites in double precision: merge the closest pairs")
        children = parent, triangle_count, triangle_count + 1
        corners = triangles[parent, 0], triangles[parent, 1], triangles[parent, 2]
        adjacent = neighbours[parent, 0], neighbours[parent, 1], neighbours[parent, 2]
        for side, child in enumerate(children):
            next_side, previous_side = (side + 1) % 3, (side + 2) % 3
            _set_row(triangles, child, new, corners[next_side], corners[previous_side])
            _set_row(
                neighbours, child, adjacent[side], children[next_side], children[previous_side]
            )
            _replace_neighbour(neighbours, adjacent[side], parent, child)
            stack[side] = child
        triangle_count, stack_size = triangle_count + 2, 3

        while stack_size:
            stack_size -= 1
            triangle = stack[stack_size]
            neighbour = neighbours[triangle, 0]
            if neighbour >= 0 and _flip_illegal_edge(points, triangles, neighbours, triangle):
                stack[stack_size], stack[stack_size + 1] = triangle, neighbour
                stack_size += 2


@jit_inline
def _flip_illegal_edge(points: Array, triangles: Array, neighbours: Array, triangle: int) -> bool:
    """Flip the edge (a, b) to (new, opposite) if it is not Delaunay. Return whether it flipped."""
    neighbour, corner = neighbours[triangle, 0], 0
    while neighbours[neighbour, corner] != triangle:
        corner += 1
    new = triangles[triangle, 0]
    a = triangles[triangle, 1]
    b = triangles[triangle, 2]
    opposite = triangles[neighbour, corner]
    # Any vertex can be the predicate's origin. One far from the other three would lose precision.
    if _compute_l1_distance(points, a, opposite) < _compute_l1_distance(points, b, opposite):
        is_delaunay = _is_in_circle(points, a, new, opposite, b)
    else:
        is_delaunay = _is_in_circle(points, b, new, a, opposite)
    if is_delaunay:
        return False
    previous_triangle, next_triangle = neighbours[triangle, 2], neighbours[triangle, 1]
    neighbour_a = neighbours[neighbour, (corner + 1) % 3]
    neighbour_b = neighbours[neighbour, (corner + 2) % 3]
    _set_row(triangles, triangle, new, a, opposite)
    _set_row(neighbours, triangle, neighbour_a, neighbour, previous_triangle)
    _set_row(triangles, neighbour, new, opposite, b)
    _set_row(neighbours, neighbour, neighbour_b, next_triangle, triangle)
    _replace_neighbour(neighbours, neighbour_a, neighbour, triangle)
    _replace_neighbour(neighbours, next_triangle, triangle, neighbour)
    return True


@jit_inline
def _compute_l1_distance(points: Array, a: int, b: int) -> float:
    return abs(points[a, 0] - points[b, 0]) + abs(points[a, 1] - points[b, 1])


@jit_inline
def _is_in_circle(points: Array, point: int, a: int, b: int, c: int) -> bool:
    """Return whether `point` is inside the circumcircle of (a, b, c), in a perturbed metric.

    Rings and lattices often have four cocircular points. A slight anisotropy, in an arbitrary
    direction, breaks those ties so that rounding does not choose the edge.
    """
    x, y, determinant = points[point, 0], points[point, 1], 0.0
    for i, j, k in ((a, b, c), (b, c, a), (c, a, b)):
        area = (points[j, 0] - x) * (points[k, 1] - y) - (points[j, 1] - y) * (points[k, 0] - x)
        u, v = points[i, 0] - x, points[i, 1] - y
        determinant += (u**2 + v**2 + 1e-6 * (u + 0.7 * v) ** 2) * area
    return determinant > 0


@jit_inline
def _set_row(table: Array, row: int, first: int, second: int, third: int) -> None:
    table[row, 0], table[row, 1], table[row, 2] = first, second, third


@jit_inline
def _replace_neighbour(neighbours: Array, triangle: int, old: int, new: int) -> None:
    for corner in range(3 if triangle >= 0 else 0):
        if neighbours[triangle, corner] == old:
            neighbours[triangle, corner] = new
