"""`homolog train` and `homolog evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from homolog.app.cli.common import DeviceOption, Force, Json, Seed, check_output, emit, progress_bar
from homolog.app.cli.signature import ModelOption
from homolog.engine.errors import InputError
from homolog.engine.settings import DEFAULT_SEED
from homolog.engine.signatures.settings import (
    COPIES,
    DEFAULT_MODEL,
    FRAME_STEP,
    HOLD_OUT,
    Architecture,
    Encoder,
    Loss,
    Normalisation,
    TrainingSettings,
)

Data = Annotated[Path, typer.Argument(help="A folder with a subfolder for each identity, FAUST, or DFAUST.")]
FrameStep = Annotated[int, typer.Option(help="Of DFAUST, take one frame in this many.")]


def train(
    data: Data,
    output: Annotated[Path, typer.Option("-o", "--output", help="The model to write, as safetensors.")],
    encoder: Encoder = Architecture.encoder,
    loss: Annotated[
        Loss | None, typer.Option(help="By default softmax-infonce for local, and linear-infonce for pointnet.")
    ] = None,
    normalisation: Normalisation = Architecture.normalisation,
    width: Annotated[float, typer.Option(help="A factor on the size of every layer.")] = Architecture.width,
    moments: Annotated[bool, typer.Option(help="pointnet: feed second moments too.")] = Architecture.moments,
    pca: Annotated[bool, typer.Option(help="pointnet: turn shapes onto their principal axes.")] = Architecture.pca,
    scale_free: Annotated[bool, typer.Option(help="pointnet: ignore true size.")] = Architecture.scale_free,
    rotate: Annotated[
        bool, typer.Option(help="pointnet without PCA: turn shapes at random.")
    ] = TrainingSettings.rotate,
    steps: int = TrainingSettings.steps,
    minutes: Annotated[float | None, typer.Option(help="Finish within this time, even if in fewer steps.")] = None,
    identities: Annotated[int, typer.Option(help="Identities in a batch.")] = TrainingSettings.identities,
    poses: Annotated[int, typer.Option(help="Examples of each identity in a batch.")] = TrainingSettings.poses,
    points: Annotated[int, typer.Option(help="Points or anchors of each example.")] = TrainingSettings.points,
    learning_rate: float = TrainingSettings.learning_rate,
    bfloat16: Annotated[bool, typer.Option(help="local: half precision, for a CPU that has it.")] = False,
    copies: Annotated[int, typer.Option(help="Cropped, noisy or remeshed copies of each shape.")] = COPIES,
    hold_out: Annotated[float, typer.Option(help="The share of identities kept to set the threshold.")] = HOLD_OUT,
    frame_step: FrameStep = FRAME_STEP,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from OUTPUT.checkpoint.")] = False,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Train an encoder on your own shapes. A checkpoint is kept beside the output until it is done."""
    architecture = Architecture(
        encoder=encoder, normalisation=normalisation, width=width, moments=moments, pca=pca, scale_free=scale_free
    )
    settings = TrainingSettings(
        loss=loss,
        steps=steps,
        minutes=minutes,
        identities=identities,
        poses=poses,
        points=points,
        learning_rate=learning_rate,
        rotate=rotate,
        bfloat16=bfloat16,
        seed=seed,
        device=device,
    )
    from homolog.engine.signatures.training.datasets import open_dataset
    from homolog.engine.signatures.training.fitting import checkpoint_path, train_model

    items, checkpoint = open_dataset(data, frame_step), checkpoint_path(output)
    check_output(output, {item.path for item in items}, force)
    if output.is_dir():
        raise InputError(f"{output}: is a folder; name the model's file")
    if resume and not checkpoint.exists():
        raise InputError(f"{checkpoint}: there is no checkpoint to resume")
    if checkpoint.exists() and not resume:
        if not force:
            raise InputError(f"{checkpoint}: holds unfinished training; pass --resume, or --force to start again")
        checkpoint.unlink()
    with progress_bar() as progress:
        report = train_model(items, output, architecture, settings, copies=copies, hold_out=hold_out, progress=progress)
    emit({"model": str(output), **report}, as_json)


def evaluate(
    data: Data,
    model: ModelOption = DEFAULT_MODEL,
    frame_step: FrameStep = FRAME_STEP,
    seed: Seed = DEFAULT_SEED,
    device: DeviceOption = "auto",
    as_json: Json = False,
) -> None:
    """Score a model by retrieval, and by heads that read identity and pose from its signatures."""
    from homolog.engine.signatures.encoders.models import open_model
    from homolog.engine.signatures.training import evaluation
    from homolog.engine.signatures.training.datasets import open_dataset

    items = open_dataset(data, frame_step)
    with progress_bar() as progress:
        scores = evaluation.evaluate(items, open_model(model, device), seed=seed, progress=progress)
    emit({"model": model, **scores}, as_json)
