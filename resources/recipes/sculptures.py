"""Others' scans and sculptures, which the weights are trained on. They are never shipped."""

from pathlib import Path

from homolog.engine.formats import load, save
from homolog.engine.shapes.decimation import decimate
from homolog.engine.shapes.shape import Shape

_FILES = (
    *(
        "blub",
        "cat_low",
        "demosthenes_low",
        "goathead",
        "koala",
        "penguin",
        "scorpion_low_reposed",
        "skull_low",
        "spot",
    ),
    *(f"threedscans_{name}" for name in ("athena", "gutenberg", "hermes", "plato")),
)
_TRIANGLES = 12_000


def load_sculptures(folder: Path) -> list[Shape]:
    """Read what `export` wrote."""
    return [load(folder / f"sculpture-{name}.ply") for name in _FILES]


def export(folder: Path, source: Path) -> None:
    for name in _FILES:
        save(decimate(load(source / f"{name}.ply"), _TRIANGLES), folder / f"sculpture-{name}.ply")
