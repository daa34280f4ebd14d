"""Moved."""

from homolog.engine.alignment.similarity import Similarity, fit_similarities

__all__ = ["Similarity", "fit_similarities"]
