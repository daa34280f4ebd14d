"""Replacing a study's results, all at once or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from homolog.engine.populations import layout
from homolog.engine.populations.landmarking.corrections import Corrections
from homolog.engine.populations.landmarking.placement import Placement
from homolog.engine.populations.report.page import write_study_report
from homolog.engine.populations.study import Study
from homolog.engine.storage import atomic_files


@dataclass
class Publication:
    """To be filled in. The manifest, the summary and the report are then written from it."""

    draft: Path
    study: Study
    placement: Placement | None = None
    corrections: Corrections = field(default_factory=dict)
    fits: list[str] = field(default_factory=list)
    """The files in the draft that belong to a specimen's fit."""
    obsolete: list[str] = field(default_factory=list)


@contextmanager
def publishing(study: Study, earlier: Study, keeping: bool = False) -> Iterator[Publication]:
    """Unless `keeping` them, those of the `earlier` study's files go that are not written again."""
    obsolete: list[str] = []
    with atomic_files(study.folder, obsolete) as draft:
        publication = Publication(draft, study, obsolete=obsolete)
        yield publication
        written = {path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file()}
        files = (written - {*publication.fits, layout.CORRECTIONS}) | {*(earlier.files if keeping else ())}
        study = publication.study = replace(publication.study, files=tuple(sorted(files | {layout.REPORT})))
        # A specimen that has left the study keeps its folder as it was.
        left = {each.name for each in earlier.specimens} - {each.name for each in study.specimens}
        obsolete += [name for name in earlier.files if name not in files and name.partition("/")[0] not in left]
        study.write(draft)
        write_study_report(draft, study, publication.placement, publication.corrections)
