"""Mesh2Motion's rigged creatures, with their animations."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial.transform import Rotation

from homolog.engine.arrays import Floats
from recipes.rigs import Rig, relative_pose

_FRAMES = 8
_WIDTHS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_TYPES = {5121: "u1", 5123: "<u2", 5126: "<f4"}


class Creature(NamedTuple):
    rig: Rig
    clips: dict[str, Floats]


def load_creatures(folder: Path) -> dict[str, Creature]:
    """Read what `export` wrote."""
    creatures = {}
    for path in sorted(folder.glob("creature-*.npz")):
        with np.load(path) as stored:
            vertices, joints, poses = (stored[name].astype(float) for name in ("vertices", "joints", "poses"))
            weights = stored["weights"].astype(float)
            skin = csr_array(weights / weights.sum(axis=1, keepdims=True))
            rig = Rig(vertices, stored["triangles"].astype(np.int64), joints, stored["parents"], skin)
            clips = dict(zip(stored["clips"].tolist(), poses, strict=True))
        creatures[path.stem.removeprefix("creature-")] = Creature(rig, clips)
    return creatures


def export(folder: Path, source: Path) -> None:
    """Write `creature-NAME.npz` for each GLB file: the welded, subdivided skin, and a few frames of each clip."""
    from trimesh.remesh import subdivide

    for path in sorted(source.glob("*.glb")):
        glb = _Glb(path)
        (skin,) = glb.document["skins"]
        (mesh,) = glb.document["meshes"][0]["primitives"]
        nodes, attributes = skin["joints"], mesh["attributes"]
        vertices, first, welded = np.unique(
            glb.read(attributes["POSITION"]).round(5), axis=0, return_index=True, return_inverse=True
        )
        weights = np.zeros((len(vertices), len(nodes)))
        bones, shares = (glb.read(attributes[name])[first] for name in ("JOINTS_0", "WEIGHTS_0"))
        np.add.at(weights, (np.arange(len(vertices))[:, None], bones), shares)
        table, triangles = np.hstack([vertices, weights]), welded[glb.read(mesh["indices"]).reshape(-1, 3)]
        while len(triangles) < 4_000:
            table, triangles = subdivide(table, triangles)[:2]
            table = _smoothed(table, triangles)
        bind = np.linalg.inv(glb.read(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(1, 2))
        parents = np.array([nodes.index(glb.parents[node]) if glb.parents.get(node) in nodes else -1 for node in nodes])
        turns = [glb.rotations(clip, nodes) @ np.linalg.inv(bind[:, :3, :3]) for clip in glb.document["animations"]]
        np.savez_compressed(
            folder / f"creature-{path.stem.partition('-')[0]}.npz",
            vertices=table[:, :3].astype(np.float32),
            weights=table[:, 3:].astype(np.float16),
            triangles=triangles.astype(np.int32),
            joints=bind[:, :3, 3],
            parents=parents,
            poses=relative_pose(np.array(turns), parents).astype(np.float16),
            clips=[clip["name"] for clip in glb.document["animations"]],
        )


def _smoothed(table: Floats, triangles: Any) -> Floats:
    tails, heads = np.repeat(triangles, 3, axis=1).ravel(), np.tile(triangles, 3).ravel()
    links = csr_array((np.ones(len(tails)), (tails, heads)), (len(table), len(table)))
    smooth: Floats = links @ table / links.sum(axis=1)[:, None]
    return smooth


class _Glb:
    """Just enough of glTF for these files' skins and animations, which mesh libraries drop."""

    def __init__(self, path: Path) -> None:
        data = path.read_bytes()
        end = 20 + int.from_bytes(data[12:16], "little")
        self.document, self._buffer = json.loads(data[20:end]), data[end + 8 :]
        self.parents = {child: k for k, node in enumerate(self.document["nodes"]) for child in node.get("children", ())}

    def read(self, index: int) -> Any:
        accessor = self.document["accessors"][index]
        start = self.document["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get(
            "byteOffset", 0
        )
        count = accessor["count"] * _WIDTHS[accessor["type"]]
        return np.frombuffer(self._buffer, _TYPES[accessor["componentType"]], count, start).reshape(
            accessor["count"], -1
        )

    def rotations(self, clip: Any, nodes: list[int]) -> Floats:
        """(frames, nodes, 3, 3), in the scene's axes."""
        own = np.array([[node.get("rotation", [0.0, 0, 0, 1])] * _FRAMES for node in self.document["nodes"]], float)
        for channel in clip["channels"]:
            if channel["target"]["path"] == "rotation":
                keys = self.read(clip["samplers"][channel["sampler"]]["output"])
                own[channel["target"]["node"]] = keys[np.arange(_FRAMES) * len(keys) // _FRAMES]

        def whole(node: int) -> Any:
            turn = Rotation.from_quat(own[node]).as_matrix()
            return whole(self.parents[node]) @ turn if node in self.parents else turn

        return np.stack([whole(node) for node in nodes], axis=1)
