"""Accuracy, time and memory of batches and atlases.

    python tests/benchmarks/populations.py [skulls] [teeth] [cropping] [starts] [modes] [scaling] [--keep FOLDER]

Each study is run by the command line in a new process, start-up included, with default settings unless said.
The skulls and the teeth are read from ../shared, and are skipped without it.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import combinations
from pathlib import Path

import numpy as np
import psutil
from scipy.linalg import subspace_angles
from scipy.spatial.distance import pdist, squareform

from homolog.engine.alignment import Similarity, fit_similarities
from homolog.engine.formats import load, load_landmarks, read_table, save
from homolog.engine.populations.study import Study
from homolog.engine.populations.synthetic import make_population
from homolog.engine.registration import Warp, align
from homolog.engine.shapes.axes import principal_axes
from homolog.engine.shapes.proximity import distances_to
from homolog.engine.shapes.shape import Shape

DATA = Path(__file__).parents[3] / "shared" / "data"
SKULLS = "129S1_SVIMJ", "129X1_SVJ", "B6129PF1", "B6C3F1", "WSB"
CROP = 0.05


def run(*arguments, output):
    """The study, after printing its time and the peak memory of its first process and of its largest worker."""
    command = [sys.executable, "-c", "from homolog.app.cli.main import main; main()", *arguments, "-o", output]
    began, peaks, used = time.perf_counter(), {}, {}
    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        while first.poll() is None:
            with suppress(psutil.Error):
                for process in (first, *first.children()):
                    peaks[process.pid] = max(peaks.get(process.pid, 0), process.memory_info().rss / 1e6)
                    used[process.pid] = sum(process.cpu_times()[:2])
            time.sleep(0.1)
    assert first.returncode == 0, command
    study = Study.load(output)
    print(
        f"{output.name}: {len(study.fitted)} fitted in {time.perf_counter() - began:.1f} s, "
        f"{sum(used.values()):.0f} s of CPU; {peaks.pop(first.pid):.0f} MB, "
        f"worker {max(peaks.values(), default=0):.0f} MB"
    )
    return study


def superimposed(points, onto):
    [matrix] = fit_similarities(points[None], onto[None], np.ones((1, len(points))), np.ones(1), True)
    return Similarity(matrix).apply(points)


def procrustes_variance(configurations):
    mean = configurations[0]
    for _ in range(5):
        aligned = np.array([superimposed(points, mean) for points in configurations])
        mean = aligned.mean(axis=0)
    return aligned.var(axis=0, ddof=1).sum(axis=1).mean()


def skulls(work):
    meshes, files = ([DATA / "skulls" / f"{name}{suffix}" for name in SKULLS] for suffix in (".ply", ".mrk.json"))
    published = [load_landmarks(file, on=load(mesh)).points for mesh, file in zip(meshes, files, strict=True)]
    run("batch", meshes[0], *meshes[1:4], "--landmarks", files[0], output=work / "skulls")
    study = run("batch", meshes[0], *meshes[1:], "--landmarks", files[0], output=work / "skulls")
    carried = [load_landmarks(work / "skulls" / name / "landmarks.csv").points for name in SKULLS[1:]]
    for specimen, mesh, points, truth in zip(study.specimens, meshes[1:], carried, published[1:], strict=True):
        back = work / f"back-from-{specimen.name}"
        run("batch", mesh, meshes[0], output=back)
        returned = Warp.load(back / SKULLS[0] / "warp.npz").apply(points)
        error, trip = (np.linalg.norm(a - b, axis=1) for a, b in ((points, truth), (returned, published[0])))
        print(
            f"  error {error.mean():.3f} mm in {specimen.seconds:.1f} s; back {trip.mean():.3f}, worst {trip.max():.3f}"
        )
    variances = procrustes_variance(carried), procrustes_variance(published[1:])
    print("Procrustes variance of a landmark, mm^2: carried {:.4f}, published {:.4f}".format(*variances))


def upwards(shape):
    """The axis of least variance, pointing away from the rim."""
    axes, rim = principal_axes(shape), shape.vertices[shape.edges.ends[shape.edges.triangle_counts == 1].ravel()]
    return axes.axes[2] * np.sign((axes.centroid - rim.mean(axis=0)) @ axes.axes[2])


def teeth(work):
    study = run("atlas", DATA / "teeth", output=work / "teeth")
    up = upwards(study.load_template())
    for specimen in study.specimens:
        turned = Warp.load(study.folder / specimen.name / "warp.npz").alignment.apply_to_vectors(up) / specimen.scale
        tilt = np.degrees(np.arccos(np.clip(turned @ upwards(load(specimen.file)), -1, 1)))
        print(f"  {specimen.name}: {specimen.relative_distance:.3%}, tilted {tilt:.0f} degrees", *specimen.flags)


def cropped(shape):
    """With the rim higher all round, by a share of the crown's height."""
    rim = Shape.from_arrays(shape.vertices, segments=shape.edges.ends[shape.edges.triangle_counts == 1])
    kept = distances_to(shape.vertices[shape.triangles].mean(axis=1), rim) > CROP * np.ptp(
        shape.vertices @ upwards(shape)
    )
    return Shape.from_arrays(shape.vertices, shape.triangles[kept])


