import json
from dataclasses import fields
from pathlib import Path

import pytest

from homolog.engine import RegistrationSettings, save
from tests.shapes import pebble

STORED_STUDY = Path(__file__).parents[2] / "engine" / "populations" / "version-1"
QUICK = "--iterations", 0, "--align", "none", "--overlap", "whole"


@pytest.fixture
def register(homolog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(pebble(100), "a.ply")
    save(pebble(100, 0.02), "b.ply")
    return lambda *options: homolog("register", "a.ply", "b.ply", *options)


def test_every_setting_is_an_option(homolog):
    shown = homolog("register", "--help").out
    for field in fields(RegistrationSettings):
        assert ("-m " if field.name == "m" else f"--{field.name.replace('_', '-')} ") in shown


def test_earlier_settings_are_repeated_and_options_beside_them_win(register):
    chosen = "--preset", "fast", "--widths", "30%,0.4", "--sigma", "9%", "--estimate-missing", "--seed", 3
    first = register("-o", "first", *QUICK, *chosen, "--json").json["settings"]
    assert register("-o", "same", "--settings", "first/report.json", "--json").json["settings"] == first
    other = register("-o", "other", "--seed", 0, "--settings", "first", "--no-estimate-missing", "--json").json
    assert other["settings"] == first | {"seed": 0, "estimate_missing": False}


@pytest.mark.parametrize("name", ["", "homolog-study.json"])
def test_a_study_of_the_first_format_gives_its_settings(register, name):
    stored = json.loads((STORED_STUDY / "s1" / "report.json").read_text())["settings"]
    used = register("-o", "out", "--settings", STORED_STUDY / name, "--iterations", 0, "--json").json["settings"]
    assert (used["preset"], used["mirror"], used["overlap"]) == (stored["preset"], stored["mirror"], "whole")


def test_a_study_brings_its_other_choices(register):
    options = {"parts": None, "labels": [], "threshold": None, "rounds": 2, "carry": ["absent"]}
    Path("homolog-study.json").write_text(json.dumps({"settings": {"preset": "fast"}, "options": options}))
    assert "no vertex array 'absent'" in register("-o", "out", "--settings", ".").err


@pytest.mark.parametrize(
    "text", ["", "[]", "3", '{"settings": 3}', '{"settings": {"preset": "best"}}', '{"settings": {"seed": "x"}}']
)
def test_a_file_without_settings_is_refused_by_name(register, text):
    Path("earlier.json").write_text(text)
    result = register("-o", "out", "--settings", "earlier.json")
    assert (result.code, len(result.err.splitlines())) == (2, 1)
    assert "earlier.json" in result.err


def test_force_removes_only_the_landmarks_that_register_wrote(register):
    Path("marks.csv").write_text("label,x,y,z\ntip,{},{},{}\n".format(*pebble(100).vertices[0]))
    assert register("-o", "out", *QUICK, "--landmarks", "marks.csv").code == 0
    assert register("-o", "out", *QUICK, "--force").code == 0
    assert not Path("out/landmarks.csv").exists()
    Path("out/landmarks.csv").write_text("mine")
    assert register("-o", "out", *QUICK, "--force").code == 0
    assert Path("out/landmarks.csv").read_text() == "mine"


def test_force_never_writes_through_a_link(register):
    Path("out").mkdir()
    Path("out/moved.ply").symlink_to("../a.ply")
    assert "also an input" in register("-o", "out", *QUICK, "--force").err
    Path("out/moved.ply").unlink()
    Path("notes.txt").write_text("mine")
    Path("out/report.json").symlink_to("../notes.txt")
    assert register("-o", "out", *QUICK, "--force").code == 0
    assert Path("notes.txt").read_text() == "mine"
