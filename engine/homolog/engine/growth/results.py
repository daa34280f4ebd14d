"""What a regression and a transport give, and their files."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from homolog.engine import __version__
from homolog.engine.formats import mesh_name, save, write_csv
from homolog.engine.growth.course import Growth
from homolog.engine.registration import FitReport
from homolog.engine.registration.result import REPORT, written_before
from homolog.engine.settings import RegistrationSettings
from homolog.engine.shapes.shape import Shape
from homolog.engine.storage import PathLike, atomic_files

GROWTH, VISITS, REPORT_VERSION = "growth.npz", "visits.csv", 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Visit:
    """One shape of a series. Lengths are in the files' units."""

    name: str
    time: float
    size: float
    fitted_size: float
    """That of the growth at this time."""
    mean_distance: float
    """From the growth at this time."""
    mirrored: bool
    good_fit: bool
    shape: Shape
    """Turned and shifted to lie on the growth."""


_COLUMNS = [each.name for each in fields(Visit) if each.name != "shape"]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Outcome:
    growth: Growth
    settings: RegistrationSettings
    notes: list[str]
    """What was decided for the user, in sentences."""
    doubts: list[str]
    """What speaks against the registrations behind it."""

    @cached_property
    def min_jacobian(self) -> float:
        return self.growth.least_jacobian()

    @property
    def warnings(self) -> list[str]:
        folded = f"The growth folds space: its Jacobian determinant falls to {self.min_jacobian:.3g}."
        return self.doubts + [folded] * (self.min_jacobian <= 0)

    @property
    def good_fit(self) -> bool:
        return not self.warnings

    def summary(self) -> dict[str, Any]:
        """What report.json holds, beside the names of the files."""
        return {
            **asdict(self.growth.clock),
            **{name: getattr(self, name) for name in ("min_jacobian", "good_fit", "notes", "warnings")},
            "settings": asdict(self.settings),
            "versions": {"homolog": __version__},
            "format_version": REPORT_VERSION,
        }

    def save(self, folder: PathLike, at: Iterable[float] = ()) -> None:
        """Write growth.npz, report.json and the shapes at the first time, the last and those `at`: all, or none."""
        with atomic_files(folder, obsolete=written_before(folder)) as draft:
            self.growth.save(draft / GROWTH)
            for stem, time in zip(stems_for(at := list(at)), [*self.growth.span, *at], strict=True):
                save(shape := self.growth.at(time), draft / mesh_name(stem, shape))
            self._save_tables(draft)
            report = {**self.summary(), "files": sorted(path.name for path in draft.iterdir())}
            (draft / REPORT).write_text(json.dumps(report, indent=2, allow_nan=False) + "\n", encoding="utf-8")

    def _save_tables(self, folder: Path) -> None: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class Regression(_Outcome):
    template: str
    """The name of the shape whose mesh the growth has."""
    visits: list[Visit]
    """In the order of time."""
    explained: float
    """The share of the visits' squared distances from their mean shape that the growth accounts for."""

    def summary(self) -> dict[str, Any]:
        visits = [{name: getattr(visit, name) for name in _COLUMNS} for visit in self.visits]
        return {"template": self.template, "explained": self.explained, **super().summary(), "visits": visits}

    def _save_tables(self, folder: Path) -> None:
        write_csv(folder / VISITS, _COLUMNS, [[getattr(visit, name) for name in _COLUMNS] for visit in self.visits])


@dataclass(frozen=True, eq=False, kw_only=True)
class Transport(_Outcome):
    norm_ratio: float
    """The norm of the change's momenta after the transport, over that before it. Exact transport gives 1."""
    report: FitReport
    """Of the registration along which the change was carried."""

    def summary(self) -> dict[str, Any]:
        own = {"subject": self.growth.baseline.name, "subject_time": self.growth.baseline_time}
        return {**own, "norm_ratio": self.norm_ratio, **super().summary(), "registration": asdict(self.report)}


def stems_for(times: Iterable[float]) -> list[str]:
    """Of the shapes that are written."""
    return ["first", "last", *(f"at_{time:.10g}" for time in times)]
