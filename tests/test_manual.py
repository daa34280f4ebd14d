"""The manual's commands and Python run as written, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOMOLOG_LIBRARY", str(tmp_path / "library.sqlite"))
    (tmp_path / "resources").symlink_to(ROOT / "resources")


@pytest.mark.parametrize("block", blocks("commands.md", "sh"), ids=lambda block: block.split()[1])
def test_commands(block, homolog, scratch):
    for line in block.splitlines():
        result = homolog(*shlex.split(line)[1:])
        assert result.code == 0, result.err


@pytest.mark.parametrize("block", blocks("api.md", "python"), ids=lambda block: block.split()[3])
def test_python(block, scratch, capsys):
    exec(block, {})
    printed = capsys.readouterr().out
    assert printed
    assert "nan" not in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
