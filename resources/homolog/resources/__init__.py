"""Sample shapes, trained weights and their credits."""

from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
WEIGHTS = Path(__file__).parent / "weights"
PERCH_LANDMARKS = Path(__file__).parent / "perch.csv"
"""On the sample `perch`."""

_DEMO = ("horse-trotting", "horse-rearing", "body-02-running", "skull-wolf", "shell-whelk")


def sample_paths() -> list[Path]:
    """The whole sample library. Every shape stands upright with +Y up."""
    return sorted(SAMPLES.glob("*.ply"))


def demo_paths() -> list[Path]:
    """The few samples that the demo opens. The first is registered to the second, which is in another pose."""
    return [SAMPLES / f"{name}.ply" for name in _DEMO]
