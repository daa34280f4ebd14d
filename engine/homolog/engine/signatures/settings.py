"""Every choice about searching, encoders and training, with its default and its limits. Imports no torch."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from homolog.engine.settings import DEFAULT_SEED, Device, check_choice, check_range

Encoder: TypeAlias = Literal["local", "pointnet"]
Normalisation: TypeAlias = Literal["none", "batch", "instance"]
Loss: TypeAlias = Literal["softmax-infonce", "linear-infonce", "sigmoid-infonce", "contrastive", "triplet"]

MODELS: tuple[Encoder, ...] = get_args(Encoder)
"""The shipped weights, one set for each encoder."""
DEFAULT_MODEL: Encoder = "local"
FRAME_STEP = 10
COPIES = 7
HOLD_OUT = 0.2


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    k: int = 12
    model: str = DEFAULT_MODEL
    """One of `MODELS`, or the path of a trained model."""
    match_size: bool = False
    """Count a difference in true size against a match. The files must then share their units."""
    samples: bool = True
    """Look among the shipped samples too."""
    seed: int = DEFAULT_SEED
    device: Device = "auto"

    def __post_init__(self) -> None:
        check_range("k", self.k, 1)
        check_range("seed", self.seed, 0)
        check_choice("device", self.device, Device)


DEFAULT_SEARCH = SearchSettings()


@dataclass(frozen=True, kw_only=True)
class Architecture:
    encoder: Encoder = DEFAULT_MODEL
    normalisation: Normalisation = "none"
    width: float = 1.0
    """A factor on the size of every layer."""
    moments: bool = False
    """`pointnet` only: feed each point's six second moments beside its coordinates."""
    pca: bool = True
    """`pointnet` only: turn the points onto their principal axes."""
    scale_free: bool = True
    """`pointnet` only: divide by the shape's size. The paper keeps true size."""
    detail: int | None = None
    """`local` only: how many numbers `Detail` adds to the signature."""

    def __post_init__(self) -> None:
        check_choice("encoder", self.encoder, Encoder)
        check_choice("normalisation", self.normalisation, Normalisation)
        check_range("width", self.width, 1 / 64, 4)
        check_range("detail", self.detail, 1, 4_096)


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    loss: Loss | None = None
    """Softmax InfoNCE for `local`, and the paper's LinearInfoNCE for `pointnet`."""
    steps: int = 2_000
    minutes: float | None = None
    """Finish the schedule within this time, even if in fewer steps."""
    identities: int = 16
    """How many identities a batch holds."""
    poses: int = 4
    """How many examples of each identity a batch holds."""
    points: int = 256
    """How many of an example's points or anchors a step looks at."""
    learning_rate: float = 2e-3
    rotate: bool = True
    """Turn examples at random. This matters only to a `pointnet` without PCA."""
    bfloat16: bool = False
    """Train `local` in half precision on the CPU, as a GPU always does. Quicker only where the CPU has it built in."""
    seed: int = DEFAULT_SEED
    device: Device = "auto"

    def __post_init__(self) -> None:
        check_choice("loss", self.loss or "triplet", Loss)
        check_choice("device", self.device, Device)
        check_range("steps", self.steps, 1)
        check_range("minutes", self.minutes, 0.001)
        check_range("identities in a batch", self.identities, 2)
        check_range("poses in a batch", self.poses, 2)
        check_range("points", self.points, 16)
        check_range("the learning rate", self.learning_rate, 1e-9, 1)
        check_range("seed", self.seed, 0)
