"""Step 1: turn Anny, the CMU clips, Mesh2Motion's creatures and the sculptures into what the other recipes read."""

from pathlib import Path

import typer

from recipes import bodies, creatures, sculptures


def main(cmu_clips: Path, creature_files: Path, sculpture_files: Path, rigs: Path) -> None:
    rigs.mkdir(parents=True, exist_ok=True)
    creatures.export(rigs, creature_files)
    sculptures.export(rigs, sculpture_files)
    bodies.export(rigs, cmu_clips)


if __name__ == "__main__":
    typer.run(main)
