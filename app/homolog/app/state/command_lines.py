"""The `homolog` line that repeats a result."""

import os
import shlex
import subprocess
from dataclasses import asdict

from homolog.app.state.fits import Fit, Party
from homolog.app.state.items import Compared, Item
from homolog.engine.formats import mesh_name
from homolog.engine.settings import CompressionSettings, RegistrationSettings

Files = list[tuple[str | None, str]]
"""For each input, its path, and the name to stand for it while it has none."""


def register_line(fit: Fit) -> tuple[str, list[str]]:
    """The line, and the files that it names but that have yet to be exported."""
    files: Files = [_shape_file(fit.source), _shape_file(fit.target)]
    words = ["register", *(path or name for path, name in files), "-o", "registration"]
    for option, party in (("--landmarks", fit.source), ("--target-landmarks", fit.target)):
        if party.landmarks and fit.source.landmarks:
            files.append((party.landmarks_path, f"{party.name}.csv"))
            words += [option, files[-1][0] or files[-1][1]]
    masked = fit.source.ignored is not None or fit.target.ignored is not None
    return _line([*words, *_options(fit.settings), *["--mask", "ignore"] * masked], files)


def compare_line(compared: Compared) -> tuple[str, list[str]]:
    files: Files = [_shape_file(compared.source), _shape_file(compared.target)]
    words = ["compare", *(path or name for path, name in files), "-o", "comparison"]
    mirror = ["--mirror", "always"] * compared.report["mirrored"]
    return _line([*words, "--align", compared.report["alignment"], *mirror], files)


def compress_line(item: Item, settings: CompressionSettings) -> tuple[str, list[str]]:
    path, name = _shape_file(item.as_party())
    return _line(["compress", path or name, "-o", "compression.npz", *_options(settings)], [(path, name)])


def _shape_file(party: Party) -> tuple[str | None, str]:
    """An export holds the painted region as an array, which the shape's own file does not."""
    name = party.name if party.ignored is None else f"{party.name} painted"
    return party.path if party.ignored is None else None, mesh_name(name, party.drawable.shape)


def _options(settings: CompressionSettings | RegistrationSettings) -> list[str]:
    defaults, words = asdict(type(settings)()), []
    for name, value in asdict(settings).items():
        if value != defaults[name]:
            text = ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
            words += ["-m" if name == "m" else f"--{name.replace('_', '-')}", *[text] * (value is not True)]
    return words


def _line(words: list[str], files: Files) -> tuple[str, list[str]]:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["homolog", *words]), [name for path, name in files if path is None]
