"""Reading and writing files. A heavy library is imported only when a file needs it."""

from homolog.engine.formats.archive import shape_from_arrays, shape_to_arrays
from homolog.engine.formats.catalogue import LANDMARK_SUFFIXES, SHAPE_SUFFIXES, stem_of
from homolog.engine.formats.shapes import (
    ShapeLike,
    as_shape,
    find_shape_files,
    load,
    prepare_to_load,
    save,
    writable_suffixes,
)

__all__ = [
    "LANDMARK_SUFFIXES",
    "SHAPE_SUFFIXES",
    "ShapeLike",
    "as_shape",
    "find_shape_files",
    "load",
    "prepare_to_load",
    "save",
    "shape_from_arrays",
    "shape_to_arrays",
    "stem_of",
    "writable_suffixes",
]
