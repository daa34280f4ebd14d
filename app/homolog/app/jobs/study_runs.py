"""What the window asks of a study, and what it reads back. All of it takes a while, so call it in a job."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from homolog.app.scene.population_pictures import reach_of
from homolog.app.state.items import Item
from homolog.app.state.parts import joined
from homolog.app.state.regions import subject_of
from homolog.engine.errors import Cancelled
from homolog.engine.formats import read_table
from homolog.engine.populations.settings import StudyOptions, Workers
from homolog.engine.populations.study import Study, StudyKind, what_would_change
from homolog.engine.progress import Progress, portion
from homolog.engine.settings import Device, RegistrationSettings

if TYPE_CHECKING:
    from homolog.engine.populations.modes import Atlas


@dataclass(frozen=True, kw_only=True)
class Request:
    kind: StudyKind
    specimens: Path
    output: Path
    templates: tuple[Item, ...]
    """For an atlas, none stands for a typical specimen."""
    settings: RegistrationSettings
    options: StudyOptions
    workers: Workers
    calibration: Path | None
    """A folder of landmarks that were placed by hand on some of the specimens."""
    host: Study | None
    """The atlas that a projection places its specimens in."""


@dataclass(frozen=True)
class Opened:
    study: Study
    template: Item
    atlas: "Atlas | None"
    reach: float
    """The top of the modes' colour map."""
    host: Study | None


def run_study(request: Request, may_replace: Callable[[str], bool], progress: Progress) -> Study:
    from homolog.engine.populations.atlas import build_atlas
    from homolog.engine.populations.batch import run_batch
    from homolog.engine.populations.projection import project
    from homolog.engine.populations.templates import Template

    options, places = request.options, (request.specimens, request.output)
    common: dict[str, Any] = {"labels": options.labels, "threshold": options.threshold}
    common |= {"workers": request.workers, "progress": progress}
    if request.host:
        return project(request.host, *places, device=request.settings.device, **common)
    templates = []
    for item in request.templates:
        files = tuple(filter(None, (item.path, item.landmarks_path)))
        templates.append(replace(Template.of(subject_of(item.as_party()), item.landmarks), files=files))
    first = next(iter(templates), None)
    why = what_would_change(request.output, request.kind, request.settings, first)
    if why and not may_replace(f"{request.output.name} holds an earlier study, and {why}. Replace its results?"):
        raise Cancelled
    common |= {name: getattr(options, name) for name in ("snap", "parts", "scores", "carry", "carry_back")}
    common["calibration"] = request.calibration or ()
    if request.kind == "atlas":
        return build_atlas(*places, request.settings, start=first, **common)
    return run_batch(templates[0], *places, request.settings, more_templates=templates[1:], **common)


def open_study(study: Study, host: Study | None, device: Device, progress: Progress) -> Opened:
    progress = portion(progress, 1, 1)
    atlas = study.load_atlas(device) if study.has_modes else _among(host.load_atlas(device), study) if host else None
    template = Item.of(joined(study.load_template_parts(progress)), None, progress)
    return Opened(study, template, atlas, reach_of(atlas, 0, progress) if atlas else 0.0, host)


def _among(atlas: "Atlas", projection: Study) -> "Atlas":
    """With the projected specimens as further rows, which do not count towards its modes."""
    rows = read_table(projection.folder / "scores.csv").rows
    figures = np.array([row[1:] for row in rows], float)
    return replace(
        atlas,
        names=(*atlas.names, *(specimen.name for specimen in projection.fitted)),
        sizes=np.concatenate([atlas.sizes, figures[:, 0]]),
        scores=np.concatenate([atlas.scores, figures[:, 1:]]),
        momenta=np.pad(atlas.momenta, ((0, len(rows)), (0, 0), (0, 0))),
        counted=np.pad(atlas.counted, (0, len(rows))),
    )
