"""Seconds and peak memory to load and repair a torus in each format, and to refuse files past the limits.

    python tests/benchmarks/loading.py [--triangles 270000 2700000] [--formats .ply .obj] [--limits]

Each load runs in a new process, so its time includes importing the format's libraries. Needs Linux.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from homolog.engine.errors import InputError
from homolog.engine.formats import load, save
from homolog.engine.shapes.mesh import MAX_TRIANGLES, MAX_VERTICES
from homolog.engine.shapes.shape import Shape

MEMORY_CAP = 1 << 30
TIME_CAP = 10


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
    start = time.perf_counter()
    try:
        outcome = repr(load(path))
    except InputError as error:
        outcome = str(error).removeprefix(f"{path}: ")
    seconds = time.perf_counter() - start
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    print(f"load {seconds:6.2f} s {int(peak.split()[1]) / 1000:6.0f} MB  {outcome}")


def load_afresh(path, **options):
    sys.stdout.flush()
    subprocess.run([sys.executable, __file__, "--load", path], check=True, **options)
    path.unlink()


def measure(folder, triangles, suffixes):
    surface, seconds = timed(Shape.from_arrays, *torus(triangles))
    print(f"{len(surface.triangles):,} triangles: repair {seconds:.2f} s")
    for suffix in suffixes:
        path = folder / f"torus{suffix}"
        _, seconds = timed(save, Shape.from_arrays(surface.vertices) if suffix == ".xyz" else surface, path)
        print(f"  {suffix} {path.stat().st_size / 1e6:5.0f} MB  save {seconds:6.2f} s  ", end="")
        load_afresh(path)


def refuse(folder):
    faces = MAX_TRIANGLES + 1_000_000
    ply = f"ply\nformat binary_little_endian 1.0\nelement face {faces}\nproperty list uchar int v\nend_header\n"
    files = {
        "over.ply": (ply.encode(), b"\3" + bytes(12), faces),
        "over.stl": (bytes(80) + faces.to_bytes(4, "little"), bytes(50), faces),
        "over.off": (b"OFF\n1 %d 0\n0 0 0\n" % faces, b"3 0 0 0\n", faces),
        "over.obj": (b"v 0 0 0\n", b"f 1 1 1\n", faces),
        "over.xyz": (b"", b"0 0 0\n", MAX_VERTICES + 1_000_000),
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
    parser.add_argument(
        "--formats", nargs="*", default=[".ply", ".stl", ".vtk", ".vtp", ".glb", ".obj", ".off", ".xyz"]
    )
    parser.add_argument("--limits", action="store_true", help="also try files past the limits")
    parser.add_argument("--load", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.load:
        load_here(options.load)
        return
    with tempfile.TemporaryDirectory() as folder:
        for triangles in options.triangles:
            measure(Path(folder), triangles, options.formats)
        if options.limits:
            refuse(Path(folder))


if __name__ == "__main__":
    main()
