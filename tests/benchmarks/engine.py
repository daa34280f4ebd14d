"""Speed and quality of registration and compression, beside the yardstick's baseline and in its units.

    python tests/benchmarks/engine.py [PART ...] [--shared DIR] [--work DIR] [--device cuda]

On a CPU, registrations are whole `homolog register` processes, scored by the yardstick. On a GPU they are calls with
the shapes loaded and the kernels compiled, scored by their own report; the `baseline` part runs the paper's method.
WORK holds the Igea case. A machine without VTK needs it made elsewhere and copied. Needs Linux.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine import (
    CompressionSettings,
    RegistrationSettings,
    Shape,
    load,
    rank_control_points,
    register,
    save,
)
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.subdivision import subdivide
from homolog.resources import SAMPLES


def yardstick(script, *arguments):
    command = [sys.executable, "-B", options.shared / "yardstick" / script, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()[-1]


@cache
def unit():
    seconds = float(yardstick("unit.py"))
    print(f"one unit: {seconds:.2f} s")
    return seconds


def duration(seconds):
    return f"{seconds:.3f} s" + (f" = {seconds / unit():.3g} units" if options.device == "cpu" else "")


def igea_case():
    if not (options.work / "target.npz").exists():
        yardstick("make_case.py", options.shared / "data/large/igea.ply", options.work)
    suffix = "ply" if options.device == "cpu" else "npz"
    return options.work / f"source.{suffix}", options.work / f"target.{suffix}"


def time_registration(title, source, target, *, scored=True, **choices):
    if options.device == "cuda":
        settings = RegistrationSettings(device="cuda", **choices)
        first, *later = (register(load(source), load(target), settings).report for _ in range(4))
        report = sorted(later, key=lambda each: each.seconds)[1]
        print(
            f"{title}: {duration(report.seconds)} (first call {first.seconds:.1f} s) on {report.device}, "
            f"mean {report.mean_distance:.3g}, Hausdorff {report.hausdorff:.3g}, Jacobian {report.min_jacobian:.2g}"
        )
        return
    with tempfile.TemporaryDirectory() as folder:
        flags = [str(word) for name, value in choices.items() for word in (f"--{name}", value)]
        command = [Path(sys.executable).with_name("homolog"), "register", source, target, "-o", folder, *flags]
        start = time.perf_counter()
        process = subprocess.Popen([*command, "--device", "cpu"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        usage = os.wait4(process.pid, 0)[2]
        seconds = time.perf_counter() - start
        report = json.loads(Path(folder, "report.json").read_text())
        scores = json.loads(yardstick("score.py", Path(folder, "moved.ply"), target)) if scored else {}
    mean = scores.get("mean", report["mean_distance"])
    print(
        f"{title}: {duration(seconds)}, {usage.ru_maxrss / 1e6:.2f} GB, mean {mean:.3g} "
        f"({mean / np.linalg.norm(np.ptp(load(target).bounds, axis=0)):.3%} of the diagonal), "
        f"Hausdorff {scores.get('hausdorff', report['hausdorff']):.3g}, creased {scores.get('creased')}, "
        f"Jacobian {report['min_jacobian']:.2g}, good fit {report['good_fit']}"
    )


def saved(shape, name):
    save(shape, options.work / name)
    return options.work / name


def median_seconds(work, prepare=tuple):
    times = []
    for _ in range(6):
        prepared = prepare()
        start = time.perf_counter()
        work(prepared)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def hippo():
    paths = [options.shared / f"data/pairs/hippo5k_{side}.vtk" for side in ("source", "target")]
    time_registration("hippo5k", *paths)
    source, target = map(load, paths)
    turned = target.moved_to(Rotation.random(rng=1).apply(np.array(target.original.vertices)))
    time_registration("hippo5k, target rotated", paths[0], saved(turned, "turned.ply"))
    larger = [saved(each.moved_to(1000 * each.original.vertices), f"{each.name}.ply") for each in (source, target)]
    time_registration("hippo5k, scaled by 1,000", *larger)


def igea():
    for preset in ("fast", "default"):
        time_registration(f"Igea, {preset}", *igea_case(), align="none", preset=preset)


def fine():
    time_registration("Igea, fine", *igea_case(), align="none", preset="fine")


def large():
    paths = []
    for path in igea_case():
        shape = load(path)
        for _ in range(2):
            shape = subdivide(shape, 0, 4 * len(shape.triangles))
        paths.append(saved(shape, f"large-{path.stem}.ply"))
    time_registration(f"Igea, {len(shape.triangles):,} triangles", *paths, scored=False, align="none")


def compression():
    def unused(shape):
        return lambda: Shape.from_clean(shape.vertices, shape.triangles, shape.segments)

    whole, settings = load(igea_case()[1]), CompressionSettings(device=options.device)
    print(
        "compress Igea:",
        duration(median_seconds(lambda shape: rank_control_points(shape, settings).at(1_000), unused(whole))),
    )
    smaller, settings = decimate(whole, 50_000), CompressionSettings(m=2_000, device=options.device)
    print(
        "new sigma, 50k triangles:",
        duration(median_seconds(lambda _: rank_control_points(smaller, settings).at(2_000))),
    )
    ranking = rank_control_points(smaller, settings)
    print("new m:", duration(median_seconds(lambda _: ranking.at(2_000))))


def others():
    data = options.shared / "data"
    time_registration("whole hippocampi", data / "pairs/hippo_source.ply", data / "pairs/hippo_target.ply")
    time_registration("teeth", data / "teeth/005.off", data / "teeth/009.off", scored=False)
    time_registration("skulls", data / "skulls/129X1_SVJ.ply", data / "skulls/WSB.ply", scored=False)
    time_registration("heads", SAMPLES / "head-child.ply", SAMPLES / "head-man.ply", scored=False)
    time_registration("neurons", data / "curves/1734350788.swc", data / "curves/1734350908.swc", scored=False)
    cloud = saved(Shape.from_arrays(load(data / "pairs/hippo_target.ply").vertices), "cloud.ply")
    time_registration("surface to cloud", data / "pairs/hippo_source.ply", cloud, scored=False)


def posed():
    cats = options.shared / "data/poses/cat"
    time_registration("a cat in another pose", cats / "cat-reference.ply", cats / "cat-05.ply", scored=False)
    time_registration("a horse rearing", SAMPLES / "horse-trotting.ply", SAMPLES / "horse-rearing.ply", scored=False)


def commands():
    """Each command as a whole process, and then again in this one, which is about what the API call costs."""
    from homolog.app.cli.main import main

    data, out = options.shared / "data", options.work
    cloud = saved(Shape.from_arrays(load(data / "skulls/B6C3F1.ply").vertices), "skull-cloud.ply")
    for path in (data / "teeth/003.off", data / "skulls/B6C3F1.ply", data / "curves/1734350788.swc", cloud):
        shape = load(path)
        other = saved(shape.moved_to(shape.original.vertices * [1.05, 1, 0.97]), "other.npz")
        lines = [
            ["info", path],
            ["distance", path, other],
            ["compress", path, "-o", out / "c.npz", "--force"],
            ["register", path, other, "-o", out / "fit", "--force"],
            ["warp", out / "fit/warp.npz", other, "--inverse", "-o", out / "back.npz", "--force"],
            ["render", path, "-o", out / "picture.png", "--force"],
        ] + [["signature", path, "-o", out / "s.npz", "--force"]] * (shape.kind != "curve")
        print(shape)
        for line in lines:
            start = time.perf_counter()
            subprocess.run([Path(sys.executable).with_name("homolog"), *line], check=True, capture_output=True)
            middle = time.perf_counter()
            with suppress(SystemExit), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                main(list(map(str, line)))
            print(f"  {line[0]}: {middle - start:.1f} s, {time.perf_counter() - middle:.2f} s in process")


def baseline():
    print("paper_keops.py:", yardstick("paper_keops.py", *(path.with_suffix(".npz") for path in igea_case())))


PARTS = {part.__name__: part for part in (hippo, igea, fine, large, compression, others, posed, commands, baseline)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(PARTS)[:-1], help=", ".join(PARTS))
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[3] / "shared")
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "homolog-benchmark"))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    if not (options.shared / "yardstick").is_dir():
        sys.exit(f"skipped: the yardstick and its data are not in {options.shared}")
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.parts:
        PARTS[name]()
