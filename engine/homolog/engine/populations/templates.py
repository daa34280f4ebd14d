"""A shape that is registered to a study's specimens, with its landmarks."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace

from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, as_shape, landmarks_on, load, shape_to_arrays
from homolog.engine.populations.inputs import fingerprint
from homolog.engine.progress import Progress, silent
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike


@dataclass(frozen=True, eq=False)
class Template:
    shape: Shape
    landmarks: Landmarks | None = None
    files: tuple[PathLike, ...] = ()
    """Those that it came from, which no output may replace."""

    @classmethod
    def of(
        cls, shape: ShapeLike, landmarks: Landmarks | PathLike | None = None, progress: Progress = silent
    ) -> "Template":
        files = tuple(each for each in (shape, landmarks) if isinstance(each, str | os.PathLike))
        # A copy has no cached edges, which would travel to every worker.
        shape = load(shape, progress=progress) if isinstance(shape, str | os.PathLike) else replace(as_shape(shape))
        if not shape.size > 0:
            raise InputError(f"{shape.name}: a single point cannot be a template")
        return cls(shape, landmarks_on(shape, landmarks), files)

    @property
    def digest(self) -> str:
        """Of all that reaches the results, colours included."""
        marks: Iterable[object] = self.landmarks.rows() if self.landmarks else ()
        return fingerprint(*shape_to_arrays(self.shape).values(), *marks)
