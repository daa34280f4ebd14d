"""The CMU motion-capture clips, carried over to Anny's skeleton."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats, Indices
from recipes.rigs import relative_pose

# Anny's bone, and what drives it under MotionBuilder's names and under Daz's.
_TRUNK = {
    "root": ("Hips", "hip"),
    "spine04": ("LowerBack", "abdomen"),
    "spine02": ("Spine1", "chest"),
    "neck01": ("Neck1", "neck"),
    "head": ("Head", "head"),
}
_LIMBS = (
    {"upperarm01": ("Arm", "Shldr"), "lowerarm01": ("ForeArm", "ForeArm"), "wrist": ("Hand", "Hand")},
    {"upperleg01": ("UpLeg", "Thigh"), "lowerleg01": ("Leg", "Shin"), "foot": ("Foot", "Foot")},
)


def read_clip(path: Path, bones: list[str], joints: Floats, parents: Indices) -> Floats:
    """(frames, bones, 3) poses from a BVH file whose first frame is a T-pose."""
    turns, places = _read_bvh(path)
    naming = 0 if "Hips" in turns else 1
    driven = {bone: turns[names[naming]] for bone, names in _TRUNK.items()}
    for side, prefixes in (("L", ("Left", "l")), ("R", ("Right", "r"))):
        for limb in _LIMBS:
            ours = [f"{bone}.{side}" for bone in limb]
            theirs = [prefixes[naming] + names[naming] for names in limb.values()]
            into_t_pose = Rotation.identity()
            for k in range(3):
                if k < 2:
                    at_rest = into_t_pose.apply(joints[bones.index(ours[k + 1])] - joints[bones.index(ours[k])])
                    swing = Rotation.align_vectors(places[theirs[k + 1]] - places[theirs[k]], at_rest)[0]
                    into_t_pose = swing * into_t_pose
                driven[ours[k]] = turns[theirs[k]] @ into_t_pose.as_matrix()
    whole: list[Floats] = []
    for bone, parent in zip(bones, parents, strict=True):
        whole.append(driven[bone] if bone in driven else whole[parent])
    return relative_pose(np.stack(whole, axis=1), parents)[1:]


def _read_bvh(path: Path) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Each joint's whole turn away from the first frame, and its place in that frame."""
    header, motion = path.read_text().split("MOTION")
    values = np.loadtxt(motion.strip().splitlines()[2:])
    rotations, places = {"": np.eye(3)[None]}, {"": np.zeros(3)}
    chain, name, column = [""], "", 0
    for word, *rest in filter(None, map(str.split, header.splitlines())):
        if word in ("ROOT", "JOINT", "End"):
            name = rest[0]
        elif word == "{":
            chain.append(name)
        elif word == "}":
            chain.pop()
        elif word == "OFFSET":
            places[name] = places[chain[-2]] + rotations[chain[-2]][0] @ np.array(rest, float)
        elif word == "CHANNELS":
            column += int(rest[0])
            order = "".join(channel[0] for channel in rest[-3:])
            own = Rotation.from_euler(order, values[:, column - 3 : column], degrees=True).as_matrix()
            rotations[name] = rotations[chain[-2]] @ own
    return {name: turn @ turn[0].T for name, turn in rotations.items()}, places
