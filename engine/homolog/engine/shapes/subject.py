"""What is registered: one shape, or several named parts that move together, such as the bones of a pelvis."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from homolog.engine.arrays import Indices, Mask
from homolog.engine.errors import InputError
from homolog.engine.shapes.mesh import FRAME_FIELDS, UNIT, Arrays, Mesh
from homolog.engine.shapes.shape import Shape

PART = "part"
"""The vertex array of a joined shape that numbers its parts, from 0."""


@dataclass(frozen=True, eq=False)
class Part:
    name: str
    shape: Shape
    weight: float = 1.0
    """How much its fit counts beside the other parts'."""
    mask: Mask | None = None
    """For each of the file's own vertices, whether a fit should ignore it."""

    def __post_init__(self) -> None:
        if self.mask is not None and np.shape(self.mask) != (count := len(self.shape.original.vertices),):
            raise InputError(f"{self.shape.name}: a mask needs one value for each of its {count:,} vertices")

    @cached_property
    def ignored(self) -> Mask:
        """The mask on the repaired vertices."""
        if self.mask is None:
            return np.zeros(len(self.shape.vertices), bool)
        return np.asarray(self.mask, bool)[self.shape.origins]

    @cached_property
    def visible(self) -> Shape:
        """The shape without what the mask hides."""
        return crop(self.shape, ~self.ignored) if self.ignored.any() else self.shape


@dataclass(frozen=True, eq=False)
class Subject:
    """Parts in one frame. Each is compared only with the other subject's part of the same name.

    >>> wire = Shape.from_arrays([[0, 0, 0], [1, 0, 0]], segments=[[0, 1]])
    >>> plate = Shape.from_arrays([[0, 0, 1], [1, 0, 1], [0, 1, 1]], [[0, 1, 2]])
    >>> Subject.of_shapes({"nerve": wire, "bone": plate}).whole.original.point_data["part"].tolist()
    [0, 0, 1, 1, 1]
    """

    parts: tuple[Part, ...]
    name: str = "subject"

    def __post_init__(self) -> None:
        if not self.parts or len({part.name for part in self.parts}) < len(self.parts):
            raise InputError(f"{self.name}: a subject needs at least one part, and a different name for each")
        if len({part.shape.original.convention for part in self.parts}) > 1:
            raise InputError(f"{self.name}: some of its parts are in LPS and others in RAS; save them all one way")

    @classmethod
    def of(cls, shape: Shape, mask: Mask | None = None) -> "Subject":
        """The simple case: one part with no name, which pairs with any other single part."""
        return cls((Part("", shape, mask=mask),), shape.name)

    @classmethod
    def of_shapes(cls, shapes: Mapping[str, Shape], name: str = "subject") -> "Subject":
        return cls(tuple(Part(key, shape) for key, shape in shapes.items()), name)

    @cached_property
    def whole(self) -> Shape:
        """All parts as one shape, in their order."""
        return join([part.shape for part in self.parts], self.name)

    def masked(self, name: str | None) -> "Subject":
        """With the non-zero vertices of the array `name` ignored, wherever a part has it."""

        def with_mask(part: Part) -> Part:
            if name is None or (values := part.shape.original.point_data.get(name)) is None:
                return part
            marked = np.count_nonzero(np.nan_to_num(values).reshape(len(values), -1), axis=1) > 0
            return replace(part, mask=marked if part.mask is None else marked | part.mask)

        return replace(self, parts=tuple(map(with_mask, self.parts)))

    def moved_like(self, moved: Shape) -> "Subject":
        """The parts where a moved copy of `whole` has them."""
        if len(self.parts) == 1:
            return replace(self, parts=(replace(self.parts[0], shape=moved),))
        ends = np.cumsum([len(part.shape.original.vertices) for part in self.parts])[:-1]
        places = np.split(moved.original.vertices, ends)
        shapes = (part.shape.moved_to(to, moved) for part, to in zip(self.parts, places, strict=True))
        return replace(
            self, parts=tuple(replace(part, shape=shape) for part, shape in zip(self.parts, shapes, strict=True))
        )


