"""The names in a study's folder, and the form of its small records."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from homolog.engine.storage import atomic_write, check_version, reporting_damage

FORMAT_VERSION = 2
MANIFEST = "homolog-study.json"
STATISTICS = "homolog-statistics.json"
WORK = ".work"
"""What only serves to resume a run."""
TEMPLATE, ATLAS, CORRESPONDENCE = "template.npz", "atlas.npz", "correspondence.npz"
PLACEMENT, CORRECTIONS = "landmarks.npz", "corrections.json"
LONG_TABLE, WIDE_TABLE, TPS, SLICER = "landmarks.csv", "landmarks_wide.csv", "landmarks.tps", "landmarks.mrk.json"
SAME_SIDE, GAPS, TEMPLATE_LANDMARKS = "landmarks_same_side.tps", "landmark_distances.csv", "template_landmarks.csv"
CALIBRATION, SLIDERS, LANDMARK_NOTE = "calibration.csv", "curve_sliders.csv", "landmarks_note.txt"
SUMMARY, REPORT, SCORE_PLOT = "summary.csv", "report.html", "scores.png"

LANDMARK_FILES = LONG_TABLE, WIDE_TABLE, TPS, SAME_SIDE, GAPS, TEMPLATE_LANDMARKS, CALIBRATION, SLIDERS, LANDMARK_NOTE
RESERVED = (
    *LANDMARK_FILES,
    *(MANIFEST, TEMPLATE, ATLAS, CORRESPONDENCE, PLACEMENT, CORRECTIONS, SUMMARY, REPORT, SCORE_PLOT),
    *("template.ply", "template.vtp", "template_parts", "scores.csv", "variances.csv", "distances.csv", "modes"),
)
"""What a study may write beside its specimens' folders."""


def file_stem(text: str) -> str:
    """A user's name for a part, a term or a group, as every file system allows it.

    >>> file_stem("log(size):sex"), file_stem("../left hip")
    ('log_size_sex', 'left_hip')
    """
    return re.sub(r"[^\w-]+", "_", text).strip("_")[:60] or "_"


def write_json(path: Path, content: Mapping[str, Any], version: int = FORMAT_VERSION) -> None:
    with atomic_write(path) as draft:
        text = json.dumps({"format_version": version, **content}, indent=1, allow_nan=False)
        draft.write_text(text + "\n", encoding="utf-8")


@contextmanager
def open_json(path: Path, kind: str, version: int = FORMAT_VERSION) -> Iterator[dict[str, Any]]:
    """Yield what `write_json` stored. A missing or malformed entry, met in the block, is reported as damage."""
    with reporting_damage(path, f"Homolog {kind}"):
        stored = json.loads(path.read_bytes())
        check_version(path, kind, stored["format_version"], version)
        yield stored
