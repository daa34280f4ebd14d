"""Random shapes of many kinds, so that an encoder has met something like whatever it is given."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.training.augmentation import cropped, part_of
from recipes.rigs import Rig, surface

Field: TypeAlias = NDArray[np.float32]


def waves(points: NDArray[Any], wavelength: float, outputs: int, random: np.random.Generator) -> Field:
    """A smooth random field of unit variance, (points, outputs)."""
    count = 24
    frequencies = (random.normal(size=(3, count)) * 2 * np.pi / wavelength / 3**0.5).astype(np.float32)
    sines = np.sin(points.astype(np.float32) @ frequencies + random.uniform(0, 2 * np.pi, count).astype(np.float32))
    field: Field = sines @ (random.normal(size=(count, outputs)) * (2 / count) ** 0.5).astype(np.float32)
    return field


def warped(points: Floats, size: float, strain: float, random: np.random.Generator) -> Floats:
    """The points moved by broad, middling and fine waves, which stretch the shape by about `strain`."""
    for wavelength in size * np.array([1.2, 0.4, 0.14]):
        points = points + waves(points, wavelength, 3, random) * strain * random.uniform(0.4, 1.3) * wavelength / 6.3
    return points


def blob(random: np.random.Generator) -> Shape:
    """Fused ellipsoids, like an organ or a small bone."""
    return _level_set(lambda points: _lumps(points, random), 52)


def cap(random: np.random.Generator) -> Shape:
    """The open top of a lump that bears peaks and ridges."""

    def field(points: Field) -> Any:
        radii, height = random.uniform(0.4, 0.8, 2), np.full(len(points), random.uniform(-0.2, 0.2))
        for _ in range(random.integers(2, 9)):
            apart = np.square((points[:, :2] - radii * random.uniform(-0.8, 0.8, 2)) / random.uniform(0.1, 0.35, 2))
            height += random.uniform(-0.1, 0.45) * np.exp(-(apart.sum(axis=1) ** random.uniform(0.6, 1)))
        wall = (np.abs(points[:, :2] / radii) ** random.uniform(2, 3.5)).sum(axis=1) ** 0.4 - 1
        top = points[:, 2] - np.tanh(height)
        return np.logaddexp(10 * wall, 14 * top) / 14 + 0.02 * waves(points, 0.6, 1, random)[:, 0]

    solid = _level_set(field, 48, closed=False)
    rim = solid.vertices[:, 2] - 0.07 * waves(solid.vertices, 1.5, 1, random)[:, 0]
    return part_of(solid, np.flatnonzero(rim[solid.triangles[:, 0]] > random.uniform(-0.7, -0.3)))


def shell(random: np.random.Generator) -> Shape:
    """Thin, holed walls with struts and chambers inside, like a scanned bone."""

    def field(points: Field) -> Any:
        mirrored = np.hstack([np.abs(points[:, :1]), points[:, 1:]]) if random.random() < 0.6 else points
        outer = _lumps(mirrored, random)
        holes, inner, filled = waves(mirrored, random.uniform(0.5, 1.1), 3, random).T
        walls = np.maximum(np.abs(outer) - random.uniform(0.015, 0.03), 0.05 * (holes - random.uniform(0.4, 1.6)))
        struts = np.maximum(0.1 * np.abs(inner) - 0.025, np.maximum(outer, 0.05 * (filled - random.normal())))
        return np.minimum(walls, struts)

    return _level_set(field, 72)


def machined(random: np.random.Generator) -> Shape:
    """Boxes, cylinders and balls, joined and cut."""

    def field(points: Field) -> Any:
        total, square = np.full(len(points), 1.0), random.random() < 0.7
        for part in range(random.integers(1, 7)):
            turn = np.eye(3)[random.permutation(3)] if square else Rotation.random(rng=random).as_matrix()
            local = np.abs((points - random.uniform(-0.4, 0.4, 3) * (part > 0)) @ turn)
            half = random.uniform(0.06 if part else 0.2, 0.6, 3)
            box, ball = (local - half).max(axis=1), np.linalg.norm(local, axis=1) - half[0]
            rod = np.maximum(np.hypot(local[:, 0], local[:, 1]) - half[0], local[:, 2] - half[2])
            piece = (box, box, rod, rod, ball)[random.integers(5)]
            total = np.maximum(total, -piece - 0.08) if part and random.random() < 0.3 else np.minimum(total, piece)
        return total

    return _level_set(field, 44)


def relief(random: np.random.Generator) -> Shape:
    """One side of a solid, as a single scan sees it."""
    return cropped(blob(random), random.uniform(0.3, 0.7), random)


def beast(random: np.random.Generator) -> Rig:
    """A jointed animal: a spine from tail to head, with pairs of limbs."""
    girth = random.uniform(0.05, 0.125)
    joints, parents, radii = [np.array([0, 0.15, -0.3])], [-1], [girth]

    def chain(parent: int, direction: Any, length: float, widths: list[float]) -> None:
        for width in widths:
            step = np.array(direction) + random.normal(0, 0.25, 3) * [0, 1, 1]
            joints.append(joints[parent] + step / np.linalg.norm(step) * length / len(widths))
            parents.append(parent)
            radii.append(max(width, 0.018))
            parent = len(joints) - 1

    chain(0, [0, 0, 1], random.uniform(0.3, 0.65), list(girth * random.uniform(0.75, 1.3, 3)))
    chain(3, [0, random.uniform(0, 1.5), 1], random.uniform(0.2, 0.45), list(girth * random.uniform(0.35, 0.9, 3)))
    chain(0, [0, random.normal(0, 0.4), -1], random.uniform(0.1, 0.6), [girth * random.uniform(0.1, 0.4)] * 4)
    for root in (0, 3, 5, 1)[: random.choice([2, 3, 3, 3, 4])]:
        first, length = len(joints), random.uniform(0.08, 0.2) if root == 5 else random.uniform(0.3, 0.7)
        chain(root, [1, 0.6 if root == 5 else 0, 0], girth * 0.6, [girth * random.uniform(0.3, 0.7)])
        taper = radii[first] * np.cumprod(random.uniform(0.55, 1, 3))
        chain(first, [random.uniform(0, 0.4), 1 if root == 5 else -1, 0], length, list(taper))
        for joint in range(first, first + 4):
            joints.append(joints[joint] * [-1, 1, 1])
            parents.append(root if joint == first else len(joints) - 2)
            radii.append(radii[joint])

    def gaps(points: NDArray[Any]) -> NDArray[Any]:
        columns = []
        for joint, parent in list(enumerate(parents))[1:]:
            axis, offsets = np.float32(joints[joint] - joints[parent]), points - np.float32(joints[parent])
            along = np.clip(offsets @ axis / np.square(axis).sum(), 0, 1)
            offsets -= along[:, None] * axis
            start = min(radii[parent], 1.6 * radii[joint])
            columns.append(np.sqrt(np.einsum("ij,ij->i", offsets, offsets)) - start - along * (radii[joint] - start))
        return np.array(columns)

    low, high = np.min(joints, axis=0) - 1.5 * girth, np.max(joints, axis=0) + 1.5 * girth
    skin = _level_set(
        lambda points: -np.log(np.exp(-110 * gaps(points)).sum(axis=0) + 1e-30) / 110, 80, box=(low, high)
    )
    pull = np.zeros((len(joints), len(skin.vertices)))
    np.add.at(pull, parents[1:], np.exp(-60 * gaps(skin.vertices.astype(np.float32))))
    pull = np.where(pull > 0.02 * pull.max(axis=0), pull, 0)
    return Rig(skin.vertices, skin.triangles, np.array(joints), np.array(parents), csr_array((pull / pull.sum(0)).T))


def _lumps(points: Field, random: np.random.Generator) -> Any:
    stretch = np.append(random.uniform(0.4, 1, 2), 1)
    total = np.zeros(len(points), np.float32)
    for part in range(random.integers(1, 8)):
        radii = random.uniform(0.12 if part else 0.3, 0.6, 3) * stretch
        local = (points - np.float32(random.uniform(-0.5, 0.5, 3) * stretch * (part > 0))) / np.float32(radii)
        total += np.exp(-14 * (np.sqrt(np.einsum("ij,ij->i", local, local)) - 1) * radii.mean())
    return (
        random.uniform(0, 0.04) * waves(points, random.uniform(0.4, 1.2), 1, random)[:, 0] - np.log(total + 1e-30) / 14
    )


def _level_set(field: Callable[[Field], Any], cells: int, closed: bool = True, box: Any = ([-1] * 3, [1] * 3)) -> Shape:
    from skimage.measure import marching_cubes

    low, high = np.array(box, float)
    step = (high - low).max() / cells
    grid = np.stack(np.meshgrid(*map(np.arange, low, high, [step] * 3), indexing="ij"), axis=-1).astype(np.float32)
    values = field(grid.reshape(-1, 3)).reshape(grid.shape[:3])
    values = np.pad(values, 1, constant_values=step) if closed else values
    vertices, triangles = marching_cubes(values, max(0, values.min() + step / 4))[:2]
    return surface(low + (vertices - closed) * step, triangles)
