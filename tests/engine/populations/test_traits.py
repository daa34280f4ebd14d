import datetime

import numpy as np
import pytest

from homolog.engine.errors import InputError
from homolog.engine.populations.traits import Trait, match_traits

NAMES = ["001", "002", "003"]


def matched(tmp_path, text, names=NAMES):
    (tmp_path / "table.csv").write_text(text, encoding="utf-8")
    return match_traits(tmp_path / "table.csv", names)


@pytest.mark.parametrize(
    "text",
    [
        '"","tooth","sex"\n"1","003","c"\n"2","001","a"\n"3","002","b"\n',
        '"","specimen","sex"\n"1",3,"c"\n"2",1,"a"\n"3",2,"b"\n',
        ",id,sex\n0,003,c\n1,001,a\n2,002,b\n",
        '"sex"\n"003" "c"\n"001" "a"\n"002" "b"\n',
        "sex\n003\tc\n001\ta\n002\tb\n",
    ],
)
def test_rows_are_joined_on_the_names_and_never_on_their_numbers(text, tmp_path):
    assert matched(tmp_path, text).traits == [Trait("sex", ("a", "b", "c"))]


def test_an_exact_match_beats_a_loose_one_and_unmatched_specimens_are_named(tmp_path):
    table = matched(tmp_path, "name,sex\na1,loose\nA_1,exact\n#1,hash\ntotal,last\n", ["A_1", "#1", "total", "b"])
    assert table.traits == [Trait("sex", ("exact", "hash", "last", ""))]
    assert table.note == "The table's column 'name' has no row for b."


def test_a_tie_between_columns_is_refused(tmp_path):
    with pytest.raises(InputError, match="both 'left' and 'right' could hold the specimens' names"):
        matched(tmp_path, "left,right,sex\n001,002,a\n002,003,b\n003,001,c\n")


def test_a_workbook_keeps_its_numbers_and_codes(tmp_path):
    import openpyxl

    book = openpyxl.Workbook()
    book.active.append(["Notes on the collection"])
    sheet = book.create_sheet()
    rows = [[3, 1.234, 12, datetime.datetime(2020, 1, 2)], [1, 70, 12, None], [2, None, 7, None]]
    for row in (["My skulls"], [], ["specimen", "age", "code", "scanned"], *rows):
        sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    age, code, scanned = match_traits(tmp_path / "a.xlsx", NAMES).traits
    assert np.array_equal(age.values(), [70, np.nan, 1.234], equal_nan=True)
    assert (code.cells, scanned.cells, scanned.values()) == (("12", "7", "12"), ("", "", "2020-01-02"), None)


def test_a_spreadsheets_error_is_missing_and_odd_spaces_make_no_new_group(tmp_path):
    mass, species = matched(tmp_path, "name,mass,species\n001,#DIV/0!,M\xa0m\n002,2,M m\n003,3.5,M  m\n").traits
    assert (mass.values()[1:].tolist(), set(species.cells)) == ([2, 3.5], {"M m"})


def test_a_measurement_with_a_word_in_it_is_refused_and_codes_are_text():
    with pytest.raises(InputError, match="column 'age': 'about 3' is not a number"):
        Trait("age", ("about 3", *map(str, range(10)))).values()
    assert Trait("litter", ("1", "2", "2b")).values() is None
