import json
from pathlib import Path

import pytest

from homolog.engine import load, save
from tests.engine.growth.series import gap, grown


@pytest.fixture
def series(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, years in (("b", 0), ("a", 2)):
        save(grown(years, 200), f"series/{name}.ply")
    Path("ages.csv").write_text("name;Age;sex;weight\nb;1,5;f;3\na;3,5;f;\n")


def test_regress_grow_and_transport(homolog, series):
    table = "--traits", "ages.csv", "--time", "age"
    result = homolog("regress", "series", *table, "-o", "g", "--preset", "fast", "--at", 2.5, "--at", 99, "--json")
    assert (result.json["first"], result.json["last"], result.json["good_fit"]) == (1.5, 3.5, True)
    assert "No shape was written for --at 99" in result.err
    files = json.loads(Path("g/report.json").read_text())["files"]
    assert files == ["at_2.5.ply", "first.ply", "growth.npz", "last.ply", "visits.csv"]
    assert gap(load("g/at_2.5.ply"), grown(1, 200)) < 0.01

    assert "extrapolated" in homolog("grow", "g", "--at", 4.5, "-o", "later.stl").err
    assert gap(load("later.stl"), grown(3, 200)) < 0.02

    save(grown(0, 200, bend=0.1), "other.ply")
    carried = homolog("transport", "g", "other.ply", "-o", "t", "--settings", "g", "--json").json
    assert (carried["settings"]["preset"], carried["norm_ratio"]) == ("fast", pytest.approx(1, abs=0.02))
    assert gap(load("t/last.ply"), grown(2, 200, bend=0.1)) < 0.04
    assert "also an input" in homolog("transport", "g", "other.ply", "-o", "g", "--force").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give --traits with --time"),
        ("--times 1,x", "numbers between commas"),
        ("--times 1,2,3", "one for each"),
        ("--traits ages.csv --time year", "ages.csv: has no column 'year', only Age, sex, weight"),
        ("--traits ages.csv --time sex", "must hold numbers"),
        ("--traits ages.csv --time weight", "gives no weight for a"),
        ("--times 1,2 -o series/out", "lies in the input"),
    ],
)
def test_refusals(homolog, series, options, cause):
    result = homolog("regress", "series", "-o", "g", *options.split())
    assert (result.code, len(result.err.splitlines())) == (2, 1)
    assert cause in result.err
