"""How well a growth predicts, where it finds a change, and what transport keeps, with default settings.

    python tests/benchmarks/growth.py series FOLDER    meshes, and a visits.csv with name, person and age
    python tests/benchmarks/growth.py planted MESH OTHER_MESH

Gaps are mean distances between surfaces, both ways, after a rigid alignment. Times are of the processor.
"""

import sys
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from homolog.engine import RegistrationSettings, Workers, align, load, register, regress, transport
from homolog.engine.formats import read_table
from homolog.engine.growth import Clock
from homolog.engine.shapes.proximity import distances_to

HERE, RIGID = Workers(count=1), RegistrationSettings(align="rigid", mirror="never", overlap="whole")


def gap(a, b):
    a = a.transformed(align(a, b, RIGID).matrix)
    return np.concatenate([distances_to(a.vertices, b), distances_to(b.vertices, a)]).mean()


def series(folder):
    """Each person's middle visit is left out, and each growth is carried onto the next person."""
    rows, gaps, ratios, earlier = read_table(Path(folder, "visits.csv")).rows, [], [], None
    for person, visits in groupby(sorted(rows, key=lambda row: (row[1], float(row[2]))), lambda row: row[1]):
        names, _, ages = zip(*visits, strict=True)
        shapes, ages = [load(next(Path(folder).glob(f"{name}.*"))) for name in names], np.array(ages, float)
        middle = len(ages) // 2
        left_out, age, ages = shapes.pop(middle), ages[middle], np.delete(ages, middle)
        growth = regress(shapes, ages, workers=HERE).growth
        gaps.append([gap(growth.at(age), left_out), gap(shapes[np.abs(ages - age).argmin()], left_out)])
        if earlier:
            ratios.append(transport(earlier, shapes[0]).norm_ratio)
        earlier = growth
        print(person, "predicted {:.3f}, nearest visit {:.3f}".format(*gaps[-1]), np.round(ratios[-1:], 4), flush=True)
    better = sum(ours < nearest for ours, nearest in gaps)
    print(f"means {np.mean(gaps, axis=0).round(3)}, better for {better} of {len(gaps)}")
    print(f"norm after transport: {min(ratios):.4f} to {max(ratios):.4f}")


def planted(mesh, other_mesh):
    """The shape grows by half while one place swells by 4% of its length, at a pace that slows."""
    shape, other, clock = load(mesh), load(other_mesh), Clock(1, 9, slowing=1.5)
    spot = shape.vertices[np.argsort(shape.vertices[:, 1])[len(shape.vertices) // 4]]

    def grown(shape, spot, age):
        points, phase = shape.original.vertices, clock.phase(age)
        outward = spot - shape.vertices.mean(axis=0)
        swelling = np.exp(-((points - spot) ** 2).sum(axis=1) / (2 * (0.07 * shape.size) ** 2))
        points = points + 0.04 * shape.size * phase * swelling[:, None] * outward / np.linalg.norm(outward)
        turn = Rotation.random(rng=age).as_matrix()
        return replace(shape.moved_to((1 + 0.5 * phase) * points @ turn.T), name=f"age {age}")

    began, ages = time.process_time(), [1, 2, 6, 9]
    result = regress([grown(shape, spot, age) for age in ages], ages, workers=HERE)
    growth = result.growth
    print(f"regress {time.process_time() - began:.0f} s, slowing {growth.clock.slowing}", result.warnings)
    peak = shape.original.vertices[np.nanargmax(growth.at(9).original.point_data["shape_change"])]
    print(f"the peak lies {np.linalg.norm(peak - spot) / shape.size:.1%} of the length from where it was planted")
    truth = grown(shape, spot, 4)
    print(f"left out: predicted {gap(growth.at(4), truth):.4f}, nearest {gap(grown(shape, spot, 2), truth):.4f}")

    [its_spot] = register(shape, other).warp.apply(spot[None])
    began = time.process_time()
    carried = transport(growth, grown(other, its_spot, 1))
    print(f"transport {time.process_time() - began:.0f} s, norm {carried.norm_ratio:.4f}", carried.warnings)
    peak = other.original.vertices[np.nanargmax(carried.growth.at(9).original.point_data["shape_change"])]
    print(f"the peak lies {np.linalg.norm(peak - its_spot) / other.size:.1%} of the length from its homologue")
    print(f"at the last age: {gap(carried.growth.at(9), grown(other, its_spot, 9)):.4f}")


if __name__ == "__main__":
    {"series": series, "planted": planted}[sys.argv[1]](*sys.argv[2:])
