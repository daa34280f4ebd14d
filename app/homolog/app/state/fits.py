"""A finished registration, with the path that the timeline plays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from homolog.app.state.geometry import Drawable, Geometry, facet_normals, sum_at_corners
from homolog.engine.arrays import Floats, Indices
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks

if TYPE_CHECKING:
    from homolog.engine.registration import Warp

KEY_FRAMES = 11
GRID_LINES = 17
GRID_REFINEMENT = 4
MAX_ARROWS = 400

Loss: TypeAlias = tuple[int, int, float]
"""Stage, iteration and loss."""


@dataclass(frozen=True, eq=False)
class Party:
    """The source or the target, as it was when the registration began."""

    key: str
    name: str
    drawable: Drawable
    landmarks: Landmarks | None
    path: str | None
    landmarks_path: str | None


@dataclass(frozen=True, eq=False)
class Pose:
    """The source at one moment of its path, with what it can be coloured by."""

    geometry: Geometry
    start: Floats
    """Where the same points lie after the alignment alone."""
    distances: Floats

    def displacements(self) -> Floats:
        return np.asarray(np.linalg.norm(self.geometry.points - self.start, axis=1))

    def area_ratios(self) -> Floats:
        """The area around each vertex, over what it was after the alignment."""
        triangles = self.geometry.triangles
        now, before = (
            sum_at_corners(np.linalg.norm(facet_normals(points, triangles), axis=1)[:, None], triangles, len(points))
            for points in (self.geometry.points, self.start)
        )
        return np.asarray(np.divide(now, before, out=np.ones_like(now), where=(now > 0) & (before > 0))[:, 0])


@dataclass(frozen=True, eq=False)
class Motion:
    """Key frames, (frames, points, ...), between which playback interpolates."""

    draft: Floats
    distances: Floats
    landmarks: Floats
    grid: Floats
    grid_segments: Indices
    arrow_tails: Floats
    arrows: Floats
    """(arrows, 3): the largest initial momenta."""


@dataclass(frozen=True, eq=False)
class Fit:
    source: Party
    target: Party
    settings: RegistrationSettings
    warp: "Warp"
    report: Mapping[str, Any]
    losses: tuple[Loss, ...]
    motion: Motion
    end: Pose

    def draft_at(self, time: float) -> Pose:
        """Quick enough for every frame of playback."""
        motion = self.motion
        geometry = self.source.drawable.draft.moved_to(interpolate(motion.draft, time))
        return Pose(geometry, motion.draft[0], interpolate(motion.distances, time))

    def detail_at(self, time: float, progress: Progress = silent) -> Pose:
        """Every vertex, exactly where the warp puts it."""
        from homolog.engine.shapes.proximity import distances_to

        source = self.source.drawable
        points = self.warp.apply(source.shape.vertices, time=time)
        progress(0.5, "Measuring distances")
        distances = distances_to(points, self.target.drawable.shape)
        return Pose(source.detail.moved_to(points), self.end.start, distances)


@dataclass(frozen=True, eq=False)
class Still:
    """The full detail of a fit, computed once the timeline rests."""

    fit: Fit
    time: float
    pose: Pose


def interpolate(frames: Floats, time: float) -> Floats:
    position = time * (len(frames) - 1)
    before = min(int(position), len(frames) - 2)
    return np.asarray(frames[before] + (position - before) * (frames[before + 1] - frames[before]))


def trace(source: Party, target: Party, warp: "Warp", progress: Progress = silent) -> Motion:
    """Carry the source's draft, its landmarks, a grid and the momenta's points along the geodesic."""
    from homolog.engine.shapes.proximity import Proximity

    message = "Preparing the timeline"
    progress(0, message)
    strongest = np.argsort(-np.linalg.norm(warp.momenta, axis=1))[:MAX_ARROWS]
    matrix = warp.alignment.matrix
    tails = np.linalg.solve(matrix[:3, :3], (warp.points[strongest] - matrix[:3, 3]).T).T
    grid, segments = _grid(source.drawable)
    marks = source.landmarks.points if source.landmarks else np.empty((0, 3))
    parts = [source.drawable.draft.points, marks, grid, tails]
    frames = warp.trajectory(np.concatenate(parts), KEY_FRAMES)
    draft, marks, grid, tails = np.split(frames, np.cumsum([len(part) for part in parts[:-1]]), axis=1)
    proximity = Proximity(target.drawable.shape)
    distances = []
    for index, points in enumerate(draft):
        progress((index + 1) / (KEY_FRAMES + 1), message)
        distances.append(proximity.distances(points))
    return Motion(draft, np.array(distances), marks, grid, segments, tails, warp.momenta[strongest])


def _grid(drawable: Drawable) -> tuple[Floats, Indices]:
    """Squares in the plane of the two longest principal axes, a little larger than the shape."""
    plane, centroid = drawable.axes.axes[:2], drawable.axes.centroid
    flat = (drawable.draft.points - centroid) @ plane.T
    cell = 2.2 * drawable.radius / (GRID_LINES - 1)
    u, v = (
        np.arange(np.floor(low) * GRID_REFINEMENT, np.ceil(high) * GRID_REFINEMENT + 1) * cell / GRID_REFINEMENT
        for low, high in zip(flat.min(axis=0) / cell - 0.5, flat.max(axis=0) / cell + 0.5, strict=True)
    )
    points = np.stack(np.meshgrid(u, v, indexing="ij"), axis=-1).reshape(-1, 2) @ plane + centroid
    index = np.arange(len(points)).reshape(len(u), len(v))
    lines = index[::GRID_REFINEMENT], index.T[::GRID_REFINEMENT]
    return points, np.concatenate([np.column_stack([rows[:, :-1].ravel(), rows[:, 1:].ravel()]) for rows in lines])
