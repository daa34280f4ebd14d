"""What a batch and an atlas both keep of each registration, and of the whole run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats import mesh_name, save
from homolog.engine.populations.folder import Facts, Filled
from homolog.engine.populations.inputs import Input
from homolog.engine.populations.landmarks import consensus, gather_landmarks, save_distances
from homolog.engine.populations.outliers import flagged
from homolog.engine.populations.study import Specimen, Study, StudyKind
from homolog.engine.populations.templates import Template
from homolog.engine.registration import Registration
from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.proximity import Proximity
from homolog.engine.shapes.shape import Shape

_REPORTED = "mean_distance", "hausdorff", "min_jacobian", "scale", "mirrored", "mirror_fits_better", "good_fit"


def size_of(shape: Shape) -> float:
    """Centroid size by area, so that it does not depend on the meshing."""
    return float(np.sqrt(principal_axes(shape).variances.sum()))


def save_specimen(registrations: Sequence[Registration], folder: Path, snap: bool) -> Facts:
    """Write the first registration, with the landmarks that all agree on. Gives the fields of its `Specimen`."""
    first = registrations[0]
    facts: Facts = {name: getattr(first.report, name) for name in _REPORTED}
    if first.landmarks is not None:
        estimates = [each.landmarks for each in registrations if each.landmarks is not None]
        landmarks, disagreements = consensus(estimates, [each.report.good_fit for each in registrations])
        nearest = Proximity(first.target).nearest(landmarks.points)
        distances = np.linalg.norm(nearest - landmarks.points, axis=1)
        save_distances(folder, landmarks, distances, disagreements)
        facts["landmark_distance"] = float(distances.max())
        first = replace(first, landmarks=replace(landmarks, points=nearest) if snap else landmarks)
    first.save(folder)
    size, movements = size_of(first.target), first.moved.vertices - first.warp.alignment.apply(first.source.vertices)
    return facts | {
        "relative_distance": first.report.mean_distance / first.target.size,
        "size": size,
        "deformation": float(np.sqrt((movements**2).sum(axis=1).mean()) / size),
        "seconds": sum(each.report.seconds for each in registrations),
    }


def require_fitted(filled: Filled, fewest: int) -> None:
    if len(filled.facts) < fewest:
        count = "no specimen" if not filled.facts else "only one specimen"
        raise InputError(f"{count} could be fitted: {next(iter(filled.errors.values()))}")


def summarise(
    folder: Path, kind: StudyKind, template: Template, inputs: Sequence[Input], filled: Filled, earlier: set[str]
) -> Study:
    """Write the template and the landmarks of all, in place of the `earlier` files. Saving the study finishes it."""
    specimens = flagged(
        [
            Specimen(
                name=each.name,
                file=str(each.path.absolute()),
                error=filled.errors.get(each.name),
                **filled.facts.get(each.name, {}),
            )
            for each in inputs
        ]
    )
    name = mesh_name("template", template.shape)
    save(template.shape, folder / name)
    study = Study(folder=folder, kind=kind, template=name, specimens=specimens, reused=filled.reused)
    written = gather_landmarks(folder, template.landmarks, study.fitted) if template.landmarks else ()
    for stale in earlier - {*written}:
        (folder / stale).unlink(missing_ok=True)
    return replace(study, landmark_files=written)
