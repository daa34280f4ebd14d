"""The manual's commands and Python run as written, and its links lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path
from textwrap import dedent

import nibabel
import numpy as np
import pytest

from homolog.engine import save, save_landmarks
from tests.engine.populations.family import marks_of, relative

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ELSEWHERE = re.compile(r"bootstrap\.sh|pip install|python -m recipes|tests/benchmarks|dask")
"""Blocks that set up the machine, take hours or need a cluster. The first two and dask have tests of their own."""
BRIEFLY = {
    "example": ["--count", "4"],
    "train": ["--steps", "5", "--copies", "0"],
    "regress": ["--preset", "fast", "--iterations", "6"],
    "transport": ["--preset", "fast", "--iterations", "6"],
}


def examples(page):
    found = re.findall(r"^ *```(sh|python)\n(.*?)^ *```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, dedent(code)) for language, code in found if not ELSEWHERE.search(code)]


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """A folder with a small stand-in for each file that the manual supposes its reader to have."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOMOLOG_LIBRARY", str(tmp_path / "library.sqlite"))
    Path("resources").symlink_to(ROOT / "resources")
    shutil.copy(ROOT / "tests/app/window/stored/version-1.homolog", "study.homolog")
    nibabel.Nifti1Image(np.pad(np.indices((2, 4, 4), np.uint8)[0] + 1, 1), np.eye(4)).to_filename("knee.nii.gz")
    for number, name in enumerate(("a", "b", "c", "new", "skull", "skulls/one", "scans/one", "scans/two")):
        save(shape := relative(number, number / 100), f"{name}.ply")
        if "/" not in name:
            save_landmarks(marks_of(shape), name + (".mrk.json" if name == "skull" else ".fcsv"))
    for number in range(8):
        save(relative(number, number // 2 / 10), f"{'OTHER_' * (number // 4)}DATA/{number // 2}/{number % 2}.ply")


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_in_order(page, homolog, readers_files, capsys):
    for language, code in examples(page):
        if language == "python":
            exec(code, {})
            assert "nan" not in capsys.readouterr().out
            continue
        for program, command, *words in map(shlex.split, code.splitlines()):
            result = homolog(command, *words, *BRIEFLY.get(command, ()))
            assert (program, result.code) == ("homolog", 0), result.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
