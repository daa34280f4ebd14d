"""Every choice that a user can make about compression and registration, with its default and its limits."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, TypeAlias, get_args

from homolog.engine.errors import InputError

Device: TypeAlias = Literal["auto", "cpu", "cuda"]
Metric: TypeAlias = Literal["normal-cycle", "current", "varifold"]
MetricChoice: TypeAlias = Literal["auto", Metric]
Sampler: TypeAlias = Literal["rls", "rls-recursive", "uniform", "greedy"]
Preset: TypeAlias = Literal["fast", "default", "fine", "paper"]
Align: TypeAlias = Literal["auto", "none", "rigid", "similarity", "pose"]
Mirror: TypeAlias = Literal["auto", "never", "always"]
Overlap: TypeAlias = Literal["auto", "whole", "partial"]
Length: TypeAlias = float | str
"""A number in the file's units, or a percentage of the bounding box's longest side, such as "4%"."""

DEFAULT_SEED = 0
DEFAULT_SIGMA: Length = "4%"
MAX_CONTROL_POINTS = 20_000


def resolve_length(length: Length, size: float) -> float:
    """Turn a length into file units, for a shape whose longest side is `size`.

    >>> resolve_length("4%", 50.0), resolve_length("0.3", 50.0)
    (2.0, 0.3)
    """
    text = str(length).strip()
    try:
        value = float(text[:-1]) / 100 * size if text.endswith("%") else float(text)
    except ValueError:
        raise InputError(f"{text!r} is not a length: give a number, or a percentage such as 4%") from None
    if not 0 < value < math.inf:
        raise InputError(f"a length must be above zero and finite, not {text}")
    return value


def check_choice(name: str, value: str, choices: object) -> None:
    """Refuse a value that the `Literal` type `choices` does not list."""
    if value not in get_args(choices):
        raise InputError(f"{name} must be one of {', '.join(get_args(choices))}, not {value!r}")


def check_range(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    """Refuse a value outside [low, high]. None stands for a default, and passes."""
    if value is not None and not (low <= value <= high and math.isfinite(value)):
        limits = f"at least {low:,g}" if high == math.inf else f"between {low:,g} and {high:,g}"
        raise InputError(f"{name} must be {limits}, not {value}")


@dataclass(frozen=True, kw_only=True)
class CompressionSettings:
    """How to compress a shape. Where `error` is given, it chooses m."""

    sigma: Length = DEFAULT_SIGMA
    m: int = 1_000
    error: float | None = None
    sampler: Sampler = "rls"
    metric: MetricChoice = "auto"
    """The normal cycle, or for a point cloud, which has none, the varifold."""
    seed: int = DEFAULT_SEED
    device: Device = "auto"

    def __post_init__(self) -> None:
        resolve_length(self.sigma, 1.0)
        check_range("m", self.m, 1)
        check_range("error", self.error, 1e-5, 1)
        check_range("seed", self.seed, 0)
        check_choice("sampler", self.sampler, Sampler)
        check_choice("metric", self.metric, MetricChoice)
        check_choice("device", self.device, Device)


@dataclass(frozen=True, kw_only=True)
class RegistrationSettings:
    """How to register one shape to another. None leaves a choice to the preset; percentages are of the target."""

    preset: Preset = "default"
    align: Align | None = None
    """Auto, which bends the source where its limbs have moved; but the paper's preset does not align."""
    mirror: Mirror = "auto"
    overlap: Overlap = "auto"
    """Whether parts of either shape may have no counterpart."""
    mask: str | None = None
    """A vertex array of either shape. Where it is not zero, the shape is ignored."""
    estimate_missing: bool = False
    """Give a landmark whose anatomy is gone the place that the warp suggests. This does not change the fit."""
    metric: MetricChoice = "auto"
    sigma: Length | None = None
    """The narrowest width at which the shapes are compared."""
    widths: tuple[Length, ...] | None = None
    """The Gaussians whose sum is the deformation's kernel."""
    data_weight: float = 1.0
    """A factor on the preset's weight of the fit against the deformation's energy."""
    boundary_weight: float | None = None
    """From 0, where an open surface's rim is only a crop, to 1, where it is anatomy."""
    m: int | None = None
    """Match compressions of this many control points, as the paper does. Zero matches the whole shapes."""
    iterations: int | None = None
    seed: int = DEFAULT_SEED
    device: Device = "auto"

    def __post_init__(self) -> None:
        check_choice("preset", self.preset, Preset)
        check_choice("align", self.align or "none", Align)
        check_choice("mirror", self.mirror, Mirror)
        check_choice("overlap", self.overlap, Overlap)
        check_choice("metric", self.metric, MetricChoice)
        check_choice("device", self.device, Device)
        for length in (self.sigma, *(self.widths or ())):
            if length is not None:
                resolve_length(length, 1.0)
        check_range("the data weight", self.data_weight, 1e-6, 1e6)
        check_range("the boundary weight", self.boundary_weight, 0, 1)
        check_range("m", self.m, 0, MAX_CONTROL_POINTS)
        check_range("iterations", self.iterations, 0)
        check_range("seed", self.seed, 0)

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "RegistrationSettings":
        """From `asdict` or JSON, of this release or an earlier one, and for this machine's device."""
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        if "overlap" not in stored:  # From before `auto`, when shapes were taken whole and only moved and scaled.
            known["overlap"] = "whole"
            known["align"] = stored.get("align") or ("none" if stored.get("preset") == "paper" else "similarity")
        known.update(widths=tuple(known.get("widths") or ()) or None, device="auto")
        return cls(**known)

    @property
    def chosen_align(self) -> Align:
        return self.align or ("none" if self.preset == "paper" else "auto")
