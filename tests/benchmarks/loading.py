"""Seconds and peak memory to load and repair each kind of file, and to refuse files past the limits.

    python tests/benchmarks/loading.py [--triangles 270000] [--formats .ply .obj] [--volumes 512] [--limits]
    python tests/benchmarks/loading.py --segmentations FOLDER ...

Each load runs in a new process, so its time includes importing the format's libraries. Needs Linux.
"""

import argparse
import gzip
import resource
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats import NO_CHOICE, find_shape_files, is_volume, load, read_segmentation, save, save_specimens
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.mesh import MAX_TRIANGLES, MAX_VERTICES
from homolog.engine.shapes.shape import Shape

MEMORY_CAP = 1 << 30
TIME_CAP = 10
FORMATS = [".ply", ".stl", ".vtk", ".vtp", ".glb", ".obj", ".off", ".xyz", ".ply.gz", ".3mf", ".pcd", ".laz"]


def torus(triangles):
    side = round((triangles / 2) ** 0.5)
    u, v = np.meshgrid(*[np.linspace(0, 2 * np.pi, side, endpoint=False)] * 2)
    vertices = np.stack([(3 + np.cos(v)) * np.cos(u), (3 + np.cos(v)) * np.sin(u), np.sin(v)], axis=-1)
    a = np.arange(side * side).reshape(side, side)
    b, d = np.roll(a, -1, axis=0), np.roll(a, -1, axis=1)
    c = np.roll(b, -1, axis=1)
    return vertices.reshape(-1, 3).astype(np.float32), np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


def load_here(path):
    start, start_of_work = time.perf_counter(), time.process_time()
    try:
        outcome = repr(load(path))
    except InputError as error:
        outcome = str(error).removeprefix(f"{path}: ")
    seconds, work = time.perf_counter() - start, time.process_time() - start_of_work
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(f"load {seconds:6.2f} s, {work:5.2f} s of CPU {int(peak.split()[1]) / 1000:6.0f} MB  {outcome}")


def load_afresh(path, **options):
    sys.stdout.flush()
    subprocess.run([sys.executable, __file__, "--load", path], check=True, **options)
    path.unlink()


def write(surface, path):
    """Homolog only reads some of the formats, so their own libraries write those."""
    if path.suffix == ".gz":
        save(surface, path.with_suffix(""))
        path.write_bytes(gzip.compress(path.with_suffix("").read_bytes(), 1))
    elif path.suffix == ".3mf":
        import trimesh

        trimesh.Trimesh(surface.vertices, surface.triangles, process=False).export(path)
    elif path.suffix == ".pcd":
        from pypcd4 import PointCloud

        PointCloud.from_xyz_points(surface.vertices).save(path)
    elif path.suffix == ".laz":
        import laspy

        scan = laspy.create()
        scan.header.scales = [1e-6] * 3
        scan.x, scan.y, scan.z = surface.vertices.T
        scan.write(path)
    else:
        save(Shape.from_arrays(surface.vertices) if path.suffix == ".xyz" else surface, path)


def measure(folder, triangles, suffixes):
    surface, seconds = timed(Shape.from_arrays, *torus(triangles))
    print(f"{len(surface.triangles):,} triangles: repair {seconds:.2f} s")
    for suffix in suffixes:
        path = folder / f"torus{suffix}"
        _, seconds = timed(write, surface, path)
        print(f"  {suffix} {path.stat().st_size / 1e6:5.0f} MB  save {seconds:6.2f} s  ", end="")
        load_afresh(path)


def measure_landmarks(folder):
    print("500 specimens of 300 landmarks:")
    points = np.random.default_rng(0).random((500, 300, 3))
    specimens = [Landmarks.from_rows(None, own, None, f"s{k}") for k, own in enumerate(points)]
    for name in ("long.csv", "wide.csv", "all.tps", "all.nts"):
        save_specimens(specimens, folder / name, wide=name == "wide.csv")
        print(f"  {name}  ", end="")
        load_afresh(folder / name)


