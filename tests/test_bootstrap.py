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
    assert commands[-2:] == ["python -m pip install --editable .[dev]", "python -m pytest -q"]


def test_it_takes_the_cpu_build_only_without_a_gpu(bootstrap):
    assert any(command.endswith("+cpu") and "--index-url" in command for command in bootstrap("demo")[1])
    assert not any("+cpu" in command for command in bootstrap("test", **{"nvidia-smi": "echo 'GPU 0: any'"})[1])


def test_it_sets_up_once_and_hands_over_its_arguments_even_if_sudo_is_denied(bootstrap):
    bootstrap("demo")
    process, commands = bootstrap("info", "a.ply", sudo="exit 1")
    assert commands[-1] == "homolog info a.ply"
    assert not any("pip" in command for command in commands)
    assert "run as root: apt-get install libegl1" in process.stderr
