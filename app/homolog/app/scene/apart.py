"""Renders in a process of its own, since a large picture would hold the window up for many seconds."""

import pickle
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from homolog.app.scene.scene import Shot
from homolog.engine.errors import HomologError
from homolog.engine.progress import Progress

POLL_SECONDS = 0.1


def take_apart(shots: Sequence[Shot], progress: Progress) -> list[Image.Image]:
    with tempfile.TemporaryDirectory(prefix="homolog-") as name:
        folder = Path(name)
        with (folder / "shots").open("wb") as file:
            pickle.dump(shots, file, pickle.HIGHEST_PROTOCOL)
        command = [sys.executable, "-P", "-m", __name__, name]
        with (folder / "log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as child:
            try:
                while child.poll() is None:
                    progress(0, "Rendering the picture")
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(POLL_SECONDS)
            finally:
                child.kill()
        if child.returncode:
            last = "".join((folder / "log").read_text(errors="replace").strip().splitlines()[-1:])
            raise HomologError(f"A picture of this size could not be rendered; try a smaller one. {last}".strip())
        images: list[Image.Image] = [Image.open(folder / f"{number}.tif") for number in range(len(shots))]
        for image in images:
            image.load()
        return images


def _serve(folder: Path) -> None:
    from homolog.app.scene.offscreen import offscreen_scene

    with offscreen_scene(probed=True) as scene:
        for number, image in enumerate(scene.take(pickle.loads((folder / "shots").read_bytes()))):
            # Compressed, so that it is decoded by a library call that lets the window's thread run.
            image.save(folder / f"{number}.tif", compression="packbits")


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
