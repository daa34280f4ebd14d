import csv

import numpy as np
import pytest
from scipy.spatial import KDTree, procrustes

from homolog.engine.formats import load, load_landmarks, load_specimens
from homolog.engine.populations.synthetic import Build, make_population


@pytest.fixture(scope="module")
def fish(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fish")
    make_population(folder, 4)
    return folder


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_the_table_and_the_landmarks_tell_the_truth_about_each_fish(fish):
    template, rows = load_landmarks(fish / "template.csv"), rows_of(fish / "specimens.csv")
    assert len({(row["habitat"], row["sex"]) for row in rows}) == 4
    assert sum(float(row["bend"]) for row in rows if row["habitat"] == "lake") == pytest.approx(0, abs=1e-5)
    for row, marks in zip(rows, load_specimens(fish / "true_landmarks.csv"), strict=True):
        build, shape = Build(*(float(row[name]) for name in Build._fields)), load(fish / "shapes" / f"{marks.name}.ply")
        assert (marks.name, marks.labels) == (row["name"], template.labels)
        assert procrustes(build.apply(template.points), marks.points)[2] < 1e-9
        assert KDTree(shape.vertices).query(marks.points)[0].max() < 0.03 * shape.size
        assert (build.hump > 3.5) == (row["habitat"] == "lake")


def test_the_hump_is_local_and_lies_where_no_landmark_does(fish):
    mapped, marks = load(fish / "true_difference.ply"), load_landmarks(fish / "template.csv").points
    difference = mapped.original.point_data["difference"]
    assert difference.max() > 6
    assert np.mean(difference > 2) < 0.05
    assert difference[KDTree(mapped.vertices).query(marks)[1]].max() < 0.6


def test_a_followed_fish_grows_ever_more_slowly(fish):
    names = [row["name"] for row in rows_of(fish / "growth.csv") if row["fish"] == "a"]
    gains = np.diff([load(fish / "growth" / f"{name}.ply").size for name in names])
    assert len(gains) == 4
    assert (gains > 0).all()
    assert (np.diff(gains) < 0).all()
