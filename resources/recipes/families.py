"""The endless supply of training shapes: groups of look-alike identities, each seen several ways."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.training.augmentation import cropped, degrade
from recipes import solids
from recipes.bodies import IDENTITIES, Bodies, Split
from recipes.creatures import load_creatures
from recipes.rigs import Rig, surface
from recipes.sculptures import load_sculptures

GROUP_IDENTITIES, VIEWS = 6, 4
SHARES = {
    "body": 0.695,
    "creature": 0.05,
    "beast": 0.035,
    "sculpture": 0.045,
    "shell": 0.1,
    "cap": 0.035,
    "blob": 0.02,
    "machined": 0.01,
    "relief": 0.01,
}
JOINTED = "body", "creature", "beast"


class Group(NamedTuple):
    kind: str
    family: int
    identities: list[list[Shape]]


class Families:
    def __init__(self, rigs: Path) -> None:
        self._bodies, self._creatures = Bodies(rigs), list(load_creatures(rigs).values())
        self._sculptures = load_sculptures(rigs)

    def group(self, random: np.random.Generator, split: Split = "training") -> Group:
        """Identities of one family. They share their poses, so that pose never helps to tell them apart."""
        kind = str(random.choice(list(SHARES), p=list(SHARES.values())))
        family, crop_chance = int(random.integers(100, 2**62)), 0.15
        if kind == "body":
            family, crop_chance = 0, 0.05
            poses = [self._bodies.training_pose(random) for _ in range(VIEWS)]
            rigs = map(self._bodies.rig, random.choice(IDENTITIES[split], GROUP_IDENTITIES, replace=False))
            identities = [[rig.posed(pose) for pose in poses] for rig in rigs]
        elif kind == "creature":
            family = 1 + int(random.integers(len(self._creatures)))
            rig, clips = self._creatures[family - 1]
            frames = np.vstack(list(clips.values()))
            species = reshaped(rig, random.uniform(0, 0.4), random)
            identities = _herd(species, random.choice(frames, VIEWS), random.uniform(0.03, 0.2), random)
        elif kind == "beast":
            rig = solids.beast(random)
            identities = _herd(rig, np.zeros((VIEWS, len(rig.joints), 3)), random.uniform(0.15, 0.45), random)
        else:
            crop_chance = 0.5
            if kind == "sculpture":
                family = 50 + int(random.integers(len(self._sculptures)))
                template = cropped(self._sculptures[family - 50], random.choice([0, random.uniform(0, 0.6)]), random)
            else:
                template = getattr(solids, kind)(random)
            identities = _specimens(template, random)
        return Group(kind, family, [[degrade(view, random, crop_chance) for view in views] for views in identities])


def _specimens(template: Shape, random: np.random.Generator) -> list[list[Shape]]:
    """Rigid individuals. Those of a few families bend a little from one view to the next."""
    size, strain = template.area**0.5, np.exp(random.uniform(np.log(0.025), np.log(0.15)))
    common = solids.warped(template.vertices, size, random.uniform(0, 0.15), random)
    bend = random.choice([0, 0, 0, 0.15]) * strain * size
    identities = []
    for _ in range(GROUP_IDENTITIES):
        own = solids.warped(common, size, strain, random)
        views = [own + bend * solids.waves(own, 3 * size, 3, random) if bend else own for _ in range(VIEWS)]
        identities.append([surface(view, template.triangles) for view in views])
    return identities


def _herd(species: Rig, poses: Floats, looseness: float, random: np.random.Generator) -> list[list[Shape]]:
    poses = poses + random.normal(size=poses.shape) * looseness * random.random((len(poses), 1, 1)) ** 0.5
    spread = random.uniform(0.08, 0.25)
    rigs = [reshaped(species, spread, random) for _ in range(GROUP_IDENTITIES)]
    return [[rig.posed(pose) for pose in poses] for rig in rigs]


def reshaped(rig: Rig, amount: float, random: np.random.Generator) -> Rig:
    """Other proportions: limbs thicken or thin about their joints, and the whole is stretched."""
    size = surface(rig.vertices, rig.triangles).area ** 0.5
    swelling = (
        np.exp(amount * solids.waves(np.abs(rig.joints), 0.8 * size, 1, random) + amount * random.normal() / 2) - 1
    )
    vertices = rig.vertices + (rig.weights @ swelling) * rig.vertices - rig.weights @ (swelling * rig.joints)
    points = np.vstack([vertices, rig.joints]) * np.exp(random.normal(0, amount / 2, 3))
    vertices, joints = np.split(solids.warped(points, size, amount / 2, random), [len(vertices)])
    return rig._replace(vertices=vertices, joints=joints)
