"""The mean shape: a template that is fitted coarsely to every subject and moved by their mean momenta, in rounds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mode

import numpy as np
from scipy.spatial.distance import cdist, pdist

from homolog.engine.arrays import Floats
from homolog.engine.errors import InputError
from homolog.engine.populations.folder import Facts, Filled, fill
from homolog.engine.populations.inputs import Input, fingerprint
from homolog.engine.populations.results import require_fitted, size_of
from homolog.engine.populations.rims import away_from_rims
from homolog.engine.populations.templates import Template
from homolog.engine.populations.workers import Crew
from homolog.engine.progress import Progress, portion
from homolog.engine.registration import Similarity, Warp, register
from homolog.engine.registration.alignment import find_alignment
from homolog.engine.registration.pipeline import start_warp
from homolog.engine.registration.plan import make_plan, unit_frame
from homolog.engine.registration.similarity import fit_similarities
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import open_archive, save_archive

_FORMAT, _VERSION = "atlas checkpoint", 1
_COARSE_CELLS = 12_000
_OUTLINE_POINTS = 600


@dataclass(frozen=True, eq=False)
class Estimate:
    """A template, and how the subjects lie to it."""

    template: Template
    rest: Warp
    """The deformation points and the kernel that all subjects share, with no momentum."""
    key: str
    """A fingerprint of all that led to it."""
    alignments: Mapping[str, Similarity]
    """From the template to each subject, once a round has found them."""
    other_side: frozenset[str] = frozenset()


def survey(work: Path, inputs: Sequence[Input], seed: int, crew: Crew, progress: Progress) -> Filled:
    """Read every file once, for its kind and an outline that does not depend on pose or size."""
    recipe, maker = fingerprint("survey", seed), partial(_outline, seed)
    return fill(work / "survey", inputs, recipe, lambda _: maker, crew, progress, "Reading the shapes")


def most_typical(inputs: Sequence[Input], surveyed: Filled) -> Input:
    """The medoid of the outlines, whatever the files' order. A surface is preferred to a cloud."""
    ordered = sorted(inputs, key=lambda each: each.digest or "")
    kinds = [surveyed.facts[each.name]["kind"] for each in ordered]
    kind = "curve" if mode(kinds) == "curve" else "surface" if "surface" in kinds else "points"
    ordered = [each for each, its_kind in zip(ordered, kinds, strict=True) if its_kind == kind]
    outlines = [surveyed.facts[each.name]["outline"] for each in ordered]
    return ordered[int(cdist(outlines, outlines).sum(axis=1).argmin())]


def estimate_mean(
    work: Path,
    start: Template,
    inputs: Sequence[Input],
    settings: RegistrationSettings,
    rounds: int,
    crew: Crew,
    progress: Progress,
) -> tuple[Estimate, dict[str, str]]:
    """The template after that many rounds, ready for fits with `settings`; and why any subjects dropped out."""
    coarse = RegistrationSettings(
        preset="fast",
        align=settings.chosen_align,
        **{name: getattr(settings, name) for name in ("mirror", "metric", "boundary_weight", "seed", "device")},
    )
    if settings.mirror == "always":
        start = _moved(start, find_alignment(start.shape, start.shape, replace(settings, align="none")).similarity)
    choices = [coarse] * rounds + [settings]
    key = fingerprint(start.digest, choices[0])
    estimate = Estimate(*_checkpoint(work / "template-0.npz", key, start, choices[0]), key, {})
    errors: dict[str, str] = {}
    for index in range(rounds):
        folder, share = work / f"round-{index + 1}", portion(progress, index / rounds, (index + 1) / rounds)
        maker = partial(_fit_coarsely, decimate(estimate.template.shape, _COARSE_CELLS), estimate.rest, coarse)
        recipe = fingerprint(estimate.key, estimate.template.digest, estimate.rest.points)
        message = f"Finding the mean, round {index + 1} of {rounds}"
        filled = fill(folder, inputs, recipe, lambda _, maker=maker: maker, crew, share, message)  # type: ignore[misc]
        require_fitted(filled, 2)
        errors |= filled.errors
        inputs = sorted((each for each in inputs if each.name in filled.facts), key=lambda each: each.digest or "")
        template, alignments = _recentre(estimate, [folder / each.name / "fit.npz" for each in inputs], coarse)
        key = fingerprint(recipe, [each.digest for each in inputs], choices[index + 1])
        estimate = Estimate(
            *_checkpoint(work / f"template-{index + 1}.npz", key, template, choices[index + 1]),
            key,
            dict(zip((each.name for each in inputs), alignments, strict=True)),
            frozenset(name for name, facts in filled.facts.items() if facts["mirror_fits_better"]),
        )
    return estimate, errors


