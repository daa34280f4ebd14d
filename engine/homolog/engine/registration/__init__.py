"""Alignment, and LDDMM registration by geodesic shooting."""

from homolog.engine.registration.fitting import FitStep
from homolog.engine.registration.pipeline import align, register
from homolog.engine.registration.result import FitReport, Registration
from homolog.engine.registration.similarity import Similarity
from homolog.engine.registration.warp import Warp

__all__ = ["FitReport", "FitStep", "Registration", "Similarity", "Warp", "align", "register"]
