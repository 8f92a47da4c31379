"""A graded mesh of a disc, with element sizes proportional to the distance to the nearest site."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sobolab.checks import Array
from sobolab.graphs.neighbour_index import NeighbourIndex
from sobolab.interpolation.interpolant import compute_separations
from sobolab.interpolation.plane.delaunay import find_containing_triangles, triangulate_points

_OUTER_RING_RATIO = 0.4  # outermost ring radius / min(site's separation, flux's decay length)
_INNER_RING_RATIO = 0.75  # innermost / outermost ring radius, per radian between spokes
_BOUNDARY_DECAY_LENGTHS = 12  # from the data to the boundary, where f = 0
# At these separations, the ring coordinates and the orientation tests against the boundary nodes
# still have a few significant digits.
_MIN_SEPARATION_TO_EXTENT, _MIN_SEPARATION_TO_RADIUS = 1e-10, 1e-12
_LATTICE_BASIS = np.array([[1.0, 0.0], [0.5, np.sqrt(3) / 2]])
_CHILD_OFFSETS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]) @ _LATTICE_BASIS / 4
NEXT, PREVIOUS = [1, 2, 0], [2, 0, 1]


@dataclass(frozen=True)
class Mesh:
    """A triangulation with anticlockwise triangles.

    The nodes are ordered as sites, boundary nodes, then free nodes. The first `fixed_count` (sites
    and boundary) have prescribed values. The first `cusp_triangle_count` triangles have a site as
    their corner 0.
    """

    nodes: Array
    triangles: Array
    site_count: int
    fixed_count: int
    cusp_triangle_count: int

    @cached_property
    def corners(self) -> Array:
        """(triangle, corner, axis) coordinates, measured from each triangle's corner 0."""
        corners = self.nodes.take(self.triangles, axis=0)
        return corners - corners[:, :1]

    @cached_property
    def areas(self) -> Array:
        return _compute_cross_product(self.corners[:, 1], self.corners[:, 2]) / 2

    @cached_property
    def gradients(self) -> Array:
        """(triangle, corner, axis) gradients of the barycentric coordinates."""
        opposite = self.corners.take(PREVIOUS, axis=1) - self.corners.take(NEXT, axis=1)
        normals = np.stack([-opposite[..., 1], opposite[..., 0]], axis=-1)
        return normals / (2 * self.areas)[:, None, None]

    @cached_property
    def edges(self) -> tuple[Array, Array]:
        """The node pairs (low, high) sorted by high, and the edge index opposite each corner."""
        endpoints = self.triangles[:, NEXT], self.triangles[:, PREVIOUS]
        node_count = len(self.nodes)
        keys, edge_indices = np.unique(
            np.maximum(*endpoints) * node_count + np.minimum(*endpoints), return_inverse=True
        )
        return np.column_stack(np.divmod(keys, node_count)[::-1]), edge_indices.reshape(-1, 3)

    @cached_property
    def neighbours(self) -> Array:
        """The index of the triangle opposite each corner, or -1 at the boundary."""
        edge_indices, triangle_indices = self.edges[1], np.arange(len(self.triangles))[:, None]
        sums = np.bincount(edge_indices.ravel(), np.repeat(triangle_indices + 1, 3))
        return sums.astype(np.int64)[edge_indices] - triangle_indices - 2

    def locate_points(self, points: Array) -> tuple[Array, Array]:
        """Return each point's triangle index (-1 outside the mesh) and barycentric coordinates."""
        limit = 2 * np.abs(self.nodes[self.site_count : self.fixed_count]).max()
        points = points.clip(-limit, limit)
        triangle_indices = find_containing_triangles(
            self.nodes, self.triangles, self.neighbours, points
        )
        offsets = points - self.nodes[self.triangles[triangle_indices, 0]]
        barycentric = np.einsum("tca,ta->tc", self.gradients[triangle_indices], offsets)
        barycentric[:, 0] += 1
        return triangle_indices, barycentric


