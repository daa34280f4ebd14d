"""glTF and GLB through trimesh: every mesh of the scene, where its nodes put it."""

import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh
from trimesh.resolvers import FilePathResolver

from homolog.engine.errors import InputError
from homolog.engine.formats.cells import NO_CELLS, build_mesh, joined, single_precision
from homolog.engine.formats.gltf_skins import bake_skins
from homolog.engine.progress import Progress
from homolog.engine.shapes.mesh import COLOURS, UNIT, Cells, Mesh, check_indices, check_size, colours_of

COMPRESSIONS = {"KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression"}
EMBEDDED = "homolog-embedded-buffer"
UNREAD_MODES = {2: "line loops", 3: "line strips", 6: "triangle fans"}
FULL_SCALES = {5120: 127, 5121: 255, 5122: 32_767, 5123: 65_535}
"""By component type, the whole number that stands for 1 in a quantised mesh."""


class _Neighbours(FilePathResolver):
    """The files beside a .gltf, whose names it spells as in a URL. Nothing is ever fetched."""

    embedded = b""
    """A GLB's own buffer, which goes by the name `EMBEDDED`."""

    def get(self, name: str) -> Any:
        try:
            return self.embedded if name == EMBEDDED else super().get(unquote(name))
        except FileNotFoundError:
            raise InputError(f"needs the file {unquote(name)[:100]!r} beside it") from None


def read(path: Path, progress: Progress) -> Mesh:
    tree, file_type = _read_tree(path)
    _refuse_what_trimesh_skips(tree)
    neighbours = _Neighbours(str(path))
    source: Any = str(path)
    if any("skin" in node for node in tree.get("nodes", ())):
        if file_type == "glb":
            content = path.read_bytes()
            start = 28 + int.from_bytes(content[12:16], "little")  # After the JSON, and the headers of both.
            neighbours.embedded = content[start : start + tree["buffers"][0]["byteLength"]]
            tree["buffers"][0].setdefault("uri", EMBEDDED)
        bake_skins(tree, neighbours.get)
        source, file_type = io.BytesIO(json.dumps(tree).encode()), "gltf"
    scene = trimesh.load_scene(source, file_type, neighbours, process=False, skip_materials=True)
    mesh = mesh_of_scene(scene, progress, _full_scale(tree))
    if "SPACE" in scene.metadata:  # Homolog wrote it, in whatever unit the shape had.
        return replace(mesh, convention="RAS" if scene.metadata["SPACE"] == "RAS" else "LPS")
    return replace(mesh, field_data={UNIT: np.array(["m"])})


def mesh_of_scene(scene: Any, progress: Progress, full_scale: int = 1) -> Mesh:
    """All the parts of a trimesh scene as one mesh. Their vertices are first divided by `full_scale`."""
    parts = [(scene.graph[node][0], scene.geometry[scene.graph[node][1]]) for node in scene.graph.nodes_geometry]
    parts = parts or [(np.eye(4), part) for part in scene.geometry.values()]
    check_size(vertices=sum(len(part.vertices) for _, part in parts))
    vertices, colours, faces, lines = [np.empty((0, 3))], [], [NO_CELLS], [NO_CELLS]
    offset = 0
    for number, (transform, part) in enumerate(parts):
        progress(number / len(parts), "Reading")
        vertices.append(trimesh.transform_points(part.vertices / full_scale, transform))
        triangles = np.asarray(getattr(part, "faces", np.empty((0, 3))), np.int64)
        check_indices(triangles, len(part.vertices), "face")
        mirrored = np.linalg.det(transform) < 0  # glTF then reverses the winding.
        faces.append(Cells.of_rows(offset + (triangles[:, ::-1] if mirrored else triangles)))
        lines += [Cells.of_rows(offset + line.points[None].astype(np.int64)) for line in getattr(part, "entities", ())]
        coloured = getattr(getattr(part, "visual", None), "kind", None) == "vertex" and len(part.visual.vertex_colors)
        colours.append(np.asarray(part.visual.vertex_colors) if coloured else None)
        offset += len(part.vertices)
    point_data = {}
    if any(each is not None for each in colours):
        whites = (np.full((len(part.vertices), 4), 255, np.uint8) for _, part in parts)
        filled = [white if each is None else each for each, white in zip(colours, whites, strict=True)]
        point_data[COLOURS[4]] = np.concatenate(filled)
    return build_mesh(np.concatenate(vertices), joined(*faces), joined(*lines), point_data=point_data)


def _read_tree(path: Path) -> tuple[dict[str, Any], str]:
    with path.open("rb") as file:
        head = file.read(20)
        if not head.startswith(b"glTF"):
            return json.loads(head + file.read()), "gltf"
        if len(head) < 20 or int.from_bytes(head[8:12], "little") > path.stat().st_size:
            raise InputError("is truncated: it is shorter than its header declares")
        return json.loads(file.read(int.from_bytes(head[12:16], "little"))), "glb"


def _refuse_what_trimesh_skips(tree: dict[str, Any]) -> None:
    if compressions := COMPRESSIONS.intersection(tree.get("extensionsRequired", ())):
        raise InputError(f"is compressed with {min(compressions)}; export it again without compression")
    for accessor in tree.get("accessors", ()):
        check_size(vertices=accessor["count"] // 3)
    for mesh in tree.get("meshes", ()):
        for primitive in mesh["primitives"]:
            if primitive.get("mode") in UNREAD_MODES:
                raise InputError(f"holds {UNREAD_MODES[primitive['mode']]}; export it again as triangles or lines")
            if "sparse" in tree["accessors"][primitive["attributes"]["POSITION"]]:
                raise InputError("stores its vertices sparsely; export it again without sparse accessors")


def _full_scale(tree: dict[str, Any]) -> int:
    """trimesh passes over an accessor's `normalized` flag."""
    meshes = [tree["meshes"][node["mesh"]] for node in tree.get("nodes", ()) if "mesh" in node]
    primitives = (primitive for mesh in meshes or tree.get("meshes", ()) for primitive in mesh["primitives"])
    accessors = (tree["accessors"][primitive["attributes"]["POSITION"]] for primitive in primitives)
    scales = {FULL_SCALES[each["componentType"]] if each.get("normalized") else 1 for each in accessors}
    if len(scales) > 1:
        raise InputError("quantises its meshes in several ways; export it again without quantisation")
    return max(scales, default=1)


def write(mesh: Mesh, path: Path) -> None:
    colours = colours_of(mesh.point_data)
    surface = trimesh.Trimesh(single_precision(mesh.vertices), mesh.triangles, vertex_colors=colours, process=False)
    scene = trimesh.Scene(surface, metadata={"SPACE": mesh.convention})
    exchange: Any = trimesh.exchange.gltf
    if path.suffix.lower() == ".glb":
        path.write_bytes(exchange.export_glb(scene))
    else:
        path.write_bytes(exchange.export_gltf(scene, embed_buffers=True)["model.gltf"])