def placed(rest: Warp, alignment: Similarity, subject: Shape) -> Warp:
    """The shared points and kernel, brought to a subject's own frame."""
    return replace(
        rest,
        alignment=alignment,
        points=alignment.apply(rest.points),
        widths=tuple(width * alignment.scale for width in rest.widths),
        conventions=(rest.conventions[0], subject.original.convention),
    )


def shared_momenta(warp: Warp) -> Floats:
    """A subject's momenta, back in the template's frame."""
    return warp.alignment.inverse().apply_to_vectors(warp.momenta)


def _outline(seed: int, shape: Shape, folder: Path, progress: Progress) -> Facts:
    if not shape.size > 0:
        raise InputError("a single point cannot be registered")
    chords = pdist(sample_points(shape, _OUTLINE_POINTS, seed)) / size_of(shape)
    return {"kind": shape.kind, "outline": np.quantile(chords, np.linspace(0.02, 0.98, 25)).tolist()}


def _fit_coarsely(
    proxy: Shape, rest: Warp, settings: RegistrationSettings, subject: Shape, folder: Path, progress: Progress
) -> Facts:
    """Each round aligns afresh, so that a pose that only suited the first template is not kept."""
    subject = decimate(subject, 4 * _COARSE_CELLS, progress=portion(progress, 0, 0))
    alignment = find_alignment(proxy, subject, settings, progress=portion(progress, 0, 0.2))
    start = placed(rest, alignment.similarity, subject)
    warp = register(proxy, subject, settings, resume=start, progress=portion(progress, 0.2, 1)).warp
    arrays = {"momenta": shared_momenta(warp), "arrived": warp.apply(rest.points), "transform": warp.alignment.matrix}
    save_archive(folder / "fit.npz", _FORMAT, _VERSION, arrays)
    return {"mirror_fits_better": alignment.mirror_fits_better}


def _recentre(
    estimate: Estimate, fits: Sequence[Path], settings: RegistrationSettings
) -> tuple[Template, list[Similarity]]:
    """Shoot the template along the mean momenta, give it the mean size, and align it by the corresponding points."""
    momenta, arrivals, alignments = np.zeros_like(estimate.rest.points), [], []
    for path in fits:
        with open_archive(path, _FORMAT, _VERSION) as fit:
            momenta += fit["momenta"] / len(fits)
            arrivals.append(fit["arrived"])
            alignments.append(Similarity(fit["transform"]))
    shot = replace(estimate.rest, momenta=momenta)
    template, points = _moved(estimate.template, shot), shot.apply(shot.points)
    if settings.align == "none":
        return template, alignments
    weights = away_from_rims(points, template.shape, settings)[None].astype(np.float64)
    for row, arrived in enumerate(arrivals):
        hand = np.array([-1.0 if alignments[row].mirrored else 1.0])
        matrix = fit_similarities(points[None], arrived[None], weights, hand, settings.align == "similarity")[0]
        alignments[row] = Similarity(matrix)
    middle, scale = points.mean(axis=0), np.exp(np.mean([np.log(alignment.scale) for alignment in alignments]))
    resize = Similarity.between(middle, scale * np.eye(3), middle)
    return _moved(template, resize), [alignment @ resize.inverse() for alignment in alignments]


def _moved(template: Template, by: Warp | Similarity) -> Template:
    marks = template.landmarks and replace(template.landmarks, points=by.apply(template.landmarks.points))
    return Template(template.shape.moved_to(by.apply(template.shape.original.vertices)), marks)


def _checkpoint(path: Path, key: str, template: Template, settings: RegistrationSettings) -> tuple[Template, Warp]:
    """The template with its points, as first stored: rounding on another machine could choose other points."""
    shape, marks = template.shape, template.landmarks
    with suppress(InputError), open_archive(path, _FORMAT, _VERSION) as stored:
        if str(stored["key"]) == key:
            marks = marks and replace(marks, points=stored["landmarks"])
            shape = replace(shape.moved_to(stored["vertices"]), name="template")
            # With a cluster, only its workers need have the GPU that was asked for.
            return Template(shape, marks), Warp.from_arrays(stored, "cpu" if settings.device == "cpu" else "auto")
    frame = unit_frame(shape)
    rest = start_warp(shape, shape, Similarity(), make_plan(settings, shape, shape, frame), frame, settings)
    arrays = {"key": key, "vertices": shape.original.vertices, "landmarks": marks.points if marks else ()}
    save_archive(path, _FORMAT, _VERSION, arrays | rest.to_arrays())
    return _checkpoint(path, key, template, settings)
