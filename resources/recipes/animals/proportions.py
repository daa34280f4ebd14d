"""Other builds of one animal, on the same mesh."""

import numpy as np

from homolog.engine.arrays import Floats
from recipes.animals.skeleton import CHAINS, JOINTS
from recipes.rigs import Rig


def reproportioned(rig: Rig, variety: float, random: np.random.Generator) -> Rig:
    """Each bone is made longer and thicker with its part of the body, and a little by itself. Both sides agree."""
    length, girth = np.exp(variety * np.array([_draw(random), 0.8 * _draw(random) + 0.5 * random.normal()]))
    return rebuilt(rig, length, girth)


def rebuilt(rig: Rig, length: Floats, girth: Floats) -> Rig:
    """With each joint's bone that many times as long, and as thick."""
    stretches, joints = np.zeros((len(JOINTS), 3, 3)), rig.joints.copy()
    for chain in CHAINS.values():
        for joint in map(JOINTS.index, chain[:-1]):
            bone = rig.joints[joint + 1] - rig.joints[joint]
            along = np.outer(bone, bone) / (bone @ bone)
            stretches[joint] = length[joint] * along + girth[joint] * (np.eye(3) - along)
    for joint, parent in list(enumerate(rig.parents))[1:]:
        joints[joint] = joints[parent] + stretches[parent] @ (rig.joints[joint] - rig.joints[parent])
    vertices = rig.skinned(stretches, joints)
    ground = [0, vertices[:, 1].min(), 0]
    return rig._replace(vertices=vertices - ground, joints=joints - ground)


def _draw(random: np.random.Generator) -> np.ndarray:
    """A normal number for each joint."""
    trunk, neck, head, tail, legs = random.normal(size=5) * [0.8, 1.2, 1, 1.4, 1]
    parts = {"withers": neck, "neck": neck, "head": head, **dict.fromkeys(CHAINS["tail"], tail)}
    own = {joint.partition(".")[0]: 0.35 * random.normal() for joint in JOINTS}
    return np.array(
        [parts.get(joint, legs if "." in joint else trunk) + own[joint.partition(".")[0]] for joint in JOINTS]
    )
