"""Reading and writing files. A heavy library is imported only when a file needs it."""

from homolog.engine.formats.archive import shape_from_arrays, shape_to_arrays
from homolog.engine.formats.catalogue import LANDMARK_SUFFIXES, SHAPE_SUFFIXES, is_volume, stem_of
from homolog.engine.formats.choice import NO_CHOICE, ChoiceNeeded, Segment, SegmentChoice, ThresholdNeeded
from homolog.engine.formats.folders import Found, find_shape_files, survey
from homolog.engine.formats.landmarks import (
    is_landmark_file,
    landmarks_on,
    load_landmarks,
    load_specimens,
    save_landmarks,
    save_specimens,
)
from homolog.engine.formats.layouts import parts_warning
from homolog.engine.formats.segmentations import list_segments, read_segmentation
from homolog.engine.formats.shapes import (
    ShapeLike,
    as_shape,
    load,
    mesh_name,
    prepare_to_load,
    save,
    writable_suffixes,
)
from homolog.engine.formats.subjects import find_subjects, load_subject, subject_name
from homolog.engine.formats.tables import Table, read_table, write_csv

__all__ = [
    "LANDMARK_SUFFIXES",
    "NO_CHOICE",
    "SHAPE_SUFFIXES",
    "ChoiceNeeded",
    "Found",
    "Segment",
    "SegmentChoice",
    "ShapeLike",
    "Table",
    "ThresholdNeeded",
    "as_shape",
    "find_shape_files",
    "find_subjects",
    "is_landmark_file",
    "is_volume",
    "landmarks_on",
    "list_segments",
    "load",
    "load_landmarks",
    "load_specimens",
    "load_subject",
    "mesh_name",
    "parts_warning",
    "prepare_to_load",
    "read_segmentation",
    "read_table",
    "save",
    "save_landmarks",
    "save_specimens",
    "shape_from_arrays",
    "shape_to_arrays",
    "stem_of",
    "subject_name",
    "survey",
    "writable_suffixes",
    "write_csv",
]
