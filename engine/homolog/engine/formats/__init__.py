"""Reading and writing files. A heavy library is imported only when a file needs it."""

from homolog.engine.formats.archive import shape_from_arrays, shape_to_arrays
from homolog.engine.formats.catalogue import LANDMARK_SUFFIXES, SHAPE_SUFFIXES, stem_of
from homolog.engine.formats.choice import NO_CHOICE, SegmentChoice
from homolog.engine.formats.folders import Found, find_shape_files, survey
from homolog.engine.formats.landmarks import (
    is_landmark_file,
    landmarks_on,
    load_landmarks,
    load_specimens,
    save_landmarks,
    save_specimens,
)
from homolog.engine.formats.shapes import (
    ShapeLike,
    as_shape,
    load,
    mesh_name,
    prepare_to_load,
    save,
    writable_suffixes,
)
from homolog.engine.formats.tables import Table, read_table, write_csv

__all__ = [
    "LANDMARK_SUFFIXES",
    "NO_CHOICE",
    "SHAPE_SUFFIXES",
    "Found",
    "SegmentChoice",
    "ShapeLike",
    "Table",
    "as_shape",
    "find_shape_files",
    "is_landmark_file",
    "landmarks_on",
    "load",
    "load_landmarks",
    "load_specimens",
    "mesh_name",
    "prepare_to_load",
    "read_table",
    "save",
    "save_landmarks",
    "save_specimens",
    "shape_from_arrays",
    "shape_to_arrays",
    "stem_of",
    "survey",
    "writable_suffixes",
    "write_csv",
]
