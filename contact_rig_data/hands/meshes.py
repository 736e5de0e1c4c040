"""An object's triangle mesh: reading its file, its zones, and how far points are from it.

A contact map has one value for each vertex, in the order of the mesh file. So ``read_mesh`` keeps
that order, which trimesh by default does not.

trimesh's own proximity queries need rtree, which is not among our requirements. ``Shape.nearest``
instead cuts the surface into small triangles, finds those with the nearest centres in a k-d tree,
and measures the exact distance only to them.
"""

import io
import re
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from contact_rig.errors import ConfigError, SetupError
from contact_rig.rig.sections import METRES_PER_UNIT, RigObject, Zone
from contact_rig.samples import Floats, Mask, Times
from contact_rig_data.hands.geometry import dot_products, vector_lengths

# All the numbers below were chosen by judgement.

# The largest mesh file that is read, which bounds the memory for parsing it.
_MAX_MESH_BYTES = 64 << 20
# The most vertices of a mesh. Every contact map holds a value for each of them.
MAX_VERTICES = 200_000
# An object that is smaller across than this was read in the wrong unit.
_MIN_EXTENT_M = 0.002
# So was one that is larger than this.
_MAX_EXTENT_M = 5.0
# A mesh's spacing holds for this share of its area, so a few long triangles do not decide it.
_SPACING_AREA_SHARE = 0.9
# Cutting a mesh finer halves its edges at most this many times.
_MAX_SUBDIVISIONS = 20
# For distance queries, edges are cut to this share of the object's extent, so that the nearest
# triangle is among those with the nearest centres.
_QUERY_EDGE_SHARE = 0.04
# The exact distance from a point is measured to this many triangles.
_CANDIDATE_TRIANGLES = 8
# This many points are queried at once, which bounds the memory.
_POINTS_PER_QUERY = 20_000
# How much it counts that a triangle faces a point. It is so small that it only breaks ties.
_FACING_WEIGHT = 1e-6

# What an OBJ file may hold besides statements: comments, line continuations and a byte-order mark.
_OBJ_NON_STATEMENTS = re.compile(rb"#.*|\\\r?\n|^\xef\xbb\xbf")


def require_trimesh() -> Any:
    """Return the ``trimesh`` module, or raise ``SetupError`` if it is not installed."""
    try:
        import trimesh  # Deferred because it is an optional extra.
    except ImportError as error:
        raise SetupError('Meshes need trimesh: pip install "contact_rig[hands]".') from error
    return trimesh


def read_mesh(path: Path) -> tuple[Floats, Times]:
    """Read an OBJ, PLY, STL or OFF file, and keep the order of its vertices.

    Returns:
        (V, 3) vertices in the file's unit, and (F, 3) triangles as vertex numbers from 0.

    Raises:
        ConfigError: The file cannot be read, is too large, or is no valid mesh.
        SetupError: trimesh is not installed.
    """
    trimesh = require_trimesh()
    file_type = path.suffix.lower()[1:]
    try:
        if path.stat().st_size > _MAX_MESH_BYTES:
            raise ConfigError(f"{path} is larger than the limit of {_MAX_MESH_BYTES >> 20} MiB.")
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read the mesh {path}: {error.strerror}.") from error

    try:
        if file_type == "obj":
            vertices, faces = _parse_obj(data)
        else:
            vertices, faces = _parse_with_trimesh(trimesh, data, file_type)
    except Exception as error:  # trimesh's parsers raise whatever a bad byte leads to.
        raise ConfigError(f"{path} is not a valid {file_type.upper()} mesh: {error}") from error

    if not faces.size or faces.min() < 0 or faces.max() >= len(vertices):
        raise ConfigError(f"{path} holds no triangles, or some with corners that it lacks.")
    if vertices.shape[1:] != (3,) or not np.isfinite(vertices).all():
        raise ConfigError(f"{path} has vertices that are not three finite numbers.")
    if file_type == "stl":
        vertices, faces = _merge_repeated_vertices(vertices, faces)
    if len(vertices) > MAX_VERTICES:
        raise ConfigError(f"{path} has {len(vertices)} vertices; the limit is {MAX_VERTICES}.")
    return vertices, faces


def _parse_with_trimesh(trimesh: Any, data: bytes, file_type: str) -> tuple[Floats, Times]:
    """Parse a mesh, with each of trimesh's steps that would renumber vertices turned off."""
    mesh = trimesh.load(
        io.BytesIO(data),
        file_type,
        force="mesh",
        process=False,
        fix_texture=False,
        skip_materials=True,
    )
    return np.array(mesh.vertices, np.float64), np.array(mesh.faces, np.int64)


