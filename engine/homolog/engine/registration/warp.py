"""A fitted deformation of all space, which outlives the fit and depends on no grid."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, cast, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.alignment import Finding, Similarity, Start
from homolog.engine.alignment.pose.bending import Bending
from homolog.engine.arrays import Floats, Mask
from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape
from homolog.engine.formats.archive import shape_from_arrays, shape_to_arrays
from homolog.engine.kernels.devices import choose_device, guarded, many_small_steps
from homolog.engine.progress import Progress, silent
from homolog.engine.registration.coverage import Coverage
from homolog.engine.registration.flow import Flow
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.shooting import Scheme
from homolog.engine.settings import Device, check_range
from homolog.engine.shapes.landmarks import Landmarks, Status
from homolog.engine.shapes.mesh import Convention
from homolog.engine.shapes.placing import place_on
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, open_archive, save_archive

FORMAT, FORMAT_VERSION = "warp", 2
_STORED = ("points", "momenta", "widths", "weights", "steps", "scheme", "conventions", "trusted")
_ENOUGH_POINTS = 200
"""Deformation points that can stand for the source, in a warp that has no outline of it."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Warp:
    """An alignment, then the geodesic that `momenta` at `points` start. All lengths are in the target's units."""

    alignment: Similarity
    bending: Bending | None = None
    """Where limbs have moved, the part of the alignment that swings them."""
    points: Floats
    """(m, 3) deformation points, on the aligned source."""
    momenta: Floats
    widths: tuple[float, ...]
    """The kernel is the sum of Gaussians of these sigmas, narrowest first, times `weights`."""
    weights: tuple[float, ...]
    steps: int
    scheme: Scheme = "midpoint"
    conventions: tuple[Convention, Convention] = ("LPS", "LPS")
    """Of the source and of the target."""
    outline: Shape | None = None
    """A coarse copy of the source, on which landmarks must lie to be carried."""
    arrival: Shape | None = None
    """A single point of the target, for the unit and the place in a scan that its file gives."""
    coverage: Coverage | None = None
    """Where only a part of the source has a counterpart, which part."""
    doubts: tuple[Finding, ...] = ()
    """Of the alignment. They hold for any fit that goes on from this one."""
    trusted: bool = True
    """Whether the fit was good. If not, the landmarks that it carries are doubtful."""
    device: Device = "auto"

    @classmethod
    def of(cls, model: DeformationModel, momenta: Floats, device: Device = "auto") -> "Warp":
        """The geodesic alone, in the model's own frame."""
        return cls(alignment=Similarity(), momenta=momenta, device=device, **vars(model))

    @property
    def model(self) -> DeformationModel:
        """In the target's frame."""
        return DeformationModel(**{each.name: getattr(self, each.name) for each in fields(DeformationModel)})

    @property
    def start(self) -> Start:
        """What the geodesic began from, to pass to another fit of the same shapes."""
        return Start(self.alignment, self.bending, self.coverage is not None, self.doubts)

    @property
    def geodesic_begins(self) -> float:
        """The time until which limbs swing."""
        return 0.5 if self.bending else 0.0

    def annotated(self, **changes: Any) -> "Warp":
        """With changes that leave the geodesic as it is, and so need not shoot it again."""
        changed = replace(self, **changes)
        vars(changed)["_flows"] = self._flows
        return changed

    def __repr__(self) -> str:
        return f"<Warp: {len(self.points):,} deformation points, {self.steps} {self.scheme} steps>"

    @guarded
    @many_small_steps()
    def apply(
        self, points: ArrayLike, time: float = 1.0, inverse: bool = False, *, progress: Progress = silent
    ) -> Floats:
        """Carry (n, 3) points. Time 0 is the similarity alone, 1 the whole warp. NaN stays NaN."""
        check_range("time", time, 0, 1)
        points, swung = _as_points(points), min(time / (self.geodesic_begins or 1), 1)
        flowed = max(time - self.geodesic_begins, 0) / (1 - self.geodesic_begins)
        if inverse:
            points = self.alignment.inverse().apply(self._flow.carry(points, flowed, True, progress))
            return self.bending.invert(points, swung) if self.bending and time else points
        points = self.bending.apply(points, swung) if self.bending else points
        return self._flow.carry(self.alignment.apply(points), flowed, False, progress)

    @overload
    def carry(
        self,
        item: Landmarks,
        time: float = ...,
        inverse: bool = ...,
        *,
        estimate_missing: bool = ...,
        progress: Progress = ...,
    ) -> Landmarks: ...
    @overload
    def carry(self, item: ShapeLike, time: float = ..., inverse: bool = ..., *, progress: Progress = ...) -> Shape: ...
    def carry(
        self,
        item: ShapeLike | Landmarks,
        time: float = 1.0,
        inverse: bool = False,
        *,
        estimate_missing: bool = False,
        progress: Progress = silent,
    ) -> Shape | Landmarks:
        """A moved copy of a shape or of landmarks, in the convention of the frame that it arrives in.

        Landmarks must lie on the fitted shape. Each gets a status, and is missing where its anatomy is gone.
        """
        before, after = self.conventions[::-1] if inverse else self.conventions
        if isinstance(item, Landmarks):
            outline = self._source_outline()
            outline = self.carry(outline, time) if outline and inverse else outline
            item = place_on(item, outline) if outline else item.converted(before)
            moved = self.apply(item.points, time, inverse)
            statuses = self._statuses(item, moved if inverse else item.points, estimate_missing or inverse)
            return replace(item.with_points(moved, statuses=statuses), convention=after)
        shape, scale = as_shape(item), self.alignment.scale ** (-1 if inverse else 1)
        vertices = self.apply(shape.original.vertices, time, inverse, progress=progress)
        frame = (self.outline if inverse else self.arrival) or after
        return shape.moved_to(vertices, frame, mirrored=self.alignment.mirrored, scale=scale)

    def seen(self, points: ArrayLike) -> Mask:
        """Whether each of the source's (n, 3) points has a counterpart. The places of the others are inferred."""
        points = _as_points(points)
        return self.coverage.seen(points) if self.coverage else np.ones(len(points), bool)

    @guarded
    @many_small_steps()
    def unposed(self, shape: Shape) -> Floats:
        """A source shape's carried vertices, put back in the source's own pose, place and size."""
        back = self.alignment.inverse().apply
        moved = back(self.apply(shape.vertices))
        if not self.bending:
            return moved
        return self.bending.straighten(shape.vertices, moved, back(self.apply(self.bending.nodes)))

    @guarded
    @many_small_steps()
    def trajectory(self, points: ArrayLike, frames: int, *, progress: Progress = silent) -> Floats:
        """(frames, n, 3): the points at even times from 0 to 1."""
        points, times, begins = _as_points(points), np.linspace(0, 1, frames), self.geodesic_begins
        later = (times[times >= begins] - begins) / (1 - begins)
        path = self._flow.trajectory(self.start.apply(points), later, progress)
        if not self.bending:
            return path
        swing = self.bending.trajectory(points, times[times < begins] / begins)
        return np.concatenate([self.alignment.apply(np.array(swing)), path])

    @guarded
    @many_small_steps()
    def probe(self, points: ArrayLike, *, progress: Progress = silent) -> tuple[Floats, Floats]:
        """Where (n, 3) source points go, and the geodesic's local change of volume at each."""
        return self._flow.probe(self.start.apply(_as_points(points)), progress)

    def to_arrays(self) -> dict[str, Any]:
        arrays = {"transform": self.alignment.matrix} | {name: np.asarray(getattr(self, name)) for name in _STORED}
        arrays["doubts"] = np.array(json.dumps(self.doubts))
        groups = {
            "bending": self.bending.to_arrays() if self.bending else {},
            "outline": shape_to_arrays(self.outline) if self.outline else {},
            "arrival": shape_to_arrays(self.arrival) if self.arrival else {},
            "coverage": self.coverage.to_arrays() if self.coverage else {},
        }
        return arrays | {f"{group}_{name}": array for group, own in groups.items() for name, array in own.items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any], device: Device = "auto") -> "Warp":
        numbers = [
            np.asarray(arrays[name], np.float64) for name in ("transform", "points", "momenta", "widths", "weights")
        ]
        matrix, points, momenta, widths, weights = numbers
        steps, scheme, (before, after) = int(arrays["steps"]), str(arrays["scheme"]), map(str, arrays["conventions"])
        if not (
            all(np.isfinite(array).all() and array.size for array in numbers)
            and matrix.shape == (4, 4)
            and np.linalg.det(matrix)
            and points.shape == momenta.shape == (len(points), 3)
            and widths.shape == weights.shape == (len(widths),)
            and widths.min() > 0
            and 0 < steps <= 1_000
            and scheme in get_args(Scheme)
            and {before, after} <= {*get_args(Convention)}
        ):
            raise ValueError("its arrays do not make a warp")
        bending, outline, arrival, coverage = (
            {name.removeprefix(group): arrays[name] for name in arrays if name.startswith(group)}
            for group in ("bending_", "outline_", "arrival_", "coverage_")
        )
        return cls(
            alignment=Similarity(matrix),
            bending=Bending.from_arrays(bending) if bending else None,
            outline=shape_from_arrays(outline) if outline else None,
            arrival=shape_from_arrays(arrival) if arrival else None,
            coverage=Coverage.from_arrays(coverage) if coverage else None,
            doubts=tuple(Finding(*each) for each in json.loads(str(arrays.get("doubts", "[]")))),
            trusted=bool(arrays.get("trusted", True)),
            points=points,
            momenta=momenta,
            widths=tuple(widths.tolist()),
            weights=tuple(weights.tolist()),
            steps=steps,
            scheme=cast(Scheme, scheme),
            conventions=cast(tuple[Convention, Convention], (before, after)),
            device=device,
        )

    def save(self, path: PathLike) -> None:
        save_archive(path, FORMAT, FORMAT_VERSION, self.to_arrays())

    @classmethod
    def load(cls, path: PathLike, device: Device = "auto") -> "Warp":
        with open_archive(path, FORMAT, FORMAT_VERSION) as arrays:
            return cls.from_arrays(arrays, device)

    def _source_outline(self) -> Shape | None:
        if self.outline or len(self.points) < _ENOUGH_POINTS:
            return self.outline
        points = self.alignment.inverse().apply(self.points)
        cloud = Shape.from_clean(points, np.empty((0, 3), np.int64), np.empty((0, 2), np.int64), name="the source")
        return cloud.moved_to(points, self.conventions[0])

    def _statuses(self, landmarks: Landmarks, on_source: Floats, estimating: bool) -> list[Status]:
        """One for each landmark that has a position. A guess stays a guess when it is carried on."""
        gone = self.coverage.gone(on_source) if self.coverage else np.zeros(len(on_source), bool)
        statuses: list[Status] = []
        earlier = np.take(landmarks.statuses, landmarks.placed_rows).tolist()
        for before, lost, seen in zip(earlier, gone, self.seen(on_source), strict=True):
            if lost:
                statuses.append("estimated" if estimating else "missing")
            elif before in ("estimated", "doubtful"):
                statuses.append(before)
            else:
                statuses.append("found" if seen and self.trusted else "doubtful")
        return statuses

    @property
    def _flow(self) -> Flow:
        # Chosen at every call, which is what gives a job its turn on the GPU.
        device = choose_device(self.device)
        if device not in self._flows:
            self._flows[device] = Flow(self.model, self.momenta, device)
        return self._flows[device]

    @cached_property
    def _flows(self) -> dict[object, Flow]:
        return {}


def _as_points(points: ArrayLike) -> Floats:
    array = np.asarray(points, np.float64)
    if array.ndim != 2 or array.shape[1] != 3:
        raise InputError(f"points must have the shape (n, 3), not {array.shape}")
    return array
