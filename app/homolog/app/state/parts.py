"""A subject of several parts is one shape in the list, which keeps their names with its mesh."""

from dataclasses import replace

import numpy as np

from homolog.engine.arrays import Mask
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.subject import PART, Part, Subject, crop, used_by
from homolog.engine.shapes.vertex_arrays import on_file_vertices

NAMES = "part_names"


def part_names(shape: Shape) -> tuple[str, ...]:
    mesh = shape.original
    return tuple(map(str, mesh.field_data.get(NAMES, ()))) if PART in mesh.point_data else ()


def joined(subject: Subject) -> Shape:
    whole, first = subject.whole, subject.parts[0]
    if not first.name:
        return whole
    fields = {**first.shape.original.field_data, NAMES: np.array([part.name for part in subject.parts])}
    arrays = {PART: np.zeros(len(whole.original.vertices), np.int32), **whole.original.point_data}
    return replace(whole, name=subject.name, original=replace(whole.original, field_data=fields, point_data=arrays))


def parted(shape: Shape, ignored: Mask | None = None) -> Subject:
    """What the engine registers. Its parts hold the shape's vertices, in their order."""
    if not (names := part_names(shape)):
        return Subject.of(shape, None if ignored is None else on_file_vertices(shape, ignored))
    numbers, parts = shape.original.point_data[PART][shape.origins], []
    for number, name in enumerate(names):
        if (own := numbers == number).any():
            parts.append(Part(name, piece(shape, own)[0], mask=None if ignored is None else ignored[own]))
    return Subject(tuple(parts), shape.name)


def piece(shape: Shape, kept: Mask) -> tuple[Shape, Mask]:
    """The cells whose vertices are all kept, with their vertex arrays; and which vertices those are."""
    part, used, file = crop(shape, kept), used_by(shape, kept), shape.original
    arrays = {name: array[shape.origins[used]] for name, array in file.point_data.items()}
    mesh = replace(part.original, point_data=arrays, convention=file.convention, field_data=file.field_data)
    return replace(part, original=mesh), used
