"""Mammals that were never modelled, made from those that were: stocky, bobtailed, small-eared or gaping."""

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import expit

from homolog.engine.arrays import Floats
from homolog.engine.shapes.graphs import adjacency
from recipes.animals.proportions import rebuilt
from recipes.animals.skeleton import CHAINS, JOINTS
from recipes.rigs import Rig, surface

_HEAD, _NOSE = map(JOINTS.index, ("head", "nose"))
_STOCKY = {"trunk": (0.05, 0.3), "neck": (-0.3, 0.2), "head": (0.3, 0.35), "legs": (-0.4, 0.3)}
"""The logarithms of the change in length and in girth."""


def other_mammal(rig: Rig, random: np.random.Generator) -> Rig:
    """On the same mesh."""
    rig = rig._replace(vertices=_with_smaller_ears(rig, random.choice([0, 4, 12, 30])))
    rig = rig._replace(vertices=_blunter(rig, random.choice([0, random.uniform(0, 0.7)])))
    if random.random() < 0.4:
        rig = rig._replace(vertices=_gaping(rig, random))
    stockiness, tail = random.choice([0, random.uniform(0, 1.1)]), random.uniform([-1.6, -0.7], [0.2, 0.7])
    changes = {part: stockiness * np.array(change) + random.normal(0, 0.12, 2) for part, change in _STOCKY.items()}
    changes["tail"] = tail * random.integers(2)
    parts = {"withers": "neck", "neck": "neck", "head": "head", **dict.fromkeys(CHAINS["tail"], "tail")}
    length, girth = np.exp([changes[parts.get(joint, "legs" if "." in joint else "trunk")] for joint in JOINTS]).T
    return rebuilt(rig, length, girth)


def _along_head(rig: Rig) -> tuple[Floats, Floats, Floats]:
    """The head's bone; how much each vertex belongs to it; and how far along it each lies, from 0 to 1."""
    bone = rig.joints[_NOSE] - rig.joints[_HEAD]
    reach = (rig.vertices - rig.joints[_HEAD]) @ bone / (bone @ bone)
    return bone, rig.weights[:, [_HEAD]].toarray()[:, 0], reach


def _blunter(rig: Rig, amount: float) -> Floats:
    bone, share, reach = _along_head(rig)
    outwards = rig.vertices - rig.joints[_HEAD] - np.outer(reach, bone)
    return rig.vertices + outwards * np.expm1(amount * share * reach.clip(0, 1) ** 2)[:, None]


def _with_smaller_ears(rig: Rig, rounds: int) -> Floats:
    """Smoothing the back of the head wears them down."""
    vertices, (_, share, reach) = rig.vertices, _along_head(rig)
    share = (share * expit(12 * (0.4 - reach)))[:, None]
    links = adjacency(surface(vertices, rig.triangles).edges.ends, len(vertices))
    for _ in range(rounds):
        vertices = vertices + 0.8 * share * (links @ vertices / links.sum(axis=1)[:, None] - vertices)
    return vertices


def _gaping(rig: Rig, random: np.random.Generator) -> Floats:
    """A cleft is pressed into the muzzle, and what lies below it swings down."""
    bone, share, reach = _along_head(rig)
    forward, length = bone / np.linalg.norm(bone), np.linalg.norm(bone)
    up = np.cross(forward, [1, 0, 0])
    muzzle = rig.vertices[(share > 0.5) & (reach > 0.8 * reach[share > 0.5].max())]
    hinge = muzzle.mean(axis=0) - 0.4 * (muzzle @ up).std() * up - random.uniform(0.3, 0.55) * length * forward
    offsets = rig.vertices - hinge
    ahead, above = np.maximum(offsets @ forward, 0), offsets @ up / (0.5 * (muzzle @ up).std())
    offsets -= (0.85 * share * ahead * np.exp(-(above**2)))[:, None] * forward
    swing = random.uniform(0.1, 0.9) * share * expit(-4 * above) * np.tanh(8 * ahead / length)
    opened: Floats = hinge + Rotation.from_rotvec(np.outer(swing, [1, 0, 0])).apply(offsets)
    return opened
