"""Human poses from joint angles, in degrees away from Anny's rest pose, which holds the arms half lowered."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats


class Side(NamedTuple):
    hip_forward: float = 0
    hip_out: float = 0
    knee: float = 0
    ankle: float = 0
    arm_up: float = 0
    arm_forward: float = 0
    arm_twist: float = 0
    elbow: float = 0
    grip: float = 0


class Posture(NamedTuple):
    left: Side
    right: Side
    bow: float = 0
    twist: float = 0
    lean: float = 0


def _even(bow: float = 0, **angles: float) -> Posture:
    return Posture(Side(**angles), Side(**angles), bow)


HELD_OUT = {
    "standing": _even(arm_up=-25, elbow=-25, hip_out=-3),
    "arms-out": _even(arm_up=48, elbow=-35),
    "arms-overhead": _even(arm_up=120, elbow=-25),
    "crouched": _even(30, hip_forward=115, hip_out=12, knee=135, ankle=25, arm_up=25, arm_forward=65, elbow=30),
    "seated": _even(hip_forward=88, knee=90, arm_up=-20, arm_forward=35, elbow=15),
    "bowing": _even(55, hip_forward=40, knee=10, arm_up=20, arm_forward=70, elbow=-20),
    "running": Posture(
        Side(65, 0, 75, 0, -20, -45, 0, 50, 55), Side(-25, 0, 55, -25, -10, 55, 0, 55, 55), bow=10, twist=15
    ),
    "kicking": Posture(Side(95, 15, 5, -25, 40, -20, 0, 0, 40), Side(0, 0, 12, 0, 25, 60, 0, 70, 40), bow=-15),
    "kneeling": _even(hip_forward=10, knee=105, ankle=-40, arm_up=85, arm_twist=-60, elbow=80),
    "walking": Posture(Side(26, -3, 8, 0, -25, -35, 0, -20, 15), Side(-16, -3, 18, 0, -22, 35, 0, 0, 15), twist=6),
}
"""Poses for testing and for the samples. Training draws its angles at random, and never reads these."""

_LOWEST = np.array(Side(-35, -12, 0, -45, -42, -55, -80, -42, -10))
_HIGHEST = np.array(Side(135, 55, 150, 35, 135, 110, 60, 100, 80))
FOLDED_SHARE = 0.18
"""Limbs that touch hide surface, which gives a pose away, and uniform angles seldom fold both legs that far."""


def random_posture(random: np.random.Generator) -> Posture:
    """Angles within a body's range, often alike on both sides, and often with whole limbs near rest."""
    angles = random.uniform(_LOWEST, _HIGHEST, (2, len(_LOWEST)))
    angles[:, 1] *= random.random(2)
    angles[:, :4] *= random.choice([0.15, 0.5, 1, 1, 1], (2, 1))
    angles[:, 4:] *= random.choice([0.1, 0.6, 1, 1, 1], (2, 1))
    angles[:, 6:] *= random.random((2, 3)) < 0.7
    if random.random() < FOLDED_SHARE:
        folds = [Side._fields.index(joint) for joint in ("hip_forward", "knee")]
        angles[:, folds] = _HIGHEST[folds] * random.uniform(0.45, 1, (2, 2))
    trunk = random.uniform([-25, -45, -30], [80, 45, 30]) * random.choice([0, 0.3, 1], 3)
    return Posture(Side(*angles[0]), Side(*angles[random.integers(2)]), *trunk)


def to_pose(posture: Posture, bones: list[str], joints: Floats) -> Floats:
    """The rotation vectors of `Rig.posed`."""
    pose = np.zeros((len(bones), 3))
    for bone in ("spine05", "spine04", "spine03", "spine02", "spine01"):
        pose[bones.index(bone)] = np.array([posture.bow, posture.twist, posture.lean]) / 5

    def direction(start: str, end: str) -> Floats:
        step: Floats = joints[bones.index(f"{end}.L")] - joints[bones.index(f"{start}.L")]
        return step / np.linalg.norm(step)

    upper, knuckles = direction("upperarm01", "lowerarm01"), direction("finger5-1", "finger2-1")
    hinge = np.cross(upper, direction("lowerarm01", "wrist"))
    for suffix, side, mirror in (("L", posture.left, (1, 1, 1)), ("R", posture.right, (1, -1, -1))):
        shrug = 0.2 * max(side.arm_up - 30, 0)
        swing = Rotation.from_euler("zy", [side.arm_up - shrug, -side.arm_forward], degrees=True)
        turns = {
            "upperleg01": Rotation.from_euler("zx", [side.hip_out, -side.hip_forward], degrees=True).as_rotvec(True),
            "lowerleg01": (side.knee, 0, 0),
            "foot": (-side.ankle, 0, 0),
            "clavicle": (0, 0, shrug),
            "upperarm01": swing.as_rotvec(True),
            "upperarm02": upper * side.arm_twist,
            "lowerarm01": hinge / np.linalg.norm(hinge) * side.elbow,
            **{f"finger{finger}-{part}": -knuckles * side.grip for finger in "2345" for part in "123"},
        }
        for bone, turn in turns.items():
            pose[bones.index(f"{bone}.{suffix}")] = np.multiply(turn, mirror)
    return np.radians(pose)
