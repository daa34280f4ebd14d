"""Choosing where a fit starts."""

from homolog.engine.alignment.icp import find_alignment
from homolog.engine.alignment.pair import Pair, SubjectLike
from homolog.engine.alignment.similarity import Similarity
from homolog.engine.alignment.start import Finding, Start
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.storage import PathLike

_DEFAULTS = RegistrationSettings()


def align(
    source: SubjectLike,
    target: SubjectLike,
    settings: RegistrationSettings = _DEFAULTS,
    *,
    source_landmarks: Landmarks | PathLike | None = None,
    target_landmarks: Landmarks | PathLike | None = None,
    progress: Progress = silent,
) -> Similarity:
    """The turn, shift and scale that `register` starts from."""
    return start_for(
        Pair.of(source, target, settings, source_landmarks, target_landmarks), settings, progress
    ).similarity


def find_start(
    source: SubjectLike, target: SubjectLike, settings: RegistrationSettings = _DEFAULTS, *, progress: Progress = silent
) -> Start:
    """All that `register` decides before it deforms, to pass to it as `start`."""
    return start_for(Pair.of(source, target, settings), settings, progress)


def start_for(pair: Pair, settings: RegistrationSettings, progress: Progress) -> Start:
    found = find_alignment(pair.ours, pair.theirs, settings, pair.guides and pair.guides.points, progress)
    hint = "The source's mirror image fits far better: is one a left and the other a right? Allow mirroring."
    return Start(
        found.similarity, findings=(Finding("other side", hint, {"mirror": "auto"}),) * found.mirror_fits_better
    )
