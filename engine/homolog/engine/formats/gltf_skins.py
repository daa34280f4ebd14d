"""Placing glTF's skinned meshes by their joints, which trimesh does not do. The mesh's own node must be ignored."""

import base64
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from trimesh.transformations import quaternion_matrix

from homolog.engine.arrays import Floats

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"VEC3": 3, "VEC4": 4, "MAT4": 16}
FLOAT = 5126


def bake_skins(tree: dict[str, Any], fetch: Callable[[str], bytes]) -> None:
    """Turn each skinned mesh of `tree` into a plain one at the scene's root. `fetch` gives a buffer by its URI."""
    nodes, fetch = tree["nodes"], cache(fetch)
    parents = {child: number for number, node in enumerate(nodes) for child in node.get("children", ())}
    roots = tree["scenes"][tree.get("scene", 0)]["nodes"] if tree.get("scenes") else []

    def ancestry(number: int) -> list[int]:
        return [*ancestry(parents[number]), number] if number in parents else [number]

    def values(number: int) -> Floats:
        return _accessor(tree, tree["accessors"][number], fetch)

    for number, node in list(enumerate(nodes)):
        if "skin" not in node or "mesh" not in node or ancestry(number)[0] not in roots:
            continue
        skin = tree["skins"][node.pop("skin")]
        chains = ([np.eye(4), *(_local(nodes[each]) for each in ancestry(joint))] for joint in skin["joints"])
        joints = np.array([np.linalg.multi_dot(chain) for chain in chains])
        if "inverseBindMatrices" in skin:
            joints = joints @ values(skin["inverseBindMatrices"])[: len(joints)].reshape(-1, 4, 4).mT
        primitives = []
        for primitive in tree["meshes"][node.pop("mesh")]["primitives"]:
            attributes = primitive["attributes"]
            rest = np.pad(values(attributes["POSITION"]), ((0, 0), (0, 1)), constant_values=1)
            placed = np.zeros_like(rest)
            for layer in range(sum(name.startswith("JOINTS_") for name in attributes)):
                used, weights = values(attributes[f"JOINTS_{layer}"]), values(attributes[f"WEIGHTS_{layer}"])
                for joint, weight in zip(used.T.astype(np.int64), weights.T, strict=True):
                    placed += weight[:, None] * np.einsum("nij,nj->ni", joints[joint], rest)
            placed = np.where(placed[:, 3:] > 0, placed, rest)
            position = _add_accessor(tree, placed[:, :3] / placed[:, 3:])
            primitives.append(primitive | {"attributes": attributes | {"POSITION": position}})
        tree["meshes"].append({"primitives": primitives})
        nodes.append({"mesh": len(tree["meshes"]) - 1})
        roots.append(len(nodes) - 1)


def _local(node: dict[str, Any]) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], np.float64).reshape(4, 4).T
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    matrix: Floats = quaternion_matrix([w, x, y, z]) * [*node.get("scale", (1, 1, 1)), 1]
    matrix[:3, 3] = node.get("translation", 0)
    return matrix


def _accessor(tree: dict[str, Any], accessor: dict[str, Any], fetch: Callable[[str], bytes]) -> Floats:
    view = tree["bufferViews"][accessor["bufferView"]]
    uri = tree["buffers"][view["buffer"]]["uri"]
    kind, width = np.dtype(COMPONENTS[accessor["componentType"]]), WIDTHS[accessor["type"]]
    stored: Any = np.ndarray(
        (accessor["count"], width),
        kind,
        base64.b64decode(uri.partition("base64,")[2]) if uri.startswith("data:") else fetch(uri),
        view.get("byteOffset", 0) + accessor.get("byteOffset", 0),
        (view.get("byteStride", width * kind.itemsize), kind.itemsize),
    )
    return np.array(stored, np.float64) / (np.iinfo(kind).max if accessor.get("normalized") else 1)


def _add_accessor(tree: dict[str, Any], points: Floats) -> int:
    data = points.astype("<f4").tobytes()
    uri = "data:application/octet-stream;base64," + base64.b64encode(data).decode()
    tree["buffers"].append({"uri": uri, "byteLength": len(data)})
    tree["bufferViews"].append({"buffer": len(tree["buffers"]) - 1, "byteLength": len(data)})
    view = len(tree["bufferViews"]) - 1
    tree["accessors"].append({"bufferView": view, "componentType": FLOAT, "count": len(points), "type": "VEC3"})
    return len(tree["accessors"]) - 1
