"""The skeleton that all the animals share, and how a modelled body is tied to it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import splu

from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.shape import Shape
from recipes.clay import Clay, Stroke
from recipes.rigs import Rig

_MIDLINE = {
    "trunk": ("pelvis", "loin", "back", "withers", "neck", "head", "nose"),
    "tail": tuple(f"tail{number}" for number in range(1, 8)),
}
_LIMBS = {
    "fore": ("scapula", "shoulder", "elbow", "wrist", "knuckle", "finger"),
    "hind": ("hip", "knee", "hock", "ball", "toe"),
}
CHAINS = _MIDLINE | {
    f"{limb}.{side}": tuple(f"{joint}.{side}" for joint in joints) for limb, joints in _LIMBS.items() for side in "LR"
}
"""Runs of joints. Each turns the bone between it and the next; the last only marks the tip. Left is +X."""
JOINTS = [joint for chain in CHAINS.values() for joint in chain]
_HUNG_FROM = {"tail": "pelvis", "fore": "back", "hind": "pelvis"}
PARENTS = np.array(
    [
        JOINTS.index(parent) if parent else -1
        for name, chain in CHAINS.items()
        for parent in (_HUNG_FROM.get(name.partition(".")[0]), *chain[:-1])
    ]
)
_STEPS_ALONG = 380
_GRIP = 2.5
"""How tightly the skin follows its nearest bone. Less spreads each bend further."""


class Part(NamedTuple):
    joints: Sequence[Sequence[float]]
    strokes: Sequence[Stroke]


class Anatomy(NamedTuple):
    """The left half of a standing animal, in centimetres."""

    trunk: Part
    tail: Part
    fore: Part
    hind: Part
    head: Sequence[Stroke]


def rigged(anatomy: Anatomy, triangles: int) -> Rig:
    """The animal in metres."""
    trunk, tail, fore, hind, head = anatomy
    limbs = [np.multiply(limb.joints, [side, 1, 1]) for limb in (fore, hind) for side in (1, -1)]
    joints = np.vstack([trunk.joints, tail.joints, *limbs])
    parts = {"trunk": trunk.strokes, "tail": tail.strokes, "fore": fore.strokes, "hind": hind.strokes, "head": head}
    strokes = [stroke for strokes in parts.values() for stroke in strokes]
    clay = Clay(strokes, np.ptp(joints, axis=0).max() / _STEPS_ALONG, paired=True)
    skin = clay.surface(triangles)
    owners = np.repeat(list(parts), [len(strokes) for strokes in parts.values()])[clay.owners(skin.vertices)]
    weights = _diffused(skin, *_nearest_bones(skin.vertices, owners, joints))
    return Rig(skin.vertices / 100, skin.triangles, joints / 100, PARENTS, weights)


def _nearest_bones(points: Floats, owners: np.ndarray, joints: Floats) -> tuple[Indices, Floats]:
    """Each point's nearest bone among those of its own part, and how far away that is."""
    gaps = np.full((len(points), len(JOINTS)), np.inf)
    for name, chain in CHAINS.items():
        part, _, side = name.partition(".")
        on_side = (points[:, 0] > 0) == (side == "L") if side else True
        for start, end in pairwise(map(JOINTS.index, chain)):
            own = on_side & ((owners == part) | (owners == JOINTS[start]))
            bone, offsets = joints[end] - joints[start], points[own] - joints[start]
            along = np.clip(offsets @ bone / (bone @ bone), 0, 1)
            gaps[own, start] = np.linalg.norm(offsets - along[:, None] * bone, axis=1)
    bones = gaps.argmin(axis=1)
    # Each bone of the tail stands for many small ones, so its bend is spread along it.
    spread = np.where(owners == "tail", 0.7 * np.linalg.norm(joints[bones + 1] - joints[bones], axis=1), 0)
    return bones, np.maximum(gaps.min(axis=1), spread)


def _diffused(skin: Shape, bones: Indices, gaps: Floats) -> csr_array:
    """Each bone warms the skin nearest to it, and the heat spreads (Baran and Popović, 2007)."""
    import potpourri3d

    warmth = _GRIP * potpourri3d.vertex_areas(skin.vertices, skin.triangles) / gaps**2
    spread = potpourri3d.cotan_laplacian(skin.vertices, skin.triangles) + diags_array(warmth)
    heat = splu(spread.tocsc()).solve(np.eye(len(JOINTS))[bones] * warmth[:, None])
    heat = np.maximum(heat - 0.002, 0)
    return csr_array(heat / heat.sum(axis=1, keepdims=True))
