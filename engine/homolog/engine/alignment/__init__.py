"""Where a registration starts: the pose, size and side that bring a source to a target. It needs no torch."""

from homolog.engine.alignment.frame import unit_frame
from homolog.engine.alignment.pair import Pair, SubjectLike
from homolog.engine.alignment.search import align, find_start
from homolog.engine.alignment.similarity import Similarity, fit_similarities
from homolog.engine.alignment.start import Finding, Start

__all__ = [
    "Finding",
    "Pair",
    "Similarity",
    "Start",
    "SubjectLike",
    "align",
    "find_start",
    "fit_similarities",
    "unit_frame",
]
