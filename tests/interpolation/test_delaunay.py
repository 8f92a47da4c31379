import numpy as np
import pytest
from scipy.spatial import Delaunay

from sobolab.interpolation.plane.delaunay import triangulate_points
from sobolab.interpolation.plane.mesh import build_graded_mesh

BOUNDARY = 2 * np.column_stack(
    [np.cos(np.arange(7) * 2 * np.pi / 7), np.sin(np.arange(7) * 2 * np.pi / 7)]
)


def triangulate_with_boundary(interior_points):
    return triangulate_points(
        np.vstack([interior_points, BOUNDARY]), len(interior_points) + np.arange(7)
    )


def convert_to_set(triangles):
    return set(map(frozenset, triangles.tolist()))


@pytest.mark.parametrize("n", [1, 2, 10, 500])
def test_triangulation_matches_qhull(n, rng):
    interior_points = rng.uniform(-1, 1, (n, 2))
    assert convert_to_set(triangulate_with_boundary(interior_points)) == convert_to_set(
        Delaunay(np.vstack([interior_points, BOUNDARY])).simplices
    )


def test_lattice_tie_breaking_is_invariant_to_order_and_rounding(rng):
    lattice = np.column_stack(np.divmod(np.arange(400), 20)) / 19 - 0.5
    permutation = rng.permutation(400)
    actual = np.append(permutation, 400 + np.arange(7))[
        triangulate_with_boundary((lattice[permutation] + 3) - 3)
    ]
    assert convert_to_set(actual) == convert_to_set(triangulate_with_boundary(lattice))


@pytest.mark.parametrize("seed", range(40))
def test_mesh_is_valid_near_minimum_separation(seed):
    sites = np.random.default_rng(seed).uniform(-1, 1, (6, 2))
    sites[0] = sites[1] + [2e-10, 3e-10]
    assert build_graded_mesh(sites, 0.3, 2.5, spoke_count=16).areas.min() > 0


def test_locate_points_returns_containing_triangles(rng):
    sites = np.vstack([rng.uniform(-1, 1, (30, 2)), [[0, 0], [1e-9, 0]]])
    mesh = build_graded_mesh(sites, 0.3, 2.5, spoke_count=12)
    centres = sites[rng.integers(32, size=3000)]
    points = np.vstack(
        [sites, centres + rng.normal(size=(3000, 2)) * 10 ** rng.uniform(-11, 0, (3000, 1))]
    )
    triangle_indices, barycentric = mesh.locate_points(points)
    assert triangle_indices.min() >= 0 and barycentric.min() > -1e-9
    corners = mesh.nodes[mesh.triangles[triangle_indices]]
    assert np.einsum("pc,pca->pa", barycentric, corners) == pytest.approx(points, abs=1e-13)
    assert mesh.locate_points(np.array([[1e3, 0], [-1e200, 1e200]]))[0].tolist() == [-1, -1]