def cropping(work):
    """Cropped copies join the atlas, so that no part of their movement falls outside its modes."""
    chosen = sorted((DATA / "teeth").iterdir())[::3]
    for path in chosen:
        save(cropped(load(path)), work / "crops" / f"{path.stem}-cropped.ply")
    atlas = run("atlas", DATA / "teeth", work / "crops", output=work / "cropping").load_atlas()
    for label, scores in (("all modes", atlas.scores), ("first three", atlas.scores[:, :3])):
        distances, spread = squareform(pdist(scores)), np.median(pdist(scores[:10]))
        moves = [distances[atlas.names.index(path.stem), 10 + row] / spread for row, path in enumerate(chosen)]
        print(f"  {label}: moves, over the median distance between teeth:", np.round(moves, 2))


def surface_gap(a, b):
    a = a.moved_to(align(a, b).apply(a.original.vertices))
    return np.concatenate([distances_to(a.vertices, b), distances_to(b.vertices, a)]).mean() / b.size


def starts(work):
    chosen = sorted((DATA / "teeth").iterdir())[::4]
    studies = [run("atlas", DATA / "teeth", "--template", path, output=work / f"from-{path.stem}") for path in chosen]
    one_side = [all("other side" not in study.specimens[row].flags for study in studies) for row in range(10)]
    for (first, a), (second, b) in combinations(zip(chosen, studies, strict=True), 2):
        before, after = surface_gap(load(first), load(second)), surface_gap(a.load_template(), b.load_template())
        print(f"  {first.stem} and {second.stem}: {before:.2%} apart, and their templates {after:.2%}")
        scores = a.load_atlas().scores, b.load_atlas().scores
        for label, rows in (("all", slice(None)), (f"the {sum(one_side)} not flagged as the other side", one_side)):
            print(
                f"    score distances of {label}: r = {np.corrcoef([pdist(each[rows]) for each in scores])[0, 1]:.3f}"
            )


def fish(work, count, *options):
    made = work / f"fish-{count}"
    make_population(made, count)
    scores = (
        run("atlas", made / "shapes", *options, output=work / f"atlas-{count}{''.join(options)}").load_atlas().scores
    )
    truth = np.array([row[2:6] for row in read_table(made / "specimens.csv").rows], float)
    print("  canonical correlations:", np.cos(subspace_angles(scores[:, :4], truth - truth.mean(axis=0))).round(4))


def modes(work):
    fish(work, 20)


def scaling(work):
    for count in (10, 100):
        fish(work, count, "--preset", "fast", "--rounds", "1")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (skulls, teeth, cropping, starts, modes, scaling)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--keep", type=Path, help="where to keep the results; those already there are reused")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.parts:
            if DATA.is_dir() or name in ("modes", "scaling"):
                parts[name](given.keep or Path(scratch))
            else:
                print(f"{name}: skipped, as {DATA} is missing")
