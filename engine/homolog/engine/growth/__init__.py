"""Change over time: a geodesic through a series of shapes, and carrying it onto another subject."""

from homolog.engine.growth.clock import Clock
from homolog.engine.growth.course import Growth
from homolog.engine.growth.regression import regress
from homolog.engine.growth.results import Regression, Transport, Visit
from homolog.engine.growth.transporting import transport

__all__ = ["Clock", "Growth", "Regression", "Transport", "Visit", "regress", "transport"]
