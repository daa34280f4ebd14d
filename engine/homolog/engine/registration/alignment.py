"""Moved."""

from homolog.engine.alignment.icp import Alignment, find_alignment

__all__ = ["Alignment", "find_alignment"]
