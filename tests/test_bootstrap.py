"""The bootstrap script's decisions, with stand-ins for every program that would install something."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the script is for Linux")

RESOURCES = Path(__file__).parents[1] / "resources"
STAND_INS = {
    "id": "echo 1000",
    "sudo": 'exec "$@"',
    "apt-get": "",
    "dpkg-query": "echo 'installed libgl1\ninstalled libglib2.0-0t64 libglib2.0-0 (= 2.80)\nconfig-files libegl1'",
    "nvidia-smi": "exit 9",
    "python3": """
        case "$*" in
            "-m venv "*) mkdir -p "$3/bin"; cp "$0" "$3/bin/python"; cp "$0" "$3/bin/homolog" ;;
            *Python.h*) echo python3.11-dev ;;
            *find_spec*|*--quiet*) exit 1 ;;
        esac""",
}


@pytest.fixture
def bootstrap(tmp_path):
    """Run a copy of the script; gives the finished process and the commands that it called."""
    project, programs, log = tmp_path / "my project", tmp_path / "bin", tmp_path / "log"
    (project / "resources").mkdir(parents=True)
    programs.mkdir()
    (project / "pyproject.toml").touch()
    for script in RESOURCES.glob("*.sh"):
        shutil.copy(script, project / "resources")

    def run(*arguments, **stand_ins):
        log.write_text("")
        for name, body in (STAND_INS | stand_ins).items():
            (programs / name).write_text(f'#!/bin/sh\necho "${{0##*/}} $*" >>"{log}"\n{body}\n')
            (programs / name).chmod(0o755)
        command = ["sh", project / "resources/bootstrap.sh", *arguments]
        process = subprocess.run(command, env={"PATH": f"{programs}:/usr/bin:/bin"}, capture_output=True, text=True)
        assert (process.returncode, process.stdout) == (0, ""), process.stderr
        return process, log.read_text().splitlines()

    return run


def test_it_says_which_libraries_it_installs_through_sudo_and_installs_only_those(bootstrap):
    process, commands = bootstrap("test", "-q")
    packages = next(command for command in commands if command.startswith("apt-get install")).split()
    assert {"libegl1", "xvfb"} <= set(packages)
    assert not {"libgl1", "libglib2.0-0"} & set(packages)
    assert "through sudo: libegl1 " in process.stderr
    assert commands[-2:] == ["python -m pip install --editable .[dev]", "python -m pytest -n 2 --dist loadfile -q"]


@pytest.mark.parametrize(
    ("card", "build"),
    [
        (None, "2.13.0+cpu"),
        ("6.1, 580.65.06", "2.13.0+cpu"),
        ("8.6, 520.61.05", "2.13.0+cpu"),
        ("8.6, 525.60.13", "2.13.0+cu126"),
        ("9.0, 575.57.08\n8.0, 575.57.08", "2.13.0+cu126"),
        ("7.0, 580.65.06", "2.13.0+cu126"),
        ("7.5, 580.65.06", "2.13.0+cu130"),
        ("12.0, 570.133.07", "2.11.0+cu128"),
    ],
)
def test_the_card_and_its_driver_choose_the_build_and_bring_compilers(bootstrap, card, build):
    answers = {"nvidia-smi": f"[ $1 = -L ] && echo 'GPU 0: any' || echo '{card}'"} if card else {}
    commands = bootstrap("demo", **answers)[1]
    assert any(command.endswith(f"/whl/{build.partition('+')[2]} torch=={build}") for command in commands)
    assert any(command.endswith(" gcc g++ python3.11-dev") for command in commands) == bool(card)


def test_it_sets_up_once_and_hands_over_its_arguments_even_if_sudo_is_denied(bootstrap):
    bootstrap("demo")
    process, commands = bootstrap("info", "a.ply", sudo="exit 1")
    assert commands[-1] == "homolog info a.ply"
    assert not any("pip" in command for command in commands)
    assert "run as root: apt-get install libegl1" in process.stderr
