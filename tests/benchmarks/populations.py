"""Accuracy and time of batches, atlases and statistics.

    python tests/benchmarks/populations.py SETS [PART ...] [--keep FOLDER] [--workers N]

SETS is the folder of public data, with mice, molars, hippocampus_labels, complexes and bones. Each study is run by the
command line in a new process, start-up included, with default settings unless said.
"""

import argparse
import csv
import json
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

from homolog.engine import Review, Study, load, load_landmarks
from homolog.engine.formats import write_csv
from homolog.engine.populations.analysis.procrustes import Sample, superimpose

TEMPLATE = "C57BL6_J"
DRAWS = 3


def homolog(*arguments):
    """What the command says, after printing its time."""
    command = [sys.executable, "-c", "from homolog.app.cli.main import main; main()", *map(str, arguments), "--json"]
    began = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - began[1]
    print(f"{arguments[0]}: {time.perf_counter() - began[0]:.1f} s, {used:.0f} s of CPU", flush=True)
    return json.loads(done.stdout)


def study(name, *arguments):
    said = homolog(*arguments, "-o", WORK / name, *WORKERS)
    print(f"  {name}:", {key: said.get(key) for key in ("fitted", "reused", "failed", "mirrored", "landmarks")})
    print(
        "  flagged:",
        {row["name"]: row["error"] or row["flags"] for row in said["specimens"] if row["error"] or row["flags"]},
    )
    return Study.load(WORK / name)


def score_landmarks(done, truth, leaving_out, unit=lambda _: 1):
    review, rows = Review.of(done), []
    scored = [each for each in done.fitted if each.name not in leaving_out]
    for specimen in scored:
        marks, scale = review.landmarks(specimen.name), unit(specimen)
        errors = np.linalg.norm(marks.rows()[1] - truth(specimen.name), axis=1)
        rows.append(np.array([errors, marks.uncertainties]) * scale)
    errors, uncertainties = (each := np.hstack(rows))[:, np.isfinite(each[0])]
    print(
        f"  {len(rows)} specimens: mean {errors.mean():.3f}, RMSE {np.sqrt((errors**2).mean()):.3f}; "
        f"uncertainty {uncertainties.mean():.3f}, rho {spearmanr(errors, uncertainties)[0]:.2f}; "
        f"median specimen {np.median([np.nanmean(row[0]) for row in rows]):.3f}; "
        f"good fits alone {np.nanmean([row[0] for row, own in zip(rows, scored, strict=True) if own.good_fit]):.3f}"
    )


def calibrated(name, line, first, count, file_of, truth, unit=lambda _: 1):
    """The landmarks from one specimen, and then from `count` in all, of which the others are drawn at random."""
    done = study(name, *line)
    score_landmarks(done, truth, [first], unit)
    for seed in range(DRAWS):
        others = [each.name for each in done.fitted if each.name != first]
        chosen = np.random.default_rng(seed).permutation(others)[: count - 1].tolist()
        options = [word for each in chosen for word in ("--calibrate", file_of(each))]
        score_landmarks(study(name, *line, *options), truth, [first, *chosen], unit)
    return done


def agreement(a, b):
    return np.corrcoef(pdist(a), pdist(b))[0, 1]


def skull_file(name):
    return SETS / "mice" / f"{name}.mrk.json"


def skull_truth(name):
    return load_landmarks(skull_file(name), on=load(SETS / "mice" / f"{name}.ply")).points


def other_skulls():
    return sorted(path for path in (SETS / "mice").glob("*.ply") if path.stem != TEMPLATE)


def superimposed(sets):
    sets = np.array(sets)
    everything = np.ones(sets.shape[1]), np.ones(sets.shape[:2], bool), np.ones(len(sets), bool)
    return superimpose(Sample(sets, *everything), sets[0] / sets[0].std(axis=0).sum()).reshape(len(sets), -1)


def against_experts(done):
    atlas = done.load_atlas()
    experts = superimposed([skull_truth(name) for name in atlas.names])
    print(f"  scores against the experts' landmarks: r = {agreement(atlas.scores, experts):.3f}")


def skull_batch(name, skulls):
    line = "batch", SETS / "mice" / f"{TEMPLATE}.ply", *skulls, "--landmarks", skull_file(TEMPLATE)
    against_experts(calibrated(name, line, TEMPLATE, 7, skull_file, skull_truth))


