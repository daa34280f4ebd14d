"""A finished registration, with the path that the timeline plays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from homolog.app.state.geometry import Drawable
from homolog.app.state.poses import Pose
from homolog.app.state.quantities import Quantity
from homolog.engine.arrays import Floats, Indices, Mask
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks

if TYPE_CHECKING:
    from homolog.engine.registration import Warp

KEY_FRAMES = 11
SWING_FRAMES = 21
"""A limb that swings would shorten between key frames that lay further apart."""
GRID_CELLS = 14
GRID_REFINEMENT = 3
MAX_ARROWS = 400

Loss: TypeAlias = tuple[int, int, float]
"""Stage, iteration and loss."""


@dataclass(frozen=True, eq=False)
class Party:
    """The source or the target, as it was when the work began."""

    key: str
    name: str
    drawable: Drawable
    landmarks: Landmarks | None
    path: str | None
    landmarks_path: str | None
    unit: str
    ignored: Mask | None


class Places(NamedTuple):
    """Points on a mesh, wherever its vertices go: for each, three vertices and their weights."""

    corners: Indices
    weights: Floats

    def blend(self, values: Floats) -> Floats:
        """From a row or a number for each vertex, to one for each point."""
        return np.asarray(np.einsum("nk,nk...->n...", self.weights, values[self.corners]))

    def rows(self, chosen: Indices) -> "Places":
        return Places(self.corners[chosen], self.weights[chosen])


@dataclass(frozen=True, eq=False)
class Cover:
    """How the result covers the target: a row for each of the target's vertices."""

    places: Places
    """The nearest on the result."""
    gaps: Floats
    starts: Floats
    """Where those places were at time 0."""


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


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit:
    source: Party
    target: Party
    moved: Drawable
    settings: RegistrationSettings
    warp: "Warp"
    report: Mapping[str, Any]
    losses: tuple[Loss, ...]
    motion: Motion
    end: Pose
    cover: Cover
    quantities: tuple[Quantity, ...]
    """Those that change along the path, as they end. Their ranges hold at every time, so that moments compare."""
    _latest: dict[float, Pose] = field(default_factory=dict)

    def draft_at(self, time: float) -> Pose:
        """Quick enough for every frame of playback."""
        pose, motion = self._latest.get(time), self.motion
        if pose is None:
            geometry = self.moved.draft.moved_to(interpolate(motion.draft, time))
            pose = Pose(geometry, motion.draft[0], interpolate(motion.distances, time), self.end.scale)
            self._latest.clear()
            self._latest[time] = pose
        return pose

    def detail_at(self, time: float, progress: Progress = silent) -> Pose:
        """Every vertex, exactly where the warp puts it."""
        from homolog.engine.shapes.proximity import distances_to

        points = self.warp.apply(self.source.drawable.shape.vertices, time, progress=progress)
        progress(1, "Measuring distances")
        distances = distances_to(points, self.target.drawable.shape)
        return Pose(self.moved.detail.moved_to(points), self.end.start, distances, self.end.scale).measured()

    def taken_back(self, points: Floats, time: float, exactly: bool = False) -> Floats:
        """Where points on the result were at an earlier time.

        Each goes as the nearest traced point does, so this holds however the result's landmarks have been edited.
        """
        from scipy.spatial import KDTree

        frames = np.concatenate([self.motion.landmarks, self.motion.draft], axis=1)
        gaps, nearest = KDTree(self.motion.landmarks[-1]).query(points)
        if (loose := gaps > 1e-3 * self.moved.radius).any():
            nearest[loose] = KDTree(frames[-1], balanced_tree=False).query(points[loose])[1]
        frames = frames[:, nearest]
        then = self.warp.apply(self.warp.alignment.inverse().apply(frames[0]), time) if exactly else None
        return np.asarray(points - frames[-1] + (interpolate(frames, time) if then is None else then))


def interpolate(frames: Floats, time: float) -> Floats:
    position = time * (len(frames) - 1)
    before = min(int(position), len(frames) - 2)
    return np.asarray(frames[before] + (position - before) * (frames[before + 1] - frames[before]))


def trace(source: Party, target: Party, warp: "Warp", progress: Progress = silent) -> Motion:
    """Carry the source's draft, its landmarks, a grid and the momenta's points along the whole path."""
    from homolog.engine.shapes.proximity import Proximity

    message = "Preparing the timeline"
    progress(0, message)
    strongest = np.argsort(-np.linalg.norm(warp.momenta, axis=1))[:MAX_ARROWS]
    count, unalign = SWING_FRAMES if warp.bending else KEY_FRAMES, warp.alignment.inverse().apply
    tails = warp.apply(warp.points[strongest], warp.geodesic_begins, inverse=True)
    aligned = warp.alignment.apply(source.drawable.draft.points)
    grids, segments = zip(*(_grid(aligned, normal) for normal in range(3)), strict=True)
    marks = source.landmarks.points if source.landmarks else np.empty((0, 3))
    parts = [source.drawable.draft.points, marks, tails, *map(unalign, grids)]
    frames = warp.trajectory(np.concatenate(parts), count, progress=lambda done, _: progress(done / 3, message))
    draft, marks, tails, *paths = np.split(frames, np.cumsum([len(part) for part in parts[:-1]]), axis=1)
    proximity = Proximity(target.drawable.shape)
    distances = []
    for index, points in enumerate(draft):
        progress((1 + 2 * index / count) / 3, message)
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