def pair_parts(source: Subject, target: Subject) -> list[tuple[Part, Part]]:
    """The parts that both have, in the source's order."""
    if len(source.parts) == len(target.parts) == 1 and not (source.parts[0].name and target.parts[0].name):
        return [(source.parts[0], target.parts[0])]
    partners = {part.name.casefold(): part for part in target.parts}
    pairs = [(part, partners[part.name.casefold()]) for part in source.parts if part.name.casefold() in partners]
    if not pairs:
        ours, theirs = (", ".join(part.name or "unnamed" for part in side.parts) for side in (source, target))
        raise InputError(f"{source.name} ({ours}) and {target.name} ({theirs}) have no part of the same name")
    return pairs


def join(shapes: list[Shape], name: str) -> Shape:
    """One shape that holds them all, with the array `PART` and those vertex arrays that all have. Nothing is welded."""
    if len(shapes) == 1:
        return shapes[0]
    files = [shape.original for shape in shapes]
    in_file, repaired = ([len(each.vertices) for each in side] for side in (files, shapes))
    arrays = {
        key: np.concatenate([mesh.point_data[key] for mesh in files])
        for key, first in files[0].point_data.items()
        if all(key in mesh.point_data and mesh.point_data[key].shape[1:] == first.shape[1:] for mesh in files)
    }
    original = Mesh(
        np.concatenate([mesh.vertices for mesh in files]),
        _stacked([mesh.triangles for mesh in files], in_file),
        _stacked([mesh.segments for mesh in files], in_file),
        arrays | {PART: np.repeat(np.arange(len(files), dtype=np.int32), in_file)},
        files[0].convention,
        field_data=_shared_frame(files),
    )
    return Shape(
        vertices=np.concatenate([shape.vertices for shape in shapes]),
        triangles=_stacked([shape.triangles for shape in shapes], repaired),
        segments=_stacked([shape.segments for shape in shapes], repaired),
        origins=_stacked([shape.origins for shape in shapes], in_file),
        repairs=tuple(sentence for shape in shapes for sentence in shape.repairs),
        original=original,
        name=name,
    )


def crop(shape: Shape, kept: Mask) -> Shape:
    """A shape of its own, of the cells whose vertices are all `kept`."""
    triangles, segments = (cells[kept[cells].all(axis=1)] for cells in (shape.triangles, shape.segments))
    if not (used := used_by(shape, kept)).any():
        raise InputError(f"{shape.name}: the mask leaves nothing of it")
    numbers: Indices = np.cumsum(used, dtype=np.int64) - 1
    return Shape.from_clean(shape.vertices[used], numbers[triangles], numbers[segments], name=shape.name)


def used_by(shape: Shape, kept: Mask) -> Mask:
    """The vertices that `crop` keeps."""
    used = kept.copy() if shape.kind == "points" else np.zeros(len(kept), bool)
    for cells in (shape.triangles, shape.segments):
        used[cells[kept[cells].all(axis=1)]] = True
    return used


def _shared_frame(meshes: list[Mesh]) -> Arrays:
    """The unit and the place in a scan, each where all the meshes agree on it."""
    first, shared = meshes[0], list[str]()
    if all(mesh.unit == first.unit for mesh in meshes):
        shared.append(UNIT)
    if all(np.allclose(mesh.scanner_offset, first.scanner_offset) for mesh in meshes):
        shared += FRAME_FIELDS
    return {name: array for name, array in first.field_data.items() if name.startswith(tuple(shared))}


def _stacked(indices: list[Indices], counts: list[int]) -> Indices:
    return np.concatenate([each + start for each, start in zip(indices, np.cumsum([0, *counts]), strict=False)])
