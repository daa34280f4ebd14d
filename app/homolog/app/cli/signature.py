"""`homolog signature`."""

from pathlib import Path
from typing import Annotated

import typer

from homolog.app.cli.common import DeviceOption, Force, Json, Seed, check_output, emit, progress_bar
from homolog.app.cli.segments import Labels, Threshold
from homolog.engine.settings import DEFAULT_SEED
from homolog.engine.signatures.settings import DEFAULT_MODEL, MODELS

ModelOption = Annotated[str, typer.Option("--model", help=f"{', '.join(MODELS)}, or the path of a trained model.")]

SIGNATURES_VERSION = 1


def signature(
    files: Annotated[list[Path], typer.Argument(help="Surfaces or point clouds.")],
    output: Annotated[Path, typer.Option("-o", "--output", help="The .npz file to write.")],
    model: ModelOption = DEFAULT_MODEL,
    labels: Labels = None,
    threshold: Threshold = None,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Write each shape's signature: a unit vector that ignores pose, rotation, scale and meshing."""
    check_output(output, [*files, Path(model)], force)
    from homolog.engine.formats import SegmentChoice
    from homolog.engine.signatures.encoders.models import open_model
    from homolog.engine.signatures.encoding import encode
    from homolog.engine.storage import save_archive

    encoder, rows = open_model(model, device), []
    with progress_bar() as progress:
        for number, file in enumerate(files):
            progress(number / len(files), f"Encoding {file.name}")
            rows.append(encode(file, encoder, seed, SegmentChoice.of(labels, threshold)))
    signatures, sizes = zip(*rows, strict=True)
    described = {"files": list(map(str, files)), "sizes": sizes, "model": model, "fingerprint": encoder.fingerprint}
    save_archive(output, "signatures", SIGNATURES_VERSION, {"signatures": signatures, **described})
    emit({"output": str(output), "dimensions": encoder.network.dimensions, **described}, as_json)
