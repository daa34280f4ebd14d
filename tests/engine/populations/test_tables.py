from dataclasses import replace

import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.populations.analysis.outliers import flagged
from homolog.engine.populations.specimen import Specimen
from homolog.engine.populations.traits import Trait, read_traits

NAMES = ["001", "Skull b", "c.1"]


def traits(tmp_path, text):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return read_traits(tmp_path / "table.csv", NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "name,sex\n001,f\nSkull b,m\nc.1,NA\n",
        "\ufeffMy skulls\r\n\r\nsex;ID\r\nm;skull B\r\nf;1\r\nf;another\r\n",
        "file\tsex\nC:\\scans\\001.ply\tf\nSkull b.STL\tm\nc.1.obj\t\n",
    ],
)
def test_a_table_is_matched_however_it_spells_the_names(tmp_path, text):
    assert traits(tmp_path, text) == [Trait("sex", ("f", "m", ""))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\nx,y\n", "no column holds"),
        ("name\n001\n", "no other column"),
        ("n,s\n001,f\n001,m\n", "2 different rows"),
    ],
)
def test_a_table_that_cannot_be_matched_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        traits(tmp_path, text)


def test_many_numbers_are_a_measurement_and_few_are_groups():
    assert Trait("litter", ("1", "2", "1")).numbers() is None
    ages = Trait("age", ("", *(f"{n},5" for n in range(10)))).numbers()
    assert np.isnan(ages[0])
    assert ages[1:].tolist() == [n + 0.5 for n in range(10)]


def test_outliers_are_flagged_and_small_differences_are_not():
    usual = {"good_fit": True, "deformation": 0.05, "size": 10.0}
    rows = [Specimen(name=str(n), relative_distance=0.001 + 1e-6 * n, **usual) for n in range(9)]
    odd = [{"relative_distance": 0.005}, {"size": 0.01}, {"deformation": 0.3}, {"good_fit": False}, {"size": 11.0}]
    rows[:5] = [replace(row, **change) for row, change in zip(rows, odd, strict=False)]
    flags = [row.flags for row in flagged([*rows, Specimen(name="bad", error="unreadable")])]
    assert flags == [("loose fit",), ("unusual size",), ("unusual shape",), ("poor fit",), *[()] * 6]