def skulls16():
    skull_batch("skulls16", other_skulls()[::2])


def skulls31():
    skull_batch("skulls31", other_skulls())


def skull_atlas():
    skulls = SETS / "mice" / f"{TEMPLATE}.ply", *other_skulls()[1::3][:9]
    done = study("skull-atlas", "atlas", *skulls, "--landmarks", skull_file(TEMPLATE))
    score_landmarks(done, skull_truth, [TEMPLATE])
    against_experts(done)


def stability_in(preset):
    skulls = other_skulls()[1::2][:11]
    ten, more = (
        study(f"{preset}-{n}", "atlas", *skulls[:n], "--preset", preset).load_atlas().scores[:10] for n in (10, 11)
    )
    print(f"  distances among ten skulls, with and without an eleventh: r = {agreement(ten, more):.4f}")


def stability():
    for preset in ("fast", "default"):
        stability_in(preset)


def stability_fine():
    stability_in("fine")


def molars():
    teeth, folder = sorted((SETS / "molars").glob("*.off")), SETS / "molars" / "landmarks"

    def file_of(name):
        return folder / f"{name}.csv"

    def percent(specimen):
        return 100 / np.linalg.norm(np.ptp(load(specimen.file).bounds, axis=0))

    line = "atlas", *teeth, "--landmarks", file_of(teeth[0].stem)
    done = calibrated(
        "molars", line, teeth[0].stem, 20, file_of, lambda name: load_landmarks(file_of(name)).points, percent
    )
    atlas = done.load_atlas()
    with (SETS / "molars" / "taxa.csv").open() as file:
        taxa = {row["name"]: row["genus"] for row in csv.DictReader(file)}
    genera = np.array([taxa.get(name, "NA") for name in atlas.names])
    known = np.flatnonzero((genera != "NA") & ((genera[:, None] == genera).sum(axis=1) > 1))
    with (done.folder / "distances.csv").open() as file:
        kernel = np.array([row[1:] for row in [*csv.reader(file)][1:]], float)
    for title, distances in (("scores", squareform(pdist(atlas.scores))), ("distances.csv", kernel)):
        nearest = known[(distances + np.diag([np.inf] * len(genera)))[np.ix_(known, known)].argmin(axis=1)]
        right = (genera[nearest] == genera[known]).mean()
        print(f"  nearest neighbour's genus by {title}: {right:.1%} of {len(known)}")
    sides = np.array([each.mirrored for each in done.fitted], float)
    print("  correlation of side with the first components:", np.corrcoef(sides, atlas.scores[:, :6].T)[0, 1:].round(2))


def label_maps():
    study("label-maps", "atlas", SETS / "hippocampus_labels", "--label", "all")


def complexes():
    for person in "1234":
        (WORK / "people" / person).mkdir(parents=True, exist_ok=True)
        for part in ("amygdala", "hippo"):
            shutil.copy(SETS / "complexes" / f"{part}{person}.vtk", WORK / "people" / person / f"{part}.vtk")
    done = study("complexes", "atlas", WORK / "people", "--parts")
    print("  mean distances:", [round(each.mean_distance, 3) for each in done.fitted])


def permutations():
    """On a hundred of the example's fish, whose fits are brief and not timed."""
    homolog("example", WORK / "fish", "--count", 100, "--force")
    brief = "--preset", "fast", "--iterations", 12, "--align", "similarity", "--mirror", "never", "--overlap", "whole"
    done = study("fish-batch", "batch", WORK / "fish" / "template.ply", WORK / "fish" / "shapes", *brief)
    write_csv(WORK / "groups.csv", ["name", "group"], [[each.name, "ab"[k % 2]] for k, each in enumerate(done.fitted)])
    said = homolog(
        "stats", done.folder, "--traits", WORK / "groups.csv", "--model", "group", "-o", WORK / "stats", "--force"
    )
    print(f"  {said['permutations']} permutations of {said['specimens']} specimens")


if __name__ == "__main__":
    parts = skulls16, skulls31, skull_atlas, stability, stability_fine, molars, label_maps, complexes, permutations
    parts = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--keep", type=Path, help="where to keep the results; fits that are already there are reused")
    parser.add_argument("--workers", type=int)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        SETS, WORK, WORKERS = (
            given.sets,
            given.keep or Path(scratch),
            ["--workers", given.workers] * bool(given.workers),
        )
        for name in given.parts:
            parts[name]()
