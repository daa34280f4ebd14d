"""A specimen's registration, read back from its study."""

from typing import TYPE_CHECKING

from homolog.engine.formats import load_landmarks
from homolog.engine.populations.layout import LONG_TABLE, open_json
from homolog.engine.populations.specimen import Specimen
from homolog.engine.progress import Progress, portion
from homolog.engine.registration import FitReport, Registration, Warp
from homolog.engine.registration.result import REPORT, REPORT_VERSION
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape

if TYPE_CHECKING:
    from homolog.engine.populations.study import Study

_SLACK = 1.5
"""Times the stored Hausdorff distance, since a later release may repair a file a little differently."""


def recall_registration(study: "Study", specimen: Specimen, template: Shape, progress: Progress) -> Registration:
    folder = study.folder / specimen.name
    with open_json(folder / REPORT, "report", REPORT_VERSION) as stored:
        report, settings = FitReport.from_stored(stored), RegistrationSettings.from_stored(stored["settings"])
    warp, target = Warp.load(folder / "warp.npz"), study.load_specimen(specimen, portion(progress, 0, 0.4)).whole
    moved = warp.carry(template, progress=portion(progress, 0.4, 1))
    distances = distances_to(moved.vertices, target)
    if not specimen.digest and distances.max() > _SLACK * report.hausdorff + 1e-4 * target.size:
        raise specimen.changed()  # Version 1 kept no digest.
    marked = specimen.landmark_distance is not None
    return Registration(
        source=template,
        target=target,
        settings=settings,
        warp=warp,
        moved=moved,
        distances=distances,
        landmarks=load_landmarks(folder / LONG_TABLE) if marked else None,
        losses=[],
        report=report,
    )
