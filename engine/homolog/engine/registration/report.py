"""The figures of a registration, as report.json holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True, kw_only=True)
class FitReport:
    """Distances are from the vertices of each shape to the other shape, both ways, in the target's units.

    They count only what has a counterpart. A field with a default is one that an older report may lack.
    """

    mean_distance: float
    hausdorff: float
    min_jacobian: float
    """The geodesic's least local change of volume, on and around the source. Below zero, the warp folds."""
    scale: float
    mirrored: bool
    transform: list[list[float]]
    alignment: str = "similarity"
    """What was used: none, rigid, similarity or pose."""
    overlap: dict[str, float] = field(default_factory=lambda: {"source": 1.0, "target": 1.0})
    """The share of each shape that has a counterpart."""
    parts: dict[str, dict[str, float]] = field(default_factory=dict)
    """Where there are several: each one's `mean_distance` and `hausdorff`."""
    seconds: float
    device: str
    iterations: int
    stopped: bool
    good_fit: bool
    """Whether the correspondence can be believed."""
    mirror_fits_better: bool
    warnings: list[str]
    """The findings' messages."""
    findings: list[dict[str, Any]] = field(default_factory=list)
    """Each with its `cause`, its `message`, the settings that may be a `remedy`, and any `landmarks` to blame."""
    notes: list[str] = field(default_factory=list)
    """What was decided for the user, such as a mirror, in sentences."""
    chosen: dict[str, Any] = field(default_factory=dict)
    """What the preset made of the settings that were left to it, with lengths in the target's units."""

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "FitReport":
        """From `asdict` or report.json, of this release or an earlier one."""
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        if "alignment" not in stored and (settings := stored.get("settings")):
            known["alignment"] = settings["align"] or ("none" if settings["preset"] == "paper" else "similarity")
        return cls(**known)
