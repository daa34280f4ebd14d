"""What the commands that make a study say at the end."""

import sys
from collections import Counter
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from homolog.app.cli.common import emit, tell

if TYPE_CHECKING:
    from homolog.engine.populations.study import Study


def report_study(study: "Study", as_json: bool) -> None:
    from homolog.engine.populations.analysis.outliers import FLAGS

    for specimen in study.specimens:
        if specimen.error:
            print("homolog: failed:", *specimen.error.splitlines(), file=sys.stderr)
        causes = FLAGS | {"poor fit": specimen.warnings or FLAGS["poor fit"]}
        tell(warnings=[f"{specimen.name}: {flag}. {causes[flag]}" for flag in specimen.flags])
    result: dict[str, Any] = {
        "output": str(study.folder),
        "fitted": len(study.fitted),
        "reused": study.reused,
        "failed": len(study.specimens) - len(study.fitted),
        "flagged": sum(bool(specimen.flags) for specimen in study.specimens),
        "mirrored": sum(bool(specimen.mirrored) for specimen in study.specimens),
    }
    if study.has_modes:
        result["variance_shares"] = study.load_atlas().shares[: None if as_json else 5].round(4).tolist()
    if study.suggested:
        result["worth_landmarking"] = study.suggested
    if study.landmark_files:
        result |= _landmark_figures(study)
    if as_json:
        result["specimens"] = [
            {f.name: getattr(each, f.name) for f in fields(each) if f.repr} for each in study.specimens
        ]
    emit(result, as_json)


def _landmark_figures(study: "Study") -> dict[str, Any]:
    from homolog.engine.populations.landmarking.review import Review
    from homolog.engine.populations.landmarking.tables import VARIANCE_NOTE

    tell([VARIANCE_NOTE])
    review = Review.of(study)
    statuses = Counter(status for each in study.fitted for status in review.landmarks(each.name).statuses)
    errors = [error for _, _, error, _ in review.errors()]
    return {"landmarks": dict(statuses)} | ({"leave_one_out_error": sum(errors) / len(errors)} if errors else {})
