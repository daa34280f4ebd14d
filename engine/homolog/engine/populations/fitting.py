"""One specimen's fit, as a worker does it. It knows nothing of landmarks, so that changing them never refits."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.compression import compress
from homolog.engine.formats import mesh_name, save
from homolog.engine.populations.analysis.points import TemplatePoints
from homolog.engine.populations.correspondence import Corresponding
from homolog.engine.populations.layout import CORRESPONDENCE
from homolog.engine.populations.running.cache import Figures
from homolog.engine.populations.running.tasks import Shared
from homolog.engine.progress import Progress, portion
from homolog.engine.registration import DeformationModel, Registration, Warp, register
from homolog.engine.registration.plan import PRESETS
from homolog.engine.settings import CompressionSettings, Device, RegistrationSettings
from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import Subject

COMPRESSION = "compression.npz"
_REPORTED = "mean_distance", "hausdorff", "min_jacobian", "scale", "mirrored", "mirror_fits_better", "good_fit"
_NUDGE = 0.25
"""In narrowest widths: the step by which a bending's local turn is measured."""


@dataclass(frozen=True, eq=False)
class Design:
    """What all of a study's fits share."""

    template: Subject
    model: DeformationModel
    points: TemplatePoints
    settings: RegistrationSettings
    compression: CompressionSettings | None = None
    """For an atlas's distances."""


def points_for(template: Shape, settings: RegistrationSettings) -> TemplatePoints:
    align = settings.chosen_align
    return TemplatePoints.on(template, boundary_weight(settings), align if align in ("none", "rigid") else "similarity")


def boundary_weight(settings: RegistrationSettings) -> float:
    return PRESETS[settings.preset].boundary_weight if settings.boundary_weight is None else settings.boundary_weight


def own_device(settings: RegistrationSettings) -> Device:
    """For the calling process. With a cluster, only its workers need have the GPU that was asked for."""
    return "cpu" if settings.device == "cpu" else "auto"


def size_of(shape: Shape) -> float:
    """Centroid size by area, so that it does not depend on the meshing."""
    return float(np.sqrt(principal_axes(shape).variances.sum()))


def fit_specimen(shared: Shared[Design], subject: Subject, folder: Path, progress: Progress) -> Figures:
    """Write its files. Gives the fields of its `Specimen`."""
    design = shared.value
    template, points = design.template.whole, design.points
    result = register(design.template, subject, design.settings, model=design.model, progress=portion(progress, 0, 0.9))
    result.save(folder)
    warp, report, unposed = result.warp, result.report, _unposed(result)
    present = result.seen[points.indices]
    own = Corresponding(unposed.vertices[points.indices], present, shared_momenta(warp, design.model))
    own.save(folder / CORRESPONDENCE)
    onto = points.superimposing(unposed.vertices, template, present)
    aligned = unposed.transformed(onto.matrix)
    save(aligned, folder / mesh_name("aligned", aligned))

    # One that is bent, broken or cluttered is known better by the template that has been fitted to it.
    plain = is_plain(result)
    if design.compression:
        shape = result.target.transformed((onto @ warp.alignment.inverse()).matrix) if plain else aligned
        compress(shape, design.compression, progress=portion(progress, 0.9, 1)).save(folder / COMPRESSION)
    size = size_of(result.target) if plain else size_of(unposed) * warp.alignment.scale
    squares = ((own.points - template.vertices[points.indices]) ** 2).sum(axis=1)
    movement = np.sqrt(np.average(squares, weights=points.weights * present + 1e-300)) * warp.alignment.scale
    return {name: getattr(report, name) for name in (*_REPORTED, "alignment", "seconds")} | {
        "relative_distance": report.mean_distance / result.target.size,
        "size": size,
        "deformation": float(movement / size),
        "overlap": report.overlap["source"],
        "warnings": " ".join(report.warnings),
    }


def is_plain(result: Registration) -> bool:
    """Whether a similarity aligned two whole shapes."""
    return not result.warp.bending and min(result.report.overlap.values()) == 1


def shared_momenta(warp: Warp, model: DeformationModel) -> Floats:
    """A specimen's momenta, back in the frame and the pose of the template that `model` lies on."""
    momenta = warp.alignment.inverse().apply_to_vectors(warp.momenta)
    if not warp.bending:
        return momenta
    bend, steps = warp.bending.apply, _NUDGE * model.widths[0] * np.eye(3)
    left, _, right = np.linalg.svd(np.stack([bend(model.points + s) - bend(model.points - s) for s in steps], axis=2))
    return np.asarray(np.einsum("pij,pi->pj", left @ right, momenta))


def _unposed(result: Registration) -> Shape:
    """With all the file's own vertices, and the template's faces."""
    source, warp = result.source, result.warp
    if warp.bending:
        vertices = warp.unposed(replace(source, vertices=source.original.vertices))
    else:
        vertices = warp.alignment.inverse().apply(result.moved.original.vertices)
    return source.moved_to(vertices, source)