def _parse_obj(data: bytes) -> tuple[Floats, Times]:
    """Parse an OBJ file. trimesh would renumber its vertices by groups, textures and normals."""
    vertices = []
    faces = []
    for line in _OBJ_NON_STATEMENTS.sub(b"", data).splitlines():
        words = line.split()
        if not words:
            continue
        if words[0] == b"v":
            vertices.append([float(word) for word in words[1:4]])
        elif words[0] == b"f":
            # A corner is "vertex/texture/normal". It counts from 1, or back from the last vertex.
            numbers = [int(word.partition(b"/")[0]) for word in words[1:]]
            corners = [number - 1 if number > 0 else len(vertices) + number for number in numbers]
            # A polygon becomes a fan of triangles round its first corner.
            first, *others = corners
            faces += [(first, *pair) for pair in pairwise(others)]
    return np.array(vertices, np.float64), np.array(faces, np.int64)


def _merge_repeated_vertices(vertices: Floats, faces: Times) -> tuple[Floats, Times]:
    """Keep each vertex once, in order of first appearance. STL repeats it for each triangle."""
    comparable = vertices + 0.0  # This turns -0.0 into 0.0.
    _, first_rows, sorted_numbers = np.unique(
        comparable, axis=0, return_index=True, return_inverse=True
    )
    rank_of_appearance = np.argsort(np.argsort(first_rows))
    new_numbers = rank_of_appearance[sorted_numbers.ravel()]
    return vertices[np.sort(first_rows)], new_numbers[faces]


def obj_text(vertices: Floats, faces: Times) -> str:
    """Return (V, 3) vertices and (F, 3) triangles as the text of a Wavefront OBJ file."""
    vertex_lines = [f"v {x:.9g} {y:.9g} {z:.9g}\n" for x, y, z in vertices.tolist()]
    face_lines = [f"f {a} {b} {c}\n" for a, b, c in (faces + 1).tolist()]
    return "".join(vertex_lines + face_lines)


class NearestSurface(NamedTuple):
    """For each of N query points, the part of a surface that is nearest to it.

    Attributes:
        points: (N, 3) the nearest point of the surface.
        normals: (N, 3) the outward unit normal there.
        distance: (N,) the distance in metres, which is negative behind the surface.
    """

    points: Floats
    normals: Floats
    distance: Floats


