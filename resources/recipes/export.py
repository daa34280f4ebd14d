"""Step 1: turn Anny, the CMU clips and Mesh2Motion's creatures into the rigs that the other recipes read."""

from pathlib import Path

import typer

from recipes import bodies, creatures


def main(cmu_clips: Path, creature_files: Path, rigs: Path) -> None:
    rigs.mkdir(parents=True, exist_ok=True)
    creatures.export(rigs, creature_files)
    bodies.export(rigs, cmu_clips)


if __name__ == "__main__":
    typer.run(main)
