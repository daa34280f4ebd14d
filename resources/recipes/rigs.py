"""Skinned meshes. All stand with +Y up and face +Z."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats, Indices
from homolog.engine.shapes.shape import Shape


class Rig(NamedTuple):
    vertices: Floats
    triangles: Indices
    joints: Floats
    parents: Indices
    """A parent comes before its children, and a root's is -1."""
    weights: csr_array
    """(vertices, joints)."""

    def posed(self, pose: Floats, name: str = "shape") -> Shape:
        """Linear blend skinning. A pose holds each joint's rotation vector against its parent, in the rest axes."""
        return surface(self.skinned(*self.moved_joints(pose)), self.triangles, name)

    def moved_joints(self, pose: Floats) -> tuple[Floats, Floats]:
        """Each joint's whole rotation, and its place."""
        rotations, places = Rotation.from_rotvec(pose).as_matrix(), self.joints.copy()
        for joint, parent in enumerate(self.parents):
            if parent >= 0:
                places[joint] = places[parent] + rotations[parent] @ (self.joints[joint] - self.joints[parent])
                rotations[joint] = rotations[parent] @ rotations[joint]
        return rotations, places

    def skinned(self, matrices: Floats, places: Floats) -> Floats:
        """The vertices, when each joint is at its place and applies its matrix about it."""
        shifts = places - np.einsum("jab,jb->ja", matrices, self.joints)
        blended = (self.weights @ matrices.reshape(-1, 9)).reshape(-1, 3, 3)
        vertices: Floats = np.einsum("vab,vb->va", blended, self.vertices) + self.weights @ shifts
        return vertices


def surface(vertices: Floats, triangles: Indices, name: str = "shape") -> Shape:
    points, cells = np.ascontiguousarray(vertices, np.float64), np.ascontiguousarray(triangles, np.int64)
    return Shape.from_clean(points, cells, np.empty((0, 2), np.int64), name=name)


def relative_pose(turns: Floats, parents: Indices) -> Floats:
    """Poses from each joint's whole turn away from rest, (..., joints, 3, 3). Roots are left unturned."""
    relative = turns[..., parents, :, :].swapaxes(-1, -2) @ turns
    relative[..., parents < 0, :, :] = np.eye(3)
    pose: Floats = Rotation.from_matrix(relative.reshape(-1, 3, 3)).as_rotvec().reshape(turns.shape[:-1])
    return pose