class Shape:
    """An object's triangle mesh in metres, in the object's own frame.

    Attributes:
        vertices: (V, 3) positions, in the order of the object's contact maps.
        faces: (F, 3) triangles. They are turned over if the mesh was given inside out.
        zones: For each named zone, (V,) whether each vertex belongs to it.
    """

    def __init__(self, vertices: Floats, faces: Times, zones: dict[str, Mask]) -> None:
        # Each determinant is six times the signed volume between a triangle and the mean vertex.
        corners = vertices[faces] - vertices.mean(axis=0)
        is_inside_out = np.linalg.det(corners).sum() < 0
        self.vertices = vertices
        self.faces = faces[:, ::-1] if is_inside_out else faces
        self.zones = zones
        self._mesh = require_trimesh().Trimesh(vertices, self.faces, process=False)

    @classmethod
    def load(cls, name: str, item: RigObject) -> "Shape":
        """Read the mesh and the zones of one of a rig's objects.

        Args:
            name: The object's name, for errors.
            item: Its entry in the rig.

        Raises:
            ConfigError: The mesh cannot be read, has an unlikely size, or does not fit a zone.
        """
        vertices, faces = read_mesh(Path(item.mesh or ""))
        metres_per_unit = METRES_PER_UNIT[item.unit]
        extent_m = _extent(vertices) * metres_per_unit
        if not _MIN_EXTENT_M <= extent_m <= _MAX_EXTENT_M:
            raise ConfigError(
                f"The mesh of '{name}' is {extent_m:.3g} m across when read in {item.unit}. "
                f"Set objects.{name}.unit to one of {', '.join(METRES_PER_UNIT)}."
            )
        zones = {
            zone_name: _vertices_in_zone(zone, vertices, f"objects.{name}.zones.{zone_name}")
            for zone_name, zone in item.zones.items()
        }
        return cls(vertices * metres_per_unit, faces, zones)

    @cached_property
    def tree(self) -> Any:
        """A scipy k-d tree of the vertices."""
        return cKDTree(self.vertices)

    @cached_property
    def normals(self) -> Floats:
        """The (V, 3) outward normals at the vertices."""
        return np.array(self._mesh.vertex_normals)

    @cached_property
    def centre(self) -> Floats:
        """The (3,) centre of mass at even density, or of the surface if that is not closed."""
        return np.array(self._mesh.center_mass if self._mesh.is_volume else self._mesh.centroid)

    @property
    def area_m2(self) -> float:
        """The surface's area."""
        return float(self._mesh.area)

    @cached_property
    def spacing_m(self) -> float:
        """The edge length that the triangles of nine tenths of the surface do not exceed."""
        triangles = self._mesh.triangles
        longest_edges_m = vector_lengths(triangles - np.roll(triangles, 1, axis=1)).max(axis=1)
        order = np.argsort(longest_edges_m)
        area_so_far_m2 = np.cumsum(self._mesh.area_faces[order])
        rank = np.searchsorted(area_so_far_m2, _SPACING_AREA_SHARE * area_so_far_m2[-1])
        return float(longest_edges_m[order][rank])

    def refined(self, edge_m: float) -> tuple[Floats, Times]:
        """Return vertices and triangles of the same surface, with no edge over ``edge_m``."""
        trimesh = require_trimesh()
        vertices, faces = trimesh.remesh.subdivide_to_size(
            self.vertices, self.faces, edge_m, _MAX_SUBDIVISIONS
        )
        mesh = trimesh.Trimesh(vertices, faces)  # This merges the vertices that cutting repeated.
        return np.array(mesh.vertices), np.array(mesh.faces, np.int64)

    def is_near(self, points: Floats, reach_m: float) -> Mask:
        """Return which of (..., 3) points lie within ``reach_m`` of the bounding box."""
        low, high = self._mesh.bounds
        return np.asarray(((points >= low - reach_m) & (points <= high + reach_m)).all(axis=-1))

    def nearest(self, points: Floats) -> NearestSurface:
        """Return the nearest part of the surface for each of (N, 3) finite points."""
        chunks = np.split(points, range(_POINTS_PER_QUERY, len(points), _POINTS_PER_QUERY))
        results = [self._nearest_to_chunk(chunk) for chunk in chunks]
        return NearestSurface(
            points=np.concatenate([result.points for result in results]),
            normals=np.concatenate([result.normals for result in results]),
            distance=np.concatenate([result.distance for result in results]),
        )

    def encloses(self, point: Floats) -> bool:
        """Return whether a (3,) point is inside the mesh.

        We add up the solid angles of all triangles as seen from the point. That is a whole sphere
        from inside and nothing from outside, and small holes or stray triangles change it little.
        """
        a, b, c = np.moveaxis(self._mesh.triangles - point, 1, 0)
        length_a = vector_lengths(a)
        length_b = vector_lengths(b)
        length_c = vector_lengths(c)
        # The tangent of half a triangle's solid angle is the ratio of these two.
        numerators = dot_products(a, np.cross(b, c))
        denominators = (
            length_a * length_b * length_c
            + dot_products(a, b) * length_c
            + dot_products(b, c) * length_a
            + dot_products(c, a) * length_b
        )
        half_solid_angle = np.arctan2(numerators, denominators).sum()
        return bool(abs(half_solid_angle) > np.pi)

    @cached_property
    def _small_triangles(self) -> tuple[Floats, Floats, Any]:
        """The surface cut small: (T, 3, 3) corners, (T, 3) normals, and a tree of the centres."""
        vertices, faces = self.refined(_QUERY_EDGE_SHARE * _extent(self.vertices))
        triangles = vertices[faces]
        normals, has_area = require_trimesh().triangles.normals(triangles)
        triangles = triangles[has_area]
        return triangles, normals, cKDTree(triangles.mean(axis=1))

    def _nearest_to_chunk(self, points: Floats) -> NearestSurface:
        if not len(points):
            return NearestSurface(points, points, points[:, 0])
        triangles, normals, centres = self._small_triangles
        _, candidates = centres.query(points, _CANDIDATE_TRIANGLES)
        repeated = np.repeat(points, _CANDIDATE_TRIANGLES, axis=0)
        # We ask in millimetres, since trimesh takes products of small lengths for zero.
        closest_mm = require_trimesh().triangles.closest_point(
            1e3 * triangles[candidates.ravel()], 1e3 * repeated
        )
        offsets = (repeated - closest_mm / 1e3).reshape(len(points), _CANDIDATE_TRIANGLES, 3)
        distances_m = vector_lengths(offsets)
        heights_m = dot_products(offsets, normals[candidates])

        # Triangles that meet at the nearest edge tie. The one that faces the point tells its side.
        best = np.argmin(distances_m - _FACING_WEIGHT * np.abs(heights_m), axis=1)
        rows = np.arange(len(points))
        return NearestSurface(
            points=points - offsets[rows, best],
            normals=normals[candidates[rows, best]],
            distance=np.copysign(distances_m[rows, best], heights_m[rows, best]),
        )


def _extent(vertices: Floats) -> float:
    """Return the longest side of the vertices' bounding box."""
    return float(np.ptp(vertices, axis=0).max())


def _vertices_in_zone(zone: Zone, vertices: Floats, key: str) -> Mask:
    """Return which vertices, in the file's unit, are in the zone at ``key`` of the rig file."""
    if zone.box:
        low, high = np.sort(zone.box, axis=0)
        inside = ((vertices >= low) & (vertices <= high)).all(axis=1)
    elif zone.sphere:
        centre = zone.sphere[:3]
        radius = zone.sphere[3]
        inside = vector_lengths(vertices - centre) <= radius
    else:
        numbers = zone.vertices or ()
        highest = max(numbers)
        if highest >= len(vertices):
            raise ConfigError(f"{key} names vertex {highest}, but the mesh has {len(vertices)}.")
        inside = np.isin(np.arange(len(vertices)), numbers)
    if not inside.any():
        raise ConfigError(f"{key} holds no vertex. It is in the mesh's frame and unit.")
    return np.asarray(inside)
