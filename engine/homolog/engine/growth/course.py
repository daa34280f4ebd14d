"""One subject's shape at any time."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.formats import shape_from_arrays, shape_to_arrays
from homolog.engine.growth.clock import Clock
from homolog.engine.growth.placings import place, scale_of
from homolog.engine.kernels.devices import choose_device, guarded, many_small_steps
from homolog.engine.progress import Progress, silent
from homolog.engine.registration import Warp
from homolog.engine.registration.flow import Flow
from homolog.engine.settings import Device
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Part, Subject
from homolog.engine.storage import PathLike, open_archive, save_archive

FORMAT, FORMAT_VERSION = "growth", 1
CHANGE = "shape_change"
"""The vertex array that says how far each vertex has moved from the baseline, apart from the growth of the whole."""

_PHASES = -1, 2
"""Beyond the visits, a growth is continued by at most as much again."""
_LEAST_SIZE = 0.05
_PROBES = 20_000


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Growth:
    """A geodesic changes the baseline's shape, while the whole changes in size at the same pace."""

    baseline: Subject
    baseline_time: float
    clock: Clock
    geodesic: Warp
    """What happens to the baseline's shape in one unit of the clock's phase."""
    drift: Floats
    """(4, 4): what that unit adds to the matrix of the whole's size and place."""

    def __repr__(self) -> str:
        return f"<Growth of {self.baseline.name!r}: {self.unit} {self.clock.first:g} to {self.clock.last:g}>"

    @property
    def span(self) -> tuple[float, float]:
        """The first and the last time of the series."""
        return self.clock.first, self.clock.last

    @property
    def unit(self) -> str:
        return self.clock.unit

    def at(self, time: float, *, progress: Progress = silent) -> Shape:
        """The shape at that time, on the baseline's own vertices, with the vertex array `shape_change`."""
        whole, placing = self.baseline.whole, self.placing(time)
        [bent] = self.follow(whole.original.vertices, [time], progress=progress)
        moved = whole.moved_to(bent).transformed(placing)
        change = np.linalg.norm(bent - whole.original.vertices, axis=1) * scale_of(placing)
        arrays = {**moved.original.point_data, CHANGE: change.astype(np.float32)}
        return replace(moved, original=replace(moved.original, point_data=arrays))

    def carry(self, points: ArrayLike, times: ArrayLike, *, progress: Progress = silent) -> Floats:
        """(times, n, 3): where (n, 3) points on the baseline are at each time."""
        placings = [self.placing(time) for time in np.ravel(times)]
        path = self.follow(np.asarray(points, np.float64), times, progress=progress)
        return np.array([place(matrix, bent) for matrix, bent in zip(placings, path, strict=True)])

    def trajectory(self, points: ArrayLike, frames: int, *, progress: Progress = silent) -> Floats:
        """As `carry`, at even times over the `span`."""
        return self.carry(points, np.linspace(*self.span, frames), progress=progress)

    def elapsed(self, times: ArrayLike) -> Floats:
        """The phase that passes from the baseline to each time."""
        return self.clock.phase(times) - self.clock.phase(self.baseline_time)

    def placing(self, time: float) -> Floats:
        """(4, 4): the size and place of the whole at that time. Refuses a time too far from the visits."""
        if _PHASES[0] <= self.clock.phase(time) <= _PHASES[1] and math.isfinite(time):
            matrix: Floats = np.eye(4) + self.elapsed(time) * self.drift
            if scale_of(matrix) > _LEAST_SIZE:
                return matrix
        raise InputError(f"{self.unit} {time:g} lies too far outside the series, {self.span[0]:g} to {self.span[1]:g}")

    def least_jacobian(self) -> float:
        """The least local change of volume on the baseline, over the span. Below zero, the growth folds."""
        points, reach = self.baseline.whole.vertices, self.elapsed(self.span)
        ends = (replace(self.geodesic, momenta=each * self.geodesic.momenta) for each in reach if each)
        return min(float(end.probe(points[:: 1 + len(points) // _PROBES])[1].min()) for end in ends)

    def save(self, path: PathLike) -> None:
        arrays = {"name": self.baseline.name, "parts": [part.name for part in self.baseline.parts]}
        groups = {f"part{k}": shape_to_arrays(part.shape) for k, part in enumerate(self.baseline.parts)}
        groups |= {"geodesic": self.geodesic.to_arrays(), "clock": asdict(self.clock)}
        grouped = {f"{group}.{name}": value for group, members in groups.items() for name, value in members.items()}
        own = {"baseline_time": self.baseline_time, "drift": self.drift}
        save_archive(path, FORMAT, FORMAT_VERSION, {**arrays, **grouped, **own})

    @classmethod
    def load(cls, path: PathLike, device: Device = "auto") -> "Growth":
        with open_archive(path, FORMAT, FORMAT_VERSION) as arrays:

            def group(title: str) -> dict[str, Any]:
                return {key.partition(".")[2]: arrays[key] for key in arrays if key.startswith(f"{title}.")}

            parts = (Part(str(name), shape_from_arrays(group(f"part{k}"))) for k, name in enumerate(arrays["parts"]))
            clock = Clock(**{name: value.item() for name, value in group("clock").items()})
            time, drift = float(arrays["baseline_time"]), np.asarray(arrays["drift"], np.float64).reshape(4, 4)
            if not (clock.first < clock.last and np.isfinite([clock.phase(time), *drift.flat]).all()):
                raise ValueError("its times do not make a growth")
            return cls(
                baseline=Subject(tuple(parts), str(arrays["name"])),
                baseline_time=time,
                clock=clock,
                geodesic=Warp.from_arrays(group("geodesic"), device),
                drift=drift,
            )

    @guarded
    @many_small_steps()
    def follow(self, points: Floats, times: ArrayLike, *, progress: Progress = silent) -> Floats:
        """As `carry`, along the geodesic alone. Its steps always have the length that it was fitted with."""
        elapsed, geodesic = self.elapsed(np.ravel(times)), self.geodesic
        path = np.repeat(points[None], len(elapsed), axis=0)
        for direction in (1, -1):
            if (ahead := direction * elapsed > 0).any():
                steps = math.ceil(np.abs(elapsed[ahead]).max() * geodesic.steps)
                reach = direction * steps / geodesic.steps
                model = replace(geodesic.model, steps=steps)
                flow = Flow(model, reach * geodesic.momenta, choose_device(geodesic.device))
                path[ahead] = flow.trajectory(points, (elapsed[ahead] / reach).clip(0, 1), progress)
        return path