def measure_volumes(folder, side):
    """A ball half as wide as the volume, written a slice at a time."""
    import nibabel

    header = nibabel.Nifti1Header()
    header.set_data_shape([side] * 3)
    header.set_data_dtype(np.uint8)
    header.set_data_offset(352)
    squares, sizes = (np.arange(side) - side / 2) ** 2, f"{side} {side} {side}"
    plane, packer = squares[:, None] + squares, zlib.compressobj(1, wbits=31)
    voxels = b"".join(packer.compress(plane < side**2 / 16 - height) for height in squares) + packer.flush()
    metaimage = f"DimSize = {sizes}\nElementType = MET_UCHAR\nCompressedData = True\nElementDataFile = LOCAL\n"
    heads = {
        "ball.nii.gz": gzip.compress(header.binaryblock + bytes(4)),
        "ball.nrrd": f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: {sizes}\nencoding: gzip\n\n".encode(),
        "ball.mha": metaimage.encode(),
    }
    print(f"{side}^3 voxels, {side**3 / 1e6:,.0f} MB:")
    for name, head in heads.items():
        (folder / name).write_bytes(head + voxels)
        print(f"  {name}  ", end="")
        load_afresh(folder / name)


def measure_segmentations(folder):
    """Every segment's surface against its voxels."""
    start, errors, unclosed = time.process_time(), [], 0
    files = list(filter(is_volume, find_shape_files([folder])))
    for path in files:
        segmentation = read_segmentation(path, NO_CHOICE)
        for segment in segmentation.segments:
            shape = segmentation.shape([segment])
            enclosed = np.linalg.det((shape.vertices - shape.vertices.mean(axis=0))[shape.triangles]).sum() / 6
            errors.append(abs(enclosed / segment.volume - 1))
            unclosed += bool((shape.edges.triangle_counts != 2).any())
    print(
        f"{folder}: {len(files)} files, {len(errors)} segments, {unclosed} not closed; "
        f"volumes off by {max(errors):.2%} at most; {time.process_time() - start:.1f} s of CPU"
    )


def refuse(folder):
    faces = MAX_TRIANGLES + 1_000_000
    ply = f"ply\nformat binary_little_endian 1.0\nelement face {faces}\nproperty list uchar int v\nend_header\n"
    files = {
        "over.ply": (ply.encode(), b"\3" + bytes(12), faces),
        "over.stl": (bytes(80) + faces.to_bytes(4, "little"), bytes(50), faces),
        "over.off": (b"OFF\n1 %d 0\n0 0 0\n" % faces, b"3 0 0 0\n", faces),
        "over.obj": (b"v 0 0 0\n", b"f 1 1 1\n", faces),
        "over.xyz": (b"", b"0 0 0\n", MAX_VERTICES + 1_000_000),
        "over.nrrd": (b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 5000 5000 5000\nencoding: raw\n\n", b"", 0),
    }
    print(f"Past the limits, with {MEMORY_CAP >> 20} MiB of address space and {TIME_CAP} s:")
    for name, (header, record, count) in files.items():
        with (folder / name).open("wb") as file:
            file.write(header)
            file.writelines([record * 1_000_000] * (count // 1_000_000))
        print(f"  {name}  ", end="")
        load_afresh(
            folder / name, timeout=TIME_CAP, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, [MEMORY_CAP] * 2)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--triangles", type=int, nargs="*", default=[270_000, 2_700_000])
    parser.add_argument("--formats", nargs="*", default=FORMATS)
    parser.add_argument("--volumes", type=int, nargs="*", default=[512, 1024], help="voxels along each side")
    parser.add_argument("--segmentations", type=Path, nargs="*", help="measure the volumes in these folders instead")
    parser.add_argument("--limits", action="store_true", help="also try files past the limits")
    parser.add_argument("--load", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.load:
        load_here(options.load)
        return
    if options.segmentations:
        for folder in options.segmentations:
            measure_segmentations(folder)
        return
    with tempfile.TemporaryDirectory() as folder:
        for triangles in options.triangles:
            measure(Path(folder), triangles, options.formats)
        measure_landmarks(Path(folder))
        for side in options.volumes:
            measure_volumes(Path(folder), side)
        if options.limits:
            refuse(Path(folder))


if __name__ == "__main__":
    main()
