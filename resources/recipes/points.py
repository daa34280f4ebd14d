"""Train the point describers that guide changes of pose, on synthetic bodies and animals alone.

python -m recipes.points RIGS WORK
"""

import pickle
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import combinations, pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import typer
from safetensors.torch import save_file
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation
from torch import Tensor

from homolog.engine.alignment.pose.describer import SHIPPED, Describer, stack
from homolog.engine.alignment.pose.net import SAMPLES, Net
from homolog.engine.alignment.pose.views import View
from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.graphs import adjacency
from homolog.engine.shapes.normals import outward_normals
from homolog.engine.shapes.sampling import sample_points
from homolog.engine.signatures.settings import TrainingSettings
from homolog.engine.signatures.training.loop import optimise
from recipes import animals, solids
from recipes.animals.mammals import other_mammal
from recipes.animals.skeleton import CHAINS, JOINTS
from recipes.bodies import IDENTITIES, Bodies
from recipes.creatures import load_creatures
from recipes.families import reshaped
from recipes.rigs import Rig, surface

SHARES = {"body": 0.45, "quadruped": 0.4, "reptile": 0.04, "creature": 0.07, "beast": 0.04}
_GROUP = 4
_SPREAD, _FACING = 0.018, 0.03
"""In sizes: how far off a match still counts, and what a unit of difference between normals counts as."""
_TEMPERATURE = 0.06


class Schooling(NamedTuple):
    groups: int
    steps: int
    other_mammals: float
    """The share of quadrupeds that are not of a modelled species."""


SCHOOLINGS = Schooling(400, 9_000, 0), Schooling(600, 15_000, 0.65)
"""One network for each. The first is the finer on ordinary bodies, and the second knows more builds."""


class Example(NamedTuple):
    view: View
    homes: Floats
    """(samples, 6): each one's place and normal on its family's template."""


def make_group(rigs: Path, other_mammals: float, seed: int) -> tuple[str, list[Example]]:
    """A family's name, and a few of its members in different poses."""
    random = np.random.default_rng(seed)
    kind = str(random.choice(list(SHARES), p=list(SHARES.values())))
    family, members = _members(kind, rigs, other_mammals, random)
    return family or str(seed), [_example(*next(members), random) for _ in range(_GROUP)]


def _members(
    kind: str, rigs: Path, other_mammals: float, random: np.random.Generator
) -> tuple[str, Iterator[tuple[Rig, Floats, Floats]]]:
    """Each is a rig, a pose, and its vertices on the template."""
    bodies, creatures = _loaded(rigs)
    name = str(random.choice(["lizard", "theropod"] if kind == "reptile" else list(creatures)))
    beast = solids.beast(random) if kind == "beast" else None

    def members() -> Iterator[tuple[Rig, Floats, Floats]]:
        while True:
            if kind == "body":
                rig = bodies.rig(int(random.choice(IDENTITIES["training"])))
                rig = rig._replace(triangles=_outside(rigs)) if random.random() < 0.8 else rig
                yield rig, bodies.training_pose(random), bodies.rig(IDENTITIES["training"].start).vertices
            elif beast:
                yield reshaped(beast, 0.15, random), random.normal(0, 0.3, beast.joints.shape), beast.vertices
            elif kind == "creature":
                rig, clips = creatures[name]
                yield reshaped(rig, 0.2, random), random.choice(np.vstack(list(clips.values()))), rig.vertices
            else:
                species = name if kind == "reptile" else str(random.choice(["cat", "dog", "horse"]))
                other = kind == "quadruped" and other_mammals and random.random() < other_mammals
                animal = animals.random_animal(random, species, random.uniform(0.05, 0.2 if other else 0.35))
                homes = _on_skeleton(species, name if kind == "reptile" else "dog")
                if other:
                    animal = animal._replace(rig=other_mammal(animal.rig, random))
                yield reshaped(animal.rig, random.uniform(0, 0.25), random), animals.random_pose(animal, random), homes

    return {"beast": "", "reptile": name, "creature": name}.get(kind, kind), members()


@cache
def _loaded(rigs: Path) -> tuple[Bodies, dict[str, tuple[Rig, dict[str, Floats]]]]:
    return Bodies(rigs), load_creatures(rigs)


@cache
def _on_skeleton(species: str, other: str) -> Floats:
    """One species' skin on another's bones."""
    rig, joints = animals.typical_animal(species).rig, animals.typical_animal(other).rig.joints
    sizes = [np.linalg.norm(each[1:] - each[rig.parents[1:]], axis=1).sum() for each in (joints, rig.joints)]
    maps = np.tile(np.eye(3) * sizes[0] / sizes[1], (len(joints), 1, 1))
    for chain in CHAINS.values():
        for start, end in pairwise(map(JOINTS.index, chain)):
            bone = rig.joints[end] - rig.joints[start]
            maps[start] += np.outer(joints[end] - joints[start] - maps[start] @ bone, bone) / (bone @ bone)
    return rig.skinned(maps, joints)


