"""What a study says of each specimen."""

from dataclasses import dataclass, field

from homolog.engine.errors import InputError
from homolog.engine.populations.fingerprints import Stamp


@dataclass(frozen=True, kw_only=True)
class Specimen:
    """One row of summary.csv. Lengths are in the specimen's units; one that failed has only its `error`."""

    name: str
    mean_distance: float | None = None
    hausdorff: float | None = None
    relative_distance: float | None = None
    """The mean distance over the longest side of the specimen's bounding box."""
    min_jacobian: float | None = None
    size: float | None = None
    """The root mean square distance of the surface from its centroid, as if it were whole and not posed."""
    scale: float | None = None
    """From the template to the specimen."""
    deformation: float | None = None
    """The root mean square movement of the aligned template, over `size`."""
    mirrored: bool | None = None
    mirror_fits_better: bool | None = None
    good_fit: bool | None = None
    landmark_distance: float | None = None
    """The farthest that a carried landmark arrived from the surface."""
    seconds: float | None = None
    flags: tuple[str, ...] = ()
    """Keys of `outliers.FLAGS`."""
    error: str | None = None
    file: str = ""
    alignment: str | None = None
    overlap: float | None = None
    """The share of the template that the specimen has."""
    centroid_size: float | None = None
    """Of its landmarks, if none is missing."""
    warnings: str = ""
    """Why the fit is doubted."""
    digest: str = field(default="", repr=False)
    """Of the shape that was fitted."""
    geometry: str = field(default="", repr=False)
    """The same without its mask."""
    stamp: Stamp | None = field(default=None, repr=False)

    def changed(self) -> InputError:
        return InputError(f"{self.file}: has changed since it was fitted; run the study again")
