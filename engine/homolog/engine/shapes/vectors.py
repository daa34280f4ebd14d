"""Three-vectors as tuples, which numba keeps in registers."""

from typing import TypeAlias

from homolog.engine.arrays import Floats
from homolog.engine.compiled import inlined

Vector: TypeAlias = tuple[float, float, float]


@inlined
def offset(vertices: Floats, index: int, origin: Vector) -> Vector:
    return vertices[index, 0] - origin[0], vertices[index, 1] - origin[1], vertices[index, 2] - origin[2]


@inlined
def along(start: Vector, direction: Vector, amount: float) -> Vector:
    return start[0] + amount * direction[0], start[1] + amount * direction[1], start[2] + amount * direction[2]


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
