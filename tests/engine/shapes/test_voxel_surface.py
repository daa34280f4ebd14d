import numpy as np
import pytest

from homolog.engine.progress import silent
from homolog.engine.shapes import voxel_surface
from homolog.engine.shapes.runs import Runs
from homolog.engine.shapes.shape import Shape
from tests.shapes import enclosed


def surface(inside, spacing=(1, 1, 1), reach=16):
    """The surface of the voxels whose centres are `inside`, the volume that they fill, its normals and their places."""
    axes = [np.arange(-reach, reach, step) + 0.13 for step in spacing]
    mask = inside(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)).T
    to_world = np.diag([*spacing, 1.0])
    to_world[:3, 3] = 0.13 - reach
    shape = Shape.from_mesh(voxel_surface.surface_of(Runs.union([Runs.of(mask)]), to_world, silent))
    a, b, c = shape.vertices[shape.triangles.T]
    normals = np.cross(b - a, c - a) / (2 * shape.triangle_areas[:, None])
    return shape, mask.sum() * np.prod(spacing), normals, (a + b + c) / 3


def ball(points):
    return np.linalg.norm(points, axis=-1) < 13


@pytest.mark.parametrize("spacing", [(1, 1, 1), (0.5, 0.5, 2)])
def test_a_ball_has_no_steps_and_does_not_shrink(spacing):
    shape, volume, normals, places = surface(ball, spacing)
    cosines = (normals * places).sum(axis=1) / np.linalg.norm(places, axis=1)
    assert np.average(np.degrees(np.arccos(cosines.clip(max=1))), weights=shape.triangle_areas) < 4
    assert (enclosed(shape), shape.area) == pytest.approx((volume, 4 * np.pi * 13**2), rel=0.01)


@pytest.mark.parametrize("normal", [(0, 0, 1), (0.2, 0.1, 0.975), (0.577, 0.577, 0.577)])
def test_a_sheet_one_voxel_thick_stays_whole_beside_a_thick_body(normal):
    def inside(points):
        return ball(points) & (np.abs((points - 0.13) @ normal) < 0.5) | (np.linalg.norm(points - 10.5, axis=-1) < 4.5)

    shape, volume, normals, places = surface(inside)
    half_thickness = ((places - 0.13) @ normal * np.sign(normals @ normal))[np.linalg.norm(places, axis=1) < 9]
    assert 0.25 < half_thickness.min() < half_thickness.max() < 0.75
    assert len(shape.vertices) - len(shape.triangles) / 2 == 4
    assert enclosed(shape) == pytest.approx(volume, rel=0.002)


@pytest.mark.parametrize("share", [0.2, 0.5, 0.8])
def test_any_voxels_give_a_closed_surface_even_across_tiles(share, monkeypatch):
    monkeypatch.setattr(voxel_surface, "TILE", 5)
    shape, volume, *_ = surface(lambda points: np.random.default_rng(0).random(points.shape[:3]) < share, reach=6)
    assert (set(shape.edges.triangle_counts), shape.repairs) == ({2}, ())
    assert enclosed(shape) == pytest.approx(volume, rel=0.002)


@pytest.mark.parametrize(("most", "factor"), [(3000, 2), (1000, 3)])
def test_too_fine_a_surface_is_made_of_larger_voxels_in_the_same_place(most, factor, monkeypatch):
    monkeypatch.setattr(voxel_surface, "MOST_TRIANGLES", most)
    shape, volume, _, places = surface(ball)
    assert shape.repairs == (f"Joined voxels {factor} x {factor} x {factor}, to keep the surface small enough.",)
    assert enclosed(shape) == pytest.approx(volume, rel=0.002)
    assert np.average(places, axis=0, weights=shape.triangle_areas) == pytest.approx([0, 0, 0], abs=0.25)
