"""Whether points reach their homologues, on public sets with a known truth. Every target is turned at random.

    python tests/benchmarks/correspondence.py OUTSIDE [PART ...] [--shared DIR] [--most N]

OUTSIDE holds the laid-out public sets. Times are CPU seconds of the call. The part `held_out` needs pyfmaps.
"""

import argparse
import csv
import importlib.util
import re
import sys
import tempfile
import time
from collections import defaultdict
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from homolog.engine import RegistrationSettings, Shape, load, load_landmarks, register
from homolog.engine.shapes.subject import Subject, crop

TEMPLATE = "C57BL6_J"
template_shape = cache(load)


@cache
def yardstick(name):
    spec = importlib.util.spec_from_file_location(name, options.shared / "yardstick" / f"{name}.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def fit(source, target, landmarks=None, **choices):
    start = time.process_time()
    result = register(source, target, RegistrationSettings(**choices), source_landmarks=landmarks)
    return result, time.process_time() - start


def turned(shape, seed, scale=1.0):
    turn = scale * Rotation.random(rng=seed).as_matrix()
    return shape.moved_to(shape.original.vertices @ turn.T), turn


def verdict(report):
    words = [report.alignment, *["mirrored"] * report.mirrored, *["partial"] * (min(report.overlap.values()) < 1)]
    return " ".join([*words, "good" if report.good_fit else "POOR", *(each["cause"] for each in report.findings)])


def draw(files, count, allowed):
    pairs = [pair for pair in permutations(files, 2) if allowed(*(file.stem for file in pair))]
    return [pairs[row] for row in np.random.default_rng(2027).choice(len(pairs), count, replace=False)]


def poses(title, pairs, **choices):
    rows = []
    for seed, (source, target) in enumerate(pairs[: options.most]):
        shape, turn = turned(load(target), seed, np.exp(np.random.default_rng(seed).uniform(-2, 2)))
        result, seconds = fit(source, shape, **choices)
        moved = result.moved.original.vertices @ np.linalg.inv(turn).T
        rows.append(
            (yardstick("correspondence").geodesic_error(source, target, moved), result.report.good_fit, seconds)
        )
        print(f"  {source.stem} > {target.stem}: {rows[-1][0]:.2f}, {verdict(result.report)}", flush=True)
    errors, good, seconds = np.array(rows).T
    print(
        f"{title}: mean {errors.mean():.2f} on {len(rows)} pairs, {seconds.mean():.1f} s each; "
        f"{(errors > 8).sum()} above 8, {good[errors > 8].sum():.0f} of them called good; "
        f"{(errors < 3).sum()} under 3, {(1 - good[errors < 3]).sum():.0f} of them called poor"
    )


def people(first, last, count):
    files = sorted((options.outside / "faust").glob("*.off"))[first:last]
    return draw(files, count, lambda a, b: a[:-1] != b[:-1])


def faust():
    poses("FAUST 000 to 079", people(0, 80, 40))


def tosca():
    files = sorted((options.outside / "tosca").glob("*.off"))
    poses("TOSCA", draw(files, 30, lambda a, b: re.sub(r"\d", "", a) == re.sub(r"\d", "", b)))


def smal():
    def species(name):
        kinds = {"cow": "cow|grazing", "hippo": "hippo", "cat": "lion|cougar", "dog": "dog|fox|wolf|timthumb"}
        return next((kind for kind, words in kinds.items() if re.search(words, name, re.IGNORECASE)), "horse")

    poses("SMAL", draw(sorted((options.outside / "smal").glob("*.off")), 30, lambda a, b: species(a) != species(b)))


def cats():
    *others, reference = sorted((options.shared / "data/poses/cat").glob("*.ply"))
    poses("cats", [(reference, other) for other in others])


def forced():
    poses("FAUST with a similarity forced", people(0, 80, 40)[:12], align="similarity")


def held_out():
    from pyFM.functional import FunctionalMapping
    from pyFM.mesh import TriMesh

    pairs = people(80, 100, 20)
    poses("FAUST 080 to 099", pairs)
    rows = []
    for source, target in pairs[: options.most]:
        start, shapes = time.process_time(), [load(path).original for path in (target, source)]
        model = FunctionalMapping(*(TriMesh(each.vertices, each.triangles, area_normalize=True) for each in shapes))
        model.preprocess(descr_type="WKS", n_descr=100, subsample_step=10, k_process=128)
        model.fit(K=(20, 20), w_descr=1, w_lap=1e-2, w_dcomm=1e-1, w_orient=1)
        refined = model.zoomout_refine(nit=16, step=5)
        moved, seconds = shapes[0].vertices[model.get_p2p(refined)], time.process_time() - start
        rows.append((yardstick("correspondence").geodesic_error(source, target, moved), seconds))
        print(f"  ZoomOut {source.stem} > {target.stem}: {rows[-1][0]:.2f}", flush=True)
    errors, seconds = np.array(rows).T
    print(f"ZoomOut: mean {errors.mean():.2f}, median {np.median(errors):.2f}, {seconds.mean():.1f} s each")


def landmarked(title, cases):
    """Each case is a name, a source and its landmarks, a target, and (landmarks, 4) of truth and what remains."""
    rows = []
    for name, source, landmarks, target, truth in list(cases)[: options.most]:
        result, seconds = fit(source, target, landmarks, estimate_missing=True)
        errors, statuses = (
            np.linalg.norm(result.landmarks.points - truth[:, :3], axis=1),
            np.array(result.landmarks.statuses),
        )
        remains, lost = truth[:, 3] == 1, truth[:, 3] == 0
        counts = (statuses[remains] == "found").sum(), remains.sum(), (statuses[lost] == "estimated").sum(), lost.sum()
        rows.append((name, errors, remains, counts, seconds))
        marks = "{} of {} found, {} of {} marked".format(*counts)
        print(f"  {name}: {errors[remains].mean():.3f}, {marks}, {seconds:.1f} s, {verdict(result.report)}", flush=True)
    found, remaining, marked, lost = np.sum([row[3] for row in rows], axis=0)
    print(
        f"{title}: mean {np.mean([row[1][row[2]].mean() for row in rows]):.3f} on {len(rows)}; {found} of {remaining} "
        f"found; {marked} of {lost} lost ones marked; {np.mean([row[4] for row in rows]):.1f} s each"
    )
    return rows


def case(name, template, specimen, seed):
    """From the mesh and the landmark file of each."""
    target, turn = turned(load(specimen[0]), seed)
    truth = load_landmarks(specimen[1]).points @ turn.T
    return (
        name,
        template_shape(template[0]),
        load_landmarks(template[1]),
        target,
        np.column_stack([truth, np.ones(len(truth))]),
    )


def broken(whole, suffix, kept):
    name, source, landmarks, target, truth = whole
    to_kept, to_lost = (KDTree(target.vertices[side]).query(truth[:, :3])[0] for side in (kept, ~kept))
    margin = 0.02 * target.size
    state = np.where(to_kept > to_lost + margin, 0, np.where(to_lost > to_kept + margin, 1, np.nan))
    return f"{name} {suffix}", source, landmarks, crop(target, kept), np.column_stack([truth[:, :3], state])


def compare(title, wholes, pieces):
    whole = {row[0]: row for row in wholes}
    both = [(row, whole[row[0].split()[0]]) for row in pieces if row[0].split()[0] in whole]
    errors = np.sum([(own[1][own[2]].mean(), other[1][own[2]].mean()) for own, other in both], axis=0)
    seconds = np.sum([(own[4], other[4]) for own, other in both], axis=0)
    print(f"{title}: error {errors[0] / errors[1]:.2f} and time {seconds[0] / seconds[1]:.2f} times the whole's")


def mouse(name):
    return options.outside / f"mice/{name}.ply", options.outside / f"mice/{name}.mrk.json"


def skulls():
    names = sorted({path.stem for path in (options.outside / "mice").glob("*.ply")} - {TEMPLATE})
    rows = landmarked("skulls", (case(name, mouse(TEMPLATE), mouse(name), seed) for seed, name in enumerate(names)))
    print(f"  RMSE {np.mean([np.sqrt((row[1] ** 2).mean()) for row in rows]):.3f}")


def fragments():
    names = ["B6AF1_J", "C3H_HEJ", "DBA_2J", "MOLF", "PWD"][: options.most]
    wholes = landmarked("whole", (case(name, mouse(TEMPLATE), mouse(name), seed) for seed, name in enumerate(names)))
    source, landmarks, kinds = load(mouse(TEMPLATE)[0]), load_landmarks(mouse(TEMPLATE)[1]), defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        for seed, name in enumerate(names):
            for kind, truth in yardstick("damage").damage(*mouse(name), Path(folder, name), seed).items():
                kinds[kind].append((f"{name} {kind}", source, landmarks, Path(folder, name, f"{kind}.ply"), truth))
        for kind, cases in kinds.items():
            compare(kind, wholes, landmarked(kind, cases))


def femurs():
    bones = options.outside / "bones"
    files = [
        (bones / path.stem.replace("_", "/", 1)).with_suffix(".ply") for path in sorted(bones.glob("landmarks/*Femur*"))
    ]
    template, *others = zip(files, sorted(bones.glob("landmarks/*Femur*")), strict=True)
    cases = [case(other[1].stem, template, other, seed) for seed, other in enumerate(others)]
    wholes = landmarked("femurs", cases)
    for third in ("upper", "lower"):
        pieces = []
        for whole in cases[:5]:
            points = whole[3].vertices - whole[3].vertices.mean(axis=0)
            axis = np.linalg.eigh(points.T @ points)[1][:, -1]
            # The first landmark is on the head.
            heights = points @ axis * np.sign((whole[4][0, :3] - whole[3].vertices.mean(axis=0)) @ axis)
            heights = (heights - heights.min()) / np.ptp(heights)
            pieces.append(broken(whole, third, heights > 2 / 3 if third == "upper" else heights < 1 / 3))
        compare(f"{third} third", wholes, landmarked(f"{third} third", pieces))


def molars():
    """In percent of the diagonal. A cusp is broken off the second of each genus, which the first is fitted to."""
    folder, genera = options.outside / "molars", defaultdict(list)
    with (folder / "taxa.csv").open() as table:
        for row in csv.DictReader(table):
            genera[row["genus"]].append((folder / f"{row['name']}.off", folder / f"landmarks/{row['name']}.csv"))

    def in_percent(whole):
        factor = 100 / np.linalg.norm(np.ptp(whole[3].bounds, axis=0))
        target = Shape.from_arrays(factor * whole[3].vertices, whole[3].triangles)
        return *whole[:3], target, whole[4] * [factor, factor, factor, 1]

    unlike = draw([files[0] for each in genera.values() for files in each], 24, lambda *_: True)
    files = [[(path, folder / f"landmarks/{path.stem}.csv") for path in pair] for pair in unlike]
    landmarked("any two molars", (in_percent(case(b[0].stem, a, b, seed)) for seed, (a, b) in enumerate(files)))
    alike = [each[:2] for genus, each in genera.items() if genus != "NA" and len(each) > 1][:8]
    cases = [in_percent(case(b[0].stem, a, b, seed)) for seed, (a, b) in enumerate(alike)]
    gaps = [np.linalg.norm(whole[3].vertices - whole[4][1 + row % 3, :3], axis=1) for row, whole in enumerate(cases)]
    pieces = [broken(whole, "cusp", gap > 0.2 * whole[3].area ** 0.5) for whole, gap in zip(cases, gaps, strict=True)]
    compare("a cusp broken off", landmarked("one genus", cases), landmarked("a cusp broken off", pieces))


def pelvises():
    bones = options.outside / "bones"

    def subject(marks, seed):
        names, turn = ("Hip_L", "Hip_R", "Sacrum"), Rotation.random(rng=seed).as_matrix() if seed else np.eye(3)
        parts = {name: load(bones / marks.stem.split("_")[0] / f"{name}.ply") for name in names}
        points = load_landmarks(marks).points @ turn.T
        parts = {name: shape.moved_to(shape.original.vertices @ turn.T) for name, shape in parts.items()}
        return Subject.of_shapes(parts), np.column_stack([points, np.ones(len(points))])

    first, *others = sorted(bones.glob("landmarks/*Pelvis*"))
    template = subject(first, 0)[0], load_landmarks(first)
    landmarked("pelvises", ((marks.stem, *template, *subject(marks, seed)) for seed, marks in enumerate(others, 1)))


PARTS = {
    part.__name__: part
    for part in (faust, tosca, smal, cats, forced, skulls, fragments, femurs, molars, pelvises, held_out)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("outside", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS)[:-1], help=", ".join(PARTS))
    parser.add_argument("--shared", type=Path, default=Path(__file__).parents[3] / "shared")
    parser.add_argument("--most", type=int, help="cases of each part")
    options = parser.parse_args()
    if not (options.shared / "yardstick").is_dir():
        sys.exit(f"skipped: the yardstick and its data are not in {options.shared}")
    for name in options.parts:
        PARTS[name]()
