"""Step 4: set each model's threshold on shapes that it never saw, ship it, and index the samples."""

from pathlib import Path

import numpy as np
import typer

from homolog.engine.signatures.encoders.models import open_model, save_model
from homolog.engine.signatures.encoding import encode
from homolog.engine.signatures.library.samples import write_sample_index
from homolog.engine.signatures.training.scores import calibrated_threshold
from homolog.resources import WEIGHTS
from recipes.families import VIEWS, Families

_UNUSED_SEED = 2**40
_IDENTITIES = 200


def main(rigs: Path, local: Path, pointnet: Path) -> None:
    families, random = Families(rigs), np.random.default_rng(_UNUSED_SEED)
    groups = (families.group(random, "calibration") for _ in range(_IDENTITIES // 2))
    shapes = [view for group in groups for views in group.identities[:2] for view in views]
    for name, path in (("local", local), ("pointnet", pointnet)):
        model = open_model(path, "cpu")
        signatures = np.array([encode(shape, model, 0).signature for shape in shapes])
        threshold = calibrated_threshold(signatures, np.arange(len(shapes)) // VIEWS)
        save_model(WEIGHTS / f"{name}.safetensors", model.network, threshold)
        print(f"{name}: threshold {threshold}")
    write_sample_index()


if __name__ == "__main__":
    typer.run(main)
