"""How an animal stands and moves, said so that it suits any proportions. Angles are in degrees."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats
from recipes.animals.skeleton import CHAINS, JOINTS
from recipes.rigs import Rig

LEGS = "fore.L", "fore.R", "hind.L", "hind.R"
_SCAPULA_SWING = 38
"""Degrees for a reach of one leg's length."""


class Foot(NamedTuple):
    reach: float = 0
    """Forwards from its standing place, in lengths of its leg."""
    lift: float = 0
    fold: float = 0
    """How far the cannon swings backwards."""
    curl: float = 0
    """Likewise the toes."""
    carried: float = 0
    """0 if all this is measured from the ground, and 1 if from the trunk."""


class Carriage(NamedTuple):
    crouch: float = 0
    """How far the hips sink, as a share of their height."""
    pitch: float = 0
    """Nose up."""
    arch: float = 0
    bend: float = 0
    """To the left, as are `look` and `tail_side`."""
    neck: float = 0
    """Upwards, as are `nod` and the tail's other angles."""
    nod: float = 0
    look: float = 0
    tail: float = 0
    tail_curl: float = 0
    tail_side: float = 0


class Stance(NamedTuple):
    carriage: Carriage = Carriage()
    feet: tuple[Foot, ...] = (Foot(),) * 4
    """In the order of `LEGS`."""


def to_pose(stance: Stance, rig: Rig) -> Floats:
    """The rotation vectors of `Rig.posed`."""
    pose = _spine(stance.carriage)
    turns, places = rig.moved_joints(pose)
    places[:, 1] -= stance.carriage.crouch * rig.joints[JOINTS.index("hip.L"), 1]
    for leg, foot in zip(LEGS, stance.feet, strict=True):
        chain = [JOINTS.index(joint) for joint in CHAINS[leg]]
        trunk = Rotation.from_matrix(turns[rig.parents[chain[0]]])
        whole = [trunk, *_leg(foot, rig.joints[chain], places[chain[0]], trunk)]
        for joint, parent, own in zip(chain, whole, whole[1:], strict=False):
            pose[joint] = (parent.inv() * own).as_rotvec()
    return pose


def _spine(carriage: Carriage) -> Floats:
    _, pitch, arch, bend, neck, nod, look, tail, curl, side = carriage
    angles = {
        "pelvis": (-pitch - arch / 2, -bend / 2),
        "loin": (arch / 2, bend / 2),
        "back": (arch / 2, bend / 2),
        "withers": (-0.6 * neck, 0.3 * look),
        "neck": (-0.4 * neck, 0.4 * look),
        "head": (-nod, 0.3 * look),
        "tail1": (0.6 * tail, -side / 6),
        "tail2": (0.4 * tail + curl / 5, -side / 6),
        **dict.fromkeys(CHAINS["tail"][2:-1], (curl / 5, -side / 6)),
    }
    pose = np.zeros((len(JOINTS), 3))
    pose[[JOINTS.index(joint) for joint in angles], :2] = np.radians(list(angles.values()))
    return pose


def _leg(foot: Foot, rest: Floats, top: Floats, trunk: Rotation) -> list[Rotation]:
    """Each bone's whole turn, for a leg whose joints stand at `rest` and whose top has moved to `top`."""
    ahead = trunk.apply([0, 0, 1])
    level = Rotation.from_rotvec([0, np.arctan2(ahead[0], ahead[2]), 0])
    frame = level * (level.inv() * trunk) ** foot.carried
    bones = np.diff(rest, axis=0)
    step = np.linalg.norm(bones[-4:-1], axis=1).sum() * np.array([0, foot.lift, foot.reach])
    goal = top + frame.apply(rest[-2] + step - rest[0])
    goal[1] -= (1 - foot.carried) * (top[1] - rest[0, 1])
    cannon, toes = frame * _backwards(foot.fold), frame * _backwards(foot.curl)
    scapula = [trunk * _backwards(-_SCAPULA_SWING * foot.reach)] if len(bones) == 5 else []
    socket = top + scapula[0].apply(bones[0]) if scapula else top
    upper, lower = _reaching(bones[-4], bones[-3], trunk.inv().apply(goal - cannon.apply(bones[-2]) - socket))
    return [*scapula, trunk * upper, trunk * lower, cannon, toes]


def _reaching(upper: Floats, lower: Floats, goal: Floats) -> tuple[Rotation, Rotation]:
    """The turns of two hinged bones that bring their end as near to `goal` as it will go."""
    a, b, hinge = np.linalg.norm(upper), np.linalg.norm(lower), np.cross(upper, lower)
    at_rest = np.arccos(upper @ lower / (a * b))
    wanted = np.arccos(np.clip((goal @ goal - a**2 - b**2) / (2 * a * b), -0.7, 0.98))
    bend = Rotation.from_rotvec((wanted - at_rest) * hinge / np.linalg.norm(hinge))
    swing = Rotation.align_vectors(goal, upper + bend.apply(lower))[0]
    return swing, swing * bend


def _backwards(degrees: float) -> Rotation:
    return Rotation.from_rotvec([degrees, 0, 0], degrees=True)
