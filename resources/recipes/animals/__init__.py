"""The project's own rigged animals. All share one skeleton, `skeleton.JOINTS`.

random = np.random.default_rng(0)
animal = random_animal(random)
shape = animal.rig.posed(random_pose(animal, random))
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from homolog.engine.arrays import Floats
from homolog.engine.shapes.shape import Shape
from recipes.animals import gaits
from recipes.animals.cat import cat
from recipes.animals.dog import dog
from recipes.animals.horse import horse
from recipes.animals.lizard import lizard
from recipes.animals.proportions import reproportioned
from recipes.animals.skeleton import Anatomy, rigged
from recipes.animals.stances import Carriage, Foot, Stance, to_pose
from recipes.animals.theropod import theropod
from recipes.rigs import Rig


class Species(NamedTuple):
    anatomy: Callable[[], Anatomy]
    stances: Callable[[float], dict[str, Stance]]


SPECIES = {
    "cat": Species(cat, gaits.upright),
    "dog": Species(dog, gaits.upright),
    "horse": Species(horse, gaits.upright),
    "lizard": Species(lizard, gaits.sprawling),
    "theropod": Species(theropod, gaits.two_legged),
}
_CARRIAGE_JITTER = np.array(Carriage(0.02, 2, 5, 14, 12, 10, 25, 12, 22, 40))
_FOOT_JITTER = np.array(Foot(0.06, 0.02, 6, 8))


class Animal(NamedTuple):
    species: str
    rig: Rig

    def posed(self, stance: str, phase: float = 0) -> Shape:
        pose = to_pose(SPECIES[self.species].stances(phase)[stance], self.rig)
        return self.rig.posed(pose, f"{self.species}-{stance}")


@cache
def typical_animal(species: str, triangles: int = 10_000) -> Animal:
    return Animal(species, rigged(SPECIES[species].anatomy(), triangles))


def random_animal(random: np.random.Generator, species: str | None = None, variety: float = 0.15) -> Animal:
    """One whose parts are longer or thicker by about `variety`. All of a species have the same vertices."""
    typical = typical_animal(species or str(random.choice(list(SPECIES))))
    return typical._replace(rig=reproportioned(typical.rig, variety, random))


def random_pose(animal: Animal, random: np.random.Generator) -> Floats:
    """Part of the way from one of its stances to another, loosened, and to either side."""
    stances = list(SPECIES[animal.species].stances(random.random()).values())
    pair, share = [stances[row] for row in random.choice(len(stances), 2)], random.beta(0.5, 2)
    carriage, feet = (np.average(parts, axis=0, weights=[1 - share, share]) for parts in zip(*pair, strict=True))
    carriage += random.normal(size=carriage.shape) * _CARRIAGE_JITTER
    feet += random.normal(size=feet.shape) * _FOOT_JITTER
    if random.random() < 0.5:
        carriage[[Carriage._fields.index(name) for name in ("bend", "look", "tail_side")]] *= -1
        feet = feet[[1, 0, 3, 2]]
    return to_pose(Stance(Carriage(*carriage), tuple(Foot(*foot) for foot in feet)), animal.rig)