@cache
def _outside(rigs: Path) -> Indices:
    """A body's triangles that a scanner could see, without the inside of the mouth and of the eyes."""
    rig = _loaded(rigs)[0].rig(IDENTITIES["training"].start)
    points = sample_points(surface(rig.vertices, rig.triangles), 200_000)
    cell, seen = 0.004 * np.ptp(points, axis=0).max(), np.zeros(len(rig.vertices), bool)
    for turn in Rotation.random(40, rng=0):
        x, y, depth = turn.apply(np.vstack([rig.vertices, points])).T
        pixels = np.unique(x // cell * 1e6 + y // cell, return_inverse=True)[1]
        front = np.full(pixels.max() + 1, np.inf)
        np.minimum.at(front, pixels, depth)
        seen |= (depth < front[pixels] + cell)[: len(seen)]
    return rig.triangles[seen[rig.triangles].any(axis=1)]


def _example(rig: Rig, pose: Floats, homes: Floats, random: np.random.Generator) -> Example:
    posed, template = rig.posed(pose), surface(homes, rig.triangles)
    links, vertices = adjacency(posed.edges.ends, len(homes)), posed.vertices
    # Scans are smoother than these models, and have no eyeballs or tongue.
    for _ in range(random.choice([0, 1, 3, 6]) if len(homes) > 4_000 else 0):
        vertices = (vertices + links @ vertices) / (1 + links.sum(axis=1))[:, None]
    triangles = rig.triangles
    pieces = connected_components(adjacency(triangles[:, [0, 1, 1, 2]].reshape(-1, 2), len(homes)))[1][triangles[:, 0]]
    large = np.bincount(pieces, surface(vertices, triangles).triangle_areas) > 0.01 * posed.area
    used, triangles = np.unique(triangles[large[pieces]], return_inverse=True)
    size = posed.area**0.5
    # Hair, clothes and fat.
    swelling = solids.waves(vertices, random.uniform(0.15, 0.6) * size, 1, random) * random.uniform(0, 0.005) * size
    normals = outward_normals(surface(vertices, rig.triangles), posed.edges.ends)[0]
    for _ in range(6):
        normals = (normals + links @ normals) / (1 + links.sum(axis=1))[:, None]
    vertices = solids.warped((vertices + swelling * normals)[used], size, random.uniform(0, 0.06), random)
    net = Net.over(surface(vertices, triangles.reshape(-1, 3)))
    normals = outward_normals(template, template.edges.ends)[0]
    homes = np.hstack([homes / template.area**0.5, _FACING * normals])[used]
    # A node made by subdivision is no vertex, so each takes the vertex that is nearest along the surface.
    offsets = np.linalg.norm((vertices - net.centre) / net.size - net.points[net.cells], axis=1)
    nearest = (net.paths[:, net.cells] + offsets.astype(np.float32)).argmin(axis=1)
    return Example(View.of(net, SAMPLES), homes[nearest].astype(np.float32))


def matching_loss(network: Describer, examples: list[Example]) -> Tensor:
    """InfoNCE between every two shapes, both ways, with labels that fade with the distance on the template."""
    described = network(*stack([example.view for example in examples]))
    losses = []
    for a, b in combinations(range(len(examples)), 2):
        scores = described[a] @ described[b].T / _TEMPERATURE
        gaps = torch.cdist(torch.from_numpy(examples[a].homes), torch.from_numpy(examples[b].homes))
        closeness = (-(gaps**2) / (2 * _SPREAD**2)).clamp(min=-60)
        losses += [-(closeness.softmax(way) * scores.log_softmax(way)).sum(way).mean() for way in (0, 1)]
    return torch.stack(losses).mean()


def main(rigs: Path, work: Path, out: Path = SHIPPED) -> None:
    """Shapes are made once, and kept in WORK."""
    networks = torch.nn.ModuleList(train(rigs, work, schooling) for schooling in SCHOOLINGS)
    save_file({name: weights.half() for name, weights in networks.state_dict().items()}, out)


def train(rigs: Path, work: Path, schooling: Schooling) -> Describer:
    groups, steps, other_mammals = schooling
    if not (store := work / f"points-{groups}-{other_mammals}.pickle").exists():
        with ProcessPoolExecutor(mp_context=get_context("fork")) as pool:
            store.write_bytes(pickle.dumps(list(pool.map(partial(make_group, rigs, other_mammals), range(groups)))))
    made: list[tuple[str, list[Example]]] = pickle.loads(store.read_bytes())
    families: dict[str, list[Example]] = {}
    for family, examples in made:
        families.setdefault(family, []).extend(examples)
    torch.manual_seed(0)
    network = Describer()

    def step_loss(random: np.random.Generator, _: float) -> Tensor:
        members = families[made[random.integers(len(made))][0]]
        return matching_loss(network, [members[row] for row in random.choice(len(members), 3, replace=False)])

    said: dict[str, None] = {}

    def say(_: float, message: str) -> None:
        if message not in said:
            said[message] = print(message, flush=True)

    optimise(network, step_loss, TrainingSettings(steps=steps, learning_rate=4e-3), progress=say)
    return network


if __name__ == "__main__":
    typer.run(main)
