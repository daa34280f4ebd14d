"""LDDMM registration by geodesic shooting."""

from homolog.engine.alignment import Similarity, align
from homolog.engine.registration.fitting import FitStep, model_for
from homolog.engine.registration.model import DeformationModel
from homolog.engine.registration.pipeline import register
from homolog.engine.registration.report import FitReport
from homolog.engine.registration.result import Registration
from homolog.engine.registration.warp import Warp

__all__ = [
    "DeformationModel",
    "FitReport",
    "FitStep",
    "Registration",
    "Similarity",
    "Warp",
    "align",
    "model_for",
    "register",
]
