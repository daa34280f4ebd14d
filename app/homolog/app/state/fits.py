"""A finished registration, with the path that the timeline plays."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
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
GRID_CELLS = 14
GRID_REFINEMENT = 3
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
    grids: tuple[tuple[Floats, Indices], ...]
    """The frames and the segments of a grid across each of X, Y and Z."""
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

    def draft_at(self, time: float, shaded: bool = True) -> Pose:
        """Quick enough for every frame of playback."""
        motion, draft = self.motion, self.source.drawable.draft
        geometry = (draft if shaded else replace(draft, normals=None)).moved_to(interpolate(motion.draft, time))
        return Pose(geometry, motion.draft[0], interpolate(motion.distances, time))

    def detail_at(self, time: float, progress: Progress = silent) -> Pose:
        """Every vertex, exactly where the warp puts it."""
        from homolog.engine.shapes.proximity import distances_to

        source = self.source.drawable
        points = self.warp.apply(source.shape.vertices, time, progress=progress)
        progress(1, "Measuring distances")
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
    unalign = warp.alignment.inverse().apply
    aligned = warp.alignment.apply(source.drawable.draft.points)
    grids, segments = zip(*(_grid(aligned, normal) for normal in range(3)), strict=True)
    marks = source.landmarks.points if source.landmarks else np.empty((0, 3))
    parts = [source.drawable.draft.points, marks, *map(unalign, (warp.points[strongest], *grids))]
    frames = warp.trajectory(np.concatenate(parts), KEY_FRAMES, progress=lambda done, _: progress(done / 3, message))
    draft, marks, tails, *paths = np.split(frames, np.cumsum([len(part) for part in parts[:-1]]), axis=1)
    proximity = Proximity(target.drawable.shape)
    distances = []
    for index, points in enumerate(draft):
        progress((1 + 2 * index / KEY_FRAMES) / 3, message)
        distances.append(proximity.distances(points))
    return Motion(
        draft, np.array(distances), marks, tuple(zip(paths, segments, strict=True)), tails, warp.momenta[strongest]
    )


def _grid(points: Floats, normal: int) -> tuple[Floats, Indices]:
    """Squares through the middle of `points`, a little larger than they, in the plane across one coordinate axis."""
    low, high = points.min(axis=0), points.max(axis=0)
    cell = (high - low).max() / GRID_CELLS
    halves = np.ceil((high - low) / cell / 2 + 0.4).astype(int) * GRID_REFINEMENT
    halves[normal] = 0
    steps = np.stack(np.meshgrid(*(np.arange(-half, half + 1) for half in halves), indexing="ij"), axis=-1)
    index = np.arange(steps.size // 3).reshape(np.delete(steps.shape[:3], normal))
    lines = index[::GRID_REFINEMENT], index.T[::GRID_REFINEMENT]
    segments = np.concatenate([np.column_stack([rows[:, :-1].ravel(), rows[:, 1:].ravel()]) for rows in lines])
    return (low + high) / 2 + steps.reshape(-1, 3) * cell / GRID_REFINEMENT, segments