def build_graded_mesh(sites: Array, decay_length: float, p: float, spoke_count: int) -> Mesh:
    """Mesh `sites`, which are centred on the origin, for a function with `decay_length`.

    Each site gets concentric rings of `spoke_count` nodes. A lattice, refined towards the sites,
    fills the rest of the disc.
    """
    n, angle_step = len(sites), 2 * np.pi / spoke_count
    outer_radii = _OUTER_RING_RATIO * np.minimum(compute_separations(sites), decay_length / (p - 1))
    extent = max(np.linalg.norm(sites, axis=1).max(), outer_radii.max())
    radius = 2 * extent + _BOUNDARY_DECAY_LENGTHS * decay_length
    min_length = outer_radii.min() / _OUTER_RING_RATIO
    precision_error = ValueError(
        f"cannot mesh lengths from {min_length:.1e} to {radius:.1e} in double precision: "
        "merge the closest pairs of sites, drop far outliers, or rescale X towards an extent of 1"
    )
    if min_length < max(_MIN_SEPARATION_TO_EXTENT * extent, _MIN_SEPARATION_TO_RADIUS * radius):
        raise precision_error

    # Staggered rings that shrink by this factor make equilateral triangles.
    log_ratio = -angle_step * np.sqrt(3) / 2
    level = np.arange(1 + round(np.log(_INNER_RING_RATIO * angle_step) / log_ratio))[:, None]
    pattern = np.exp(level * log_ratio + 1j * angle_step * (np.arange(spoke_count) + level / 2))
    pattern = np.stack([pattern.real, pattern.imag], axis=-1)
    # The shape is (ring, site, spoke, axis).
    rings = sites[:, None] + outer_radii[:, None, None] * pattern[:, None]
    lattice = _build_graded_lattice(NeighbourIndex(sites), outer_radii, radius, angle_step)
    non_ring_nodes = np.vstack([sites, radius * pattern[0], lattice])
    nodes = np.vstack([non_ring_nodes, rings.reshape(-1, 2)])

    # Only the outermost rings are triangulated. Their fans are then replaced by the inner rings.
    outer = triangulate_points(
        nodes[: len(non_ring_nodes) + n * spoke_count], boundary=n + np.arange(spoke_count)
    )
    outer = outer[outer.min(axis=1) >= n]
    ring = len(non_ring_nodes) + np.arange(rings.size // 2).reshape(rings.shape[:3])
    next_spoke = np.roll(ring, -1, axis=2)
    centre = np.broadcast_to(np.arange(n)[:, None], (n, spoke_count))
    ring_triangles = [
        (centre, ring[-1], next_spoke[-1]),
        (ring[:-1], next_spoke[:-1], ring[1:]),
        (next_spoke[:-1], next_spoke[1:], ring[1:]),
    ]
    triangles = np.vstack(
        [*(np.stack(part, axis=-1).reshape(-1, 3) for part in ring_triangles), outer]
    )
    mesh = Mesh(
        nodes,
        triangles,
        site_count=n,
        fixed_count=n + spoke_count,
        cusp_triangle_count=n * spoke_count,
    )

    # Rounding can break a fan or invert a triangle. Check Euler's formula and the areas' signs.
    if len(triangles) != 2 * len(nodes) - spoke_count - 2 or mesh.areas.min() <= 0:
        raise precision_error
    return mesh


def _build_graded_lattice(
    neighbour_index: NeighbourIndex, outer_radii: Array, radius: float, angle_step: float
) -> Array:
    """Return the cell centres of a rhombic quadtree, with side about angle_step * site distance."""
    cells, side, centres = np.zeros((1, 2)), 2.4 * radius, []
    max_radius = radius * np.cos(angle_step / 2) * (1 - angle_step / 3)
    while len(cells):
        squared_distances, nearest = neighbour_index.find_nearest(cells, 1)
        distance, ring_radius = np.sqrt(squared_distances[:, 0]), outer_radii[nearest[:, 0]]
        is_split = side > np.sqrt(2) * angle_step * np.maximum(distance, ring_radius)
        is_outside_rings = distance > ring_radius * (1 + 0.6 * angle_step)
        is_in_disc = np.linalg.norm(cells, axis=1) < max_radius
        centres.append(cells[~is_split & is_outside_rings & is_in_disc])
        parents = cells[is_split & (distance + side > ring_radius), None]
        cells = (parents + side * _CHILD_OFFSETS).reshape(-1, 2)
        side /= 2
    return np.vstack(centres)


def _compute_cross_product(u: Array, v: Array) -> Array:
    return u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]
