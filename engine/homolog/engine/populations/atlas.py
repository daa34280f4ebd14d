"""A mean template for a population, every subject's fit from it, and the modes in which they vary."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from homolog.engine.compression import Compression, compress
from homolog.engine.errors import InputError
from homolog.engine.formats import ShapeLike, mesh_name, save, write_csv
from homolog.engine.populations.folder import Facts, Maker, check_folder, claimed, fill
from homolog.engine.populations.inputs import Input, find_inputs, fingerprint
from homolog.engine.populations.mean import Estimate, estimate_mean, most_typical, placed, shared_momenta, survey
from homolog.engine.populations.modes import Atlas
from homolog.engine.populations.results import require_fitted, save_specimen, summarise
from homolog.engine.populations.rims import away_from_rims
from homolog.engine.populations.settings import DEFAULT_ROUNDS, SHOWN_DEVIATIONS, SHOWN_MODES, Workers
from homolog.engine.populations.statistics import momentum_products, pairwise_distances, principal_scores
from homolog.engine.populations.study import Specimen, Study
from homolog.engine.populations.templates import Template
from homolog.engine.populations.workers import open_crew
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.registration import Warp, register
from homolog.engine.registration.alignment import Alignment, find_alignment
from homolog.engine.settings import (
    DEFAULT_SIGMA,
    CompressionSettings,
    RegistrationSettings,
    check_range,
    resolve_length,
)
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike

_DEFAULTS, _LOCAL = RegistrationSettings(), Workers()
_WORK = ".rounds"


def build_atlas(
    subjects: PathLike | Iterable[PathLike],
    output: PathLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    start: ShapeLike | Template | None = None,
    landmarks: Landmarks | PathLike | None = None,
    rounds: int = DEFAULT_ROUNDS,
    snap: bool = False,
    workers: Workers = _LOCAL,
    force: bool = False,
    progress: Progress = silent,
) -> Study:
    """Estimate the mean of the files and folders `subjects`, fit it to each, and find the modes of variation.

    The template has the mesh and the pose of `start`, by default the most typical subject. `landmarks` lie on `start`,
    or without one on the first subject. `Study.load_atlas` gives the model. Run again, this goes on where it was.
    """
    check_range("rounds", rounds, 0)
    inputs, folder = find_inputs(subjects), Path(output)
    if len(inputs) < 2:
        raise InputError(f"{inputs[0].path}: an atlas needs at least two shapes")
    if start is None and landmarks is not None:
        start = inputs[0].path
    if start is not None and not isinstance(start, Template):
        start = Template.of(start, landmarks, portion(progress, 0, 0))
    check_folder(folder, "atlas", [*(start.files if start else ()), *(each.path for each in inputs)], force)
    with open_crew(workers, settings.device, len(inputs)) as crew, claimed(folder, "atlas") as earlier:
        surveyed = survey(folder / _WORK, inputs, settings.seed, crew, portion(progress, 0, 0.05))
        require_fitted(surveyed, 2)
        read = [each for each in inputs if each.name in surveyed.facts]
        start = start or Template.of(most_typical(read, surveyed).path, None, portion(progress, 0.05, 0.05))
        estimate, errors = estimate_mean(
            folder / _WORK, start, read, settings, rounds, crew, portion(progress, 0.05, 0.5)
        )
        kept = [each for each in read if each.name not in errors]
        compressing = CompressionSettings(
            sigma=resolve_length(DEFAULT_SIGMA, estimate.template.shape.size),
            metric="varifold" if any(surveyed.facts[each.name]["kind"] == "points" for each in kept) else "auto",
            seed=settings.seed,
            device=settings.device,
        )
        recipe = fingerprint(estimate.key, estimate.template.digest, estimate.rest.points, compressing.metric, snap)
        maker_for = partial(_maker, estimate, settings, compressing, snap)
        filled = fill(folder, kept, recipe, maker_for, crew, portion(progress, 0.5, 0.95), "Fitting the mean")
        require_fitted(filled, 2)
        filled.errors |= surveyed.errors | errors
        study = summarise(folder, "atlas", estimate.template, inputs, filled, earlier)
        atlas = _analyse(folder, estimate, study.fitted, settings, portion(progress, 0.95, 0.97))
        _export(folder, atlas, portion(progress, 0.97, 1))
        study.save()
    return study


def _maker(
    estimate: Estimate, settings: RegistrationSettings, compressing: CompressionSettings, snap: bool, subject: Input
) -> Maker:
    similarity = estimate.alignments.get(subject.name)
    alignment = Alignment(similarity, subject.name in estimate.other_side) if similarity else None
    # Copies leave behind what they have cached, which would travel to every worker.
    template = replace(estimate.template, shape=replace(estimate.template.shape))
    return partial(_fit, template, replace(estimate.rest), alignment, settings, compressing, snap)


def _fit(
    template: Template,
    rest: Warp,
    alignment: Alignment | None,
    settings: RegistrationSettings,
    compressing: CompressionSettings,
    snap: bool,
    subject: Shape,
    folder: Path,
    progress: Progress,
) -> Facts:
    alignment = alignment or find_alignment(template.shape, subject, settings, progress=portion(progress, 0, 0))
    result = register(
        template.shape,
        subject,
        settings,
        source_landmarks=template.landmarks,
        resume=placed(rest, alignment.similarity, subject),
        progress=portion(progress, 0, 0.9),
    )
    result = replace(result, report=replace(result.report, mirror_fits_better=alignment.mirror_fits_better))
    back, convention = alignment.similarity.inverse(), template.shape.original.convention
    corresponding = result.moved.moved_to(back.apply(result.moved.original.vertices), convention)
    save(corresponding, folder / mesh_name("aligned", corresponding))
    aligned = subject.moved_to(back.apply(subject.original.vertices))
    compress(aligned, compressing, progress=portion(progress, 0.9, 1)).save(folder / "compression.npz")
    return save_specimen([result], folder, snap)


def _analyse(
    folder: Path, estimate: Estimate, fitted: Sequence[Specimen], settings: RegistrationSettings, progress: Progress
) -> Atlas:
    rest, momenta = estimate.rest, np.empty((len(fitted), *estimate.rest.points.shape))
    for row, specimen in enumerate(fitted):
        warp = Warp.load(folder / specimen.name / "warp.npz")
        momenta[row], rest = shared_momenta(warp), replace(rest, steps=max(rest.steps, warp.steps))
    counted = away_from_rims(rest.points, estimate.template.shape, settings)
    return Atlas(
        template=estimate.template.shape,
        rest=rest,
        names=tuple(specimen.name for specimen in fitted),
        sizes=np.array([specimen.size for specimen in fitted]),
        momenta=momenta,
        scores=principal_scores(momentum_products(rest, momenta, counted, progress)),
    )


def _export(folder: Path, atlas: Atlas, progress: Progress) -> None:
    atlas.save(folder / "atlas.npz")
    atlas.save_scores(folder / "scores.csv")
    atlas.save_variances(folder / "variances.csv")
    compressions = [Compression.load(folder / name / "compression.npz") for name in atlas.names]
    distances = pairwise_distances(compressions, atlas.rest.device, portion(progress, 0, 0.5)).tolist()
    rows = ([name, *row] for name, row in zip(atlas.names, distances, strict=True))
    write_csv(folder / "distances.csv", ["name", *atlas.names], rows)
    # Pictures of an earlier run would no longer match.
    (folder / "scores.png").unlink(missing_ok=True)
    for mode in range(SHOWN_MODES):
        progress(0.5 + 0.5 * mode / SHOWN_MODES, "Writing the modes")
        (folder / "modes" / f"pc{mode + 1}.gif").unlink(missing_ok=True)
        for side, deviations in (("minus", -SHOWN_DEVIATIONS), ("plus", SHOWN_DEVIATIONS)):
            path = folder / "modes" / mesh_name(f"pc{mode + 1}-{side}", atlas.template)
            if mode < len(atlas.variances):
                save(atlas.shape_at([0.0] * mode + [deviations], portion(progress, 1, 1)), path)
            else:
                path.unlink(missing_ok=True)
