"""One self-contained HTML page. All text is escaped, and the page runs and fetches nothing."""

from base64 import b64encode
from collections import Counter
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from homolog.engine.formats import read_table
from homolog.engine.populations import layout
from homolog.engine.populations.analysis.outliers import FLAGS
from homolog.engine.populations.landmarking.corrections import Corrections, corrected, load_corrections
from homolog.engine.populations.landmarking.placement import Placement
from homolog.engine.populations.landmarking.tables import VARIANCE_NOTE, leave_one_out_rows
from homolog.engine.populations.report.map_picture import MapPainter
from homolog.engine.populations.report.methods import statistics_methods, study_methods
from homolog.engine.populations.study import Study
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape

if TYPE_CHECKING:
    from homolog.engine.populations.statistics.results import Statistics

_SHOWN_COMPONENTS = 8


def write_study_report(draft: Path, study: Study, placement: Placement | None, corrections: Corrections) -> None:
    """Figures are taken from the `draft`, or where it does not replace them from the study's folder."""
    part = _study_part(study, draft, placement, corrections)
    _write(draft / layout.REPORT, title=f"Homolog {study.kind}: {study.folder.resolve().name}", study=part, test=None)


def write_statistics_report(path: Path, found: "Statistics") -> None:
    part = None
    if isinstance(on := found.on, Landmarks):
        shown = Shape.from_clean(found.coordinates.mean(axis=0), np.empty((0, 3), np.int64), np.empty((0, 2), np.int64))
    else:
        shown, folder = on.template, on.study.folder
        part = _study_part(on.study, folder, Placement.load(on.study), load_corrections(folder))
    painter = MapPainter(shown)
    maps = {
        term: _embedded(painter.png(term.difference, term.significant))
        for term in found.terms
        if term.significant.any()
    }
    test = {"found": found, "maps": maps, "methods": statistics_methods(found)}
    _write(path, title=f"Shape and {found.model}", study=part, test=test)


def _study_part(study: Study, draft: Path, placement: Placement | None, corrections: Corrections) -> dict[str, Any]:
    def current(name: str) -> Path | None:
        places = (draft / name, study.folder / name) if name in study.files else ()
        return next(filter(Path.is_file, places), None)

    plot, variances, statuses, voters = current(layout.SCORE_PLOT), current("variances.csv"), Counter[str](), 0
    if placement:
        statuses.update(
            status for name in placement.placed for status in corrected(placement, corrections, name).statuses
        )
        voters = len(placement.errors)
    choices = asdict(study.settings) | asdict(study.options)
    return {
        "study": study,
        "plot": plot and _embedded(plot.read_bytes()),
        "shares": [(row[0], float(row[2])) for row in read_table(variances).rows[:_SHOWN_COMPONENTS]]
        if variances
        else [],
        "flagged": [each for each in study.specimens if each.error or each.flags],
        "flags": FLAGS,
        "statuses": statuses,
        "variance_note": VARIANCE_NOTE,
        "errors": leave_one_out_rows(placement) if placement else [],
        "settings": {name.replace("_", " "): value for name, value in choices.items() if value not in (None, ())},
        "methods": study_methods(study, statuses, voters),
    }


def _embedded(png: bytes) -> str:
    return "data:image/png;base64," + b64encode(png).decode()


def _write(path: Path, **content: Any) -> None:
    path.write_text(_page().render(content), encoding="utf-8", errors="backslashreplace")


@cache
def _page() -> Template:
    environment = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    environment.filters["number"] = lambda value: (
        "" if value is None else f"{value:,.0f}" if value >= 1e3 else f"{value:.3g}"
    )
    environment.filters["percent"] = "{:.0%}".format
    return environment.get_template("page.html")
