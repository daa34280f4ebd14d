"""New specimens in a finished atlas or batch, which stays as it is."""

from dataclasses import asdict, replace
from pathlib import Path

from homolog.engine.errors import InputError
from homolog.engine.populations.cohort import Paths, find_members
from homolog.engine.populations.correspondence import Correspondence
from homolog.engine.populations.export import Host, export
from homolog.engine.populations.fitting import Design
from homolog.engine.populations.landmarking.carrying import Marking, specimen_voters
from homolog.engine.populations.landmarking.edits import current_corrections
from homolog.engine.populations.landmarking.placement import Placement
from homolog.engine.populations.layout import MANIFEST
from homolog.engine.populations.run import open_run
from homolog.engine.populations.settings import Names, StudyOptions, Workers
from homolog.engine.populations.study import Study
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import Device
from homolog.engine.storage import PathLike

_LOCAL = Workers()


def project(
    atlas: Study | PathLike,
    specimens: Paths,
    output: PathLike,
    *,
    labels: Names = (),
    threshold: float | None = None,
    seed: int | None = None,
    device: Device = "auto",
    workers: Workers = _LOCAL,
    force: bool = False,
    progress: Progress = silent,
) -> Study:
    """Fit the atlas's template to the files and folders `specimens`, with its settings, and score them on its axes.

    Its landmarks are carried too, with its calibration. `labels`, `threshold` and `seed` replace the atlas's own.
    """
    folder = atlas.folder if isinstance(atlas, Study) else Path(atlas)
    host, output = Study.load(folder.parent if folder.is_file() else folder), Path(output)
    if not host.has_modes:
        raise InputError(f"{host.folder}: has no scores to place specimens among; give the folder of an atlas")
    if output.resolve().is_relative_to(host.folder.resolve()):
        raise InputError(f"{output}: lies in the atlas, which stays as it is; choose another output")
    settings, options = replace(host.settings, device=device), host.options
    settings = settings if seed is None else replace(settings, seed=seed)
    if labels or threshold is not None:
        options = StudyOptions.of(**asdict(options) | {"labels": labels, "threshold": threshold})
    members, model = find_members(specimens, options, settings.mask), host.load_atlas()
    known = Host(model, Correspondence.load(host, portion(progress, 0, 0)))
    design = Design(host.load_template_parts(), model.model, known.correspondence.points, settings)
    study = Study(folder=output, kind="project", settings=settings, options=options)
    marking = _marking(host, known.correspondence)
    with open_run(study, members, [host.folder / MANIFEST], workers, force) as run:
        fits = run.fit(design, members, portion(progress, 0, 0.9), "Fitting the template")
        fits.require(1)
        return export(run, design, fits, marking, portion(progress, 0.9, 1), known)


def _marking(host: Study, correspondence: Correspondence) -> Marking | None:
    """With all of the host's voters as outsiders."""
    if (placement := Placement.load(host)) is None:
        return None
    own = Marking.of(placement, correspondence, host.load_template())
    voters = specimen_voters(host, own, current_corrections(host, placement), correspondence, host.folder.joinpath)
    return replace(own, outsiders=[*own.outsiders, *voters], given={})
