"""A shape's measure on few control points."""

from homolog.engine.compression.ranking import Ranking, compress, rank_control_points
from homolog.engine.measures.compressed import Compression

__all__ = ["Compression", "Ranking", "compress", "rank_control_points"]
