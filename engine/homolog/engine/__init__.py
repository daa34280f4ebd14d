"""The Python API. Each name is imported at first use, so that reading a file needs no torch, and fitting no VTK.

>>> from homolog.engine import CompressionSettings, compress, load
>>> from homolog.resources import demo_paths
>>> shape = load(demo_paths()[0])
>>> compress(shape, CompressionSettings(m=200)).m
200
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from homolog.engine.comparison import Comparison, compare
    from homolog.engine.compression import Compression, Ranking, compress, rank_control_points
    from homolog.engine.errors import Cancelled, DeviceError, HomologError, InputError
    from homolog.engine.formats import (
        SegmentChoice,
        as_shape,
        list_segments,
        load,
        load_landmarks,
        load_specimens,
        load_subject,
        save,
        save_landmarks,
        save_specimens,
    )
    from homolog.engine.growth import Growth, Regression, Transport, regress, transport
    from homolog.engine.measures.distance import Distance, distance
    from homolog.engine.populations.atlas import build_atlas
    from homolog.engine.populations.batch import run_batch
    from homolog.engine.populations.landmarking.review import Review
    from homolog.engine.populations.modes import Atlas
    from homolog.engine.populations.projection import project
    from homolog.engine.populations.settings import Workers
    from homolog.engine.populations.statistics.results import Statistics
    from homolog.engine.populations.statistics.testing import analyse
    from homolog.engine.populations.study import Study
    from homolog.engine.populations.templates import Template
    from homolog.engine.registration import FitReport, FitStep, Registration, Similarity, Warp, align, register
    from homolog.engine.settings import CompressionSettings, RegistrationSettings
    from homolog.engine.shapes.axes import PrincipalAxes, principal_axes
    from homolog.engine.shapes.landmarks import Landmarks
    from homolog.engine.shapes.shape import Shape
    from homolog.engine.shapes.subject import Subject
    from homolog.engine.signatures.encoding import signature
    from homolog.engine.signatures.library import Library
    from homolog.engine.signatures.poses import rerank
    from homolog.engine.signatures.search import find_neighbours
    from homolog.engine.signatures.settings import SearchSettings
    from homolog.engine.transfer import arrays_to_source, arrays_to_target

_HOMES = {
    "comparison": ("Comparison", "compare"),
    "compression": ("Compression", "Ranking", "compress", "rank_control_points"),
    "errors": ("Cancelled", "DeviceError", "HomologError", "InputError"),
    "formats": (
        "as_shape",
        "load",
        "load_landmarks",
        "save",
        "save_landmarks",
        "SegmentChoice",
        "list_segments",
        "load_specimens",
        "load_subject",
        "save_specimens",
    ),
    "growth": ("Growth", "Regression", "Transport", "regress", "transport"),
    "measures.distance": ("Distance", "distance"),
    "populations.atlas": ("build_atlas",),
    "populations.batch": ("run_batch",),
    "populations.landmarking.review": ("Review",),
    "populations.modes": ("Atlas",),
    "populations.projection": ("project",),
    "populations.settings": ("Workers",),
    "populations.statistics.results": ("Statistics",),
    "populations.statistics.testing": ("analyse",),
    "populations.study": ("Study",),
    "populations.templates": ("Template",),
    "registration": ("FitReport", "FitStep", "Registration", "Similarity", "Warp", "align", "register"),
    "settings": ("CompressionSettings", "RegistrationSettings"),
    "shapes.axes": ("PrincipalAxes", "principal_axes"),
    "shapes.landmarks": ("Landmarks",),
    "shapes.shape": ("Shape",),
    "shapes.subject": ("Subject",),
    "signatures.encoding": ("signature",),
    "signatures.library": ("Library",),
    "signatures.poses": ("rerank",),
    "signatures.search": ("find_neighbours",),
    "signatures.settings": ("SearchSettings",),
    "transfer": ("arrays_to_source", "arrays_to_target"),
}
__all__ = [
    "Atlas",
    "Cancelled",
    "Comparison",
    "Compression",
    "CompressionSettings",
    "DeviceError",
    "Distance",
    "FitReport",
    "FitStep",
    "Growth",
    "HomologError",
    "InputError",
    "Landmarks",
    "Library",
    "PrincipalAxes",
    "Ranking",
    "Registration",
    "RegistrationSettings",
    "Regression",
    "Review",
    "SearchSettings",
    "SegmentChoice",
    "Shape",
    "Similarity",
    "Statistics",
    "Study",
    "Subject",
    "Template",
    "Transport",
    "Warp",
    "Workers",
    "align",
    "analyse",
    "arrays_to_source",
    "arrays_to_target",
    "as_shape",
    "build_atlas",
    "compare",
    "compress",
    "distance",
    "find_neighbours",
    "list_segments",
    "load",
    "load_landmarks",
    "load_specimens",
    "load_subject",
    "principal_axes",
    "project",
    "rank_control_points",
    "register",
    "regress",
    "rerank",
    "run_batch",
    "save",
    "save_landmarks",
    "save_specimens",
    "signature",
    "transport",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # A type checker would take any misspelt name for one of these.

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(importlib.import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
