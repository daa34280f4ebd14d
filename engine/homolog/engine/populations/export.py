"""From a run's fits to its results: scores, landmarks, tables and meshes."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.compression import Compression
from homolog.engine.errors import InputError
from homolog.engine.formats import mesh_name, save, write_csv
from homolog.engine.populations import layout
from homolog.engine.populations.analysis.calibration import worth_landmarking
from homolog.engine.populations.analysis.kernel_products import pairwise_distances
from homolog.engine.populations.analysis.outliers import flagged
from homolog.engine.populations.correspondence import Correspondence, Corresponding
from homolog.engine.populations.fitting import COMPRESSION, Design
from homolog.engine.populations.landmarking.carrying import Marking, place_landmarks
from homolog.engine.populations.landmarking.corrections import Corrections, save_corrections
from homolog.engine.populations.landmarking.edits import current_corrections
from homolog.engine.populations.landmarking.tables import write_landmarks
from homolog.engine.populations.modes import Atlas
from homolog.engine.populations.publishing import Publication, publishing
from homolog.engine.populations.report.score_plot import save_score_plot
from homolog.engine.populations.run import PENDING, Run
from homolog.engine.populations.running.cache import RECORD, Outcomes, stored_files
from homolog.engine.populations.scoring import build_model, project_scores
from homolog.engine.populations.settings import SHOWN_DEVIATIONS, SHOWN_MODES
from homolog.engine.populations.specimen import Specimen
from homolog.engine.populations.study import Study
from homolog.engine.populations.templates import store_subject
from homolog.engine.populations.traits import Trait
from homolog.engine.populations.vertex_arrays import write_carried_arrays
from homolog.engine.progress import Progress, portion

_SUGGESTIONS, _NEARLY_WHOLE = 5, 0.9


@dataclass(frozen=True, eq=False)
class Host:
    """The finished atlas in which new specimens are placed."""

    atlas: Atlas
    correspondence: Correspondence


def export(
    run: Run,
    design: Design,
    fits: Outcomes,
    marking: Marking | None,
    progress: Progress,
    host: Host | None = None,
) -> Study:
    template = design.template.whole
    study = replace(run.study, specimens=_specimens(run, fits), template=mesh_name("template", template))
    study = replace(study, colouring=study.colouring or run.earlier.colouring, reused=fits.reused)
    own = [Corresponding.load(fits.folders[each.name] / layout.CORRESPONDENCE) for each in study.fitted]
    if host:
        correspondence = host.correspondence.among(study.fitted, own)
    else:
        correspondence = Correspondence.of(study.fitted, own, design.points, template)
    momenta, scores = np.array([each.momenta for each in own]), np.zeros((1, 0))
    with publishing(study, run.earlier) as publication:
        draft = publication.draft
        _adopt_pending(run, fits, publication)
        save(template, draft / study.template)
        for part in design.template.parts if len(design.template.parts) > 1 else ():
            save(part.shape, draft / "template_parts" / mesh_name(layout.file_stem(part.name), part.shape))
        store_subject(design.template, draft / layout.TEMPLATE)
        correspondence.save(draft / layout.CORRESPONDENCE)
        if host:
            scores = project_scores(
                design, host.atlas, host.correspondence, correspondence, momenta, portion(progress, 0, 0.1)
            )
            _write_scores(draft, study.fitted, scores)
        elif len(own) > 1:
            atlas = build_model(
                design, study.fitted, correspondence, momenta, study.options.scores, portion(progress, 0, 0.1)
            )
            _write_model(publication, run.earlier, atlas, fits.folders, portion(progress, 0.1, 0.5))
            scores = atlas.scores
        write_carried_arrays(draft, study, design.template, fits.folders, run.runner, portion(progress, 0.5, 0.5))
        by_hand: list[str] = []
        if marking:
            corrections = _corrections(run.earlier, study)
            ways = template, correspondence, fits.folders.__getitem__, run.runner, portion(progress, 0.5, 1)
            placement = publication.placement = place_landmarks(study, marking, corrections, *ways)
            # Read again, in case a table was saved meanwhile.
            corrections = publication.corrections = _corrections(run.earlier, study)
            study = replace(study, specimens=tuple(write_landmarks(draft, placement, corrections, study.specimens)))
            by_hand = [*marking.given]
        elif corrections := current_corrections(run.earlier):
            save_corrections(corrections, draft)
        publication.study = replace(study, suggested=_suggested(study.fitted, scores, correspondence, by_hand))
    shutil.rmtree(run.work / PENDING, ignore_errors=True)
    return publication.study


def _specimens(run: Run, fits: Outcomes) -> tuple[Specimen, ...]:
    return flagged(
        [
            Specimen(
                name=each.name,
                file=str(each.path.absolute().parent.resolve() / each.path.absolute().name),
                error=fits.errors.get(each.name),
                digest=each.digest,
                geometry=each.geometry,
                stamp=each.stamp,
                **fits.figures.get(each.name, {}),
            )
            for each in run.members
        ]
    )


def _corrections(earlier: Study, study: Study) -> Corrections:
    """They follow a specimen that has been given another name."""
    corrections, names = current_corrections(earlier), {each.name for each in study.specimens}
    left = {each.geometry: name for name, own in corrections.items() if name not in names for each in own.values()}
    old_names = {
        each.name: left[each.geometry]
        for each in study.fitted
        if each.geometry in left and each.name not in corrections
    }
    # A copy under the old name would bring back what is undone later.
    staying = {name: own for name, own in corrections.items() if name not in old_names.values()}
    return staying | {name: corrections[old] for name, old in old_names.items()}


def _adopt_pending(run: Run, fits: Outcomes, publication: Publication) -> None:
    for name, folder in fits.folders.items():
        if folder != (home := run.study.folder / name):
            shutil.copytree(folder, publication.draft / name)
            publication.fits += [f"{name}/{file}" for file in (*stored_files(folder), RECORD)]
            publication.obsolete += [f"{name}/{file}" for file in stored_files(home)]


def _suggested(
    specimens: Sequence[Specimen], scores: Floats, correspondence: Correspondence, done: Sequence[str]
) -> tuple[str, ...]:
    names, sample = [each.name for each in specimens], correspondence.sample
    eligible = sample.counted & (sample.present @ sample.weights > _NEARLY_WHOLE)
    rows = worth_landmarking(scores, eligible, np.isin(names, done), min(_SUGGESTIONS, len(names) // 2))
    return tuple(names[row] for row in rows)


def _write_scores(draft: Path, specimens: Sequence[Specimen], scores: Floats) -> None:
    header = ["name", "size", *(f"pc{number + 1}" for number in range(scores.shape[1]))]
    rows = ([each.name, each.size, *row] for each, row in zip(specimens, scores.tolist(), strict=True))
    write_csv(draft / "scores.csv", header, rows)


def _write_model(
    publication: Publication, earlier: Study, atlas: Atlas, folders: Mapping[str, Path], progress: Progress
) -> None:
    draft, study = publication.draft, publication.study
    atlas.save(draft / layout.ATLAS)
    _write_scores(draft, study.fitted, atlas.scores)
    shares = np.column_stack([atlas.variances, atlas.shares, atlas.shares.cumsum()]).tolist()
    header = "mode", "variance", "share", "cumulative_share"
    write_csv(draft / "variances.csv", header, ([f"pc{number}", *row] for number, row in enumerate(shares, 1)))
    colouring = study.colouring
    trait = (
        Trait(colouring["name"], tuple(colouring["cells"].get(name, "") for name in atlas.names)) if colouring else None
    )
    save_score_plot(draft / layout.SCORE_PLOT, atlas, trait)
    if study.kind != "atlas":
        return
    compressions = [Compression.load(folders[name] / COMPRESSION) for name in atlas.names]
    distances = pairwise_distances(compressions, atlas.device, progress=portion(progress, 0, 0.5)).tolist()
    rows = ([name, *row] for name, row in zip(atlas.names, distances, strict=True))
    write_csv(draft / "distances.csv", ["name", *atlas.names], rows)
    same = earlier.has_modes and _same_modes(earlier, atlas)
    for mode in range(SHOWN_MODES):
        progress(0.5 + 0.5 * mode / SHOWN_MODES, "Writing the modes")
        publication.obsolete += [f"modes/pc{mode + 1}.gif"] * (not same)
        for side, deviations in (("minus", -SHOWN_DEVIATIONS), ("plus", SHOWN_DEVIATIONS)):
            name = "modes/" + mesh_name(f"pc{mode + 1}-{side}", atlas.template)
            publication.obsolete.append(name)
            if mode < len(atlas.variances):
                save(atlas.shape_at([0.0] * mode + [deviations], portion(progress, 1, 1)), draft / name)


def _same_modes(earlier: Study, atlas: Atlas) -> bool:
    """Whether the animations of the earlier run still hold."""
    with suppress(InputError):
        before = earlier.load_atlas().scores
        return before.shape == atlas.scores.shape and np.allclose(
            before, atlas.scores, atol=1e-6 * np.abs(before).max()
        )
    return False
