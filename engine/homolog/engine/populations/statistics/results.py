"""What a test of a model finds, and its files."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from homolog.engine.arrays import Floats, Mask
from homolog.engine.errors import InputError
from homolog.engine.formats import mesh_name, save, save_landmarks, write_csv
from homolog.engine.populations.analysis.anova import AnovaRow
from homolog.engine.populations.analysis.classification import Classification
from homolog.engine.populations.layout import MANIFEST, REPORT, STATISTICS, file_stem, open_json, write_json
from homolog.engine.populations.report.page import write_statistics_report
from homolog.engine.populations.settings import SIGNIFICANCE
from homolog.engine.populations.statistics.sources import Surface
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.shape import Shape
from homolog.engine.shapes.vertex_arrays import on_file_vertices, with_arrays
from homolog.engine.storage import PathLike, atomic_files

_VERSION = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class TermResult:
    """Arrays have a row for each of the template's `vertices`, or for each landmark."""

    row: AnovaRow
    difference: Floats
    """How far apart the predicted shapes lie."""
    f: Floats
    p: Floats
    """Corrected for testing everywhere at once."""
    shapes: Mapping[str, Floats]
    """Each group's mean, or a measurement's `lowest` and `highest` shape, with earlier terms held at their means."""
    classification: Classification | None

    @property
    def name(self) -> str:
        return self.row.term

    @property
    def significant(self) -> Mask:
        return self.p <= SIGNIFICANCE

    @property
    def arrays(self) -> dict[str, Any]:
        significant = self.significant.astype(np.uint8)
        return {"difference": self.difference, "f": self.f, "p": self.p, "significant": significant}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Statistics:
    model: str
    names: tuple[str, ...]
    """The specimens that were tested."""
    sizes: Floats
    coordinates: Floats
    """(specimens, points, 3), superimposed."""
    table: tuple[AnovaRow, ...]
    """With the residuals and the total."""
    terms: tuple[TermResult, ...]
    on: Surface | Landmarks
    individual: str | None
    permutations: int
    seed: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Statistics: {self.model!r} on {len(self.names):,} specimens>"

    @property
    def template(self) -> Shape | None:
        return self.on.template if isinstance(self.on, Surface) else None

    def summary(self) -> dict[str, Any]:
        terms = [
            asdict(term.row)
            | {"significant_share": self.significant_share(term)}
            | ({"accuracy": found.accuracy, "chance": found.chance} if (found := term.classification) else {})
            for term in self.terms
        ]
        choices = {name: getattr(self, name) for name in ("model", "individual", "permutations", "seed", "notes")}
        return {"terms": terms, "table": [*map(asdict, self.table)], "specimens": len(self.names), **choices}

    def significant_share(self, term: TermResult) -> float:
        """Of the tested area, or of the landmarks."""
        if not isinstance(self.on, Surface):
            return float(term.significant.mean())
        points = self.on.points
        return float(points.weights @ term.significant[points.indices])

    def save(self, folder: PathLike) -> None:
        """All files or none. Of the folder's others, only those go that an earlier test wrote."""
        folder = Path(folder)
        if (folder / MANIFEST).exists():
            raise InputError(f"{folder}: holds a study; choose another output, such as {folder / 'stats'}")
        with atomic_files(folder, _written_before(folder)) as draft:
            write_csv(draft / "anova.csv", [each.name for each in fields(AnovaRow)], map(astuple, self.table))
            taken: set[str] = set()
            for term in self.terms:
                self._save_term(draft, term, taken)
            calls = [
                [term.name, *row]
                for term in self.terms
                if (found := term.classification)
                for row in zip(self.names, found.actual, found.predicted, strict=True)
            ]
            if calls:
                write_csv(draft / "classification.csv", ["term", "name", "group", "predicted"], calls)
            if isinstance(self.on, Landmarks):
                header = ["name", "size", *(f"{label}_{axis}" for label in self.on.labels for axis in "xyz")]
                rows = np.column_stack([self.sizes, self.coordinates.reshape(len(self.names), -1)]).tolist()
                write_csv(
                    draft / "procrustes.csv", header, ([n, *row] for n, row in zip(self.names, rows, strict=True))
                )
            write_statistics_report(draft / REPORT, self)
            files = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())
            write_json(draft / STATISTICS, self.summary() | {"files": files}, _VERSION)

    def _save_term(self, draft: Path, term: TermResult, taken: set[str]) -> None:
        stem = _unique(file_stem(term.name), taken)
        shapes = {_unique(f"{stem}-{file_stem(name)}", taken): points for name, points in term.shapes.items()}
        if isinstance(self.on, Surface):
            template = self.on.template
            save(with_arrays(template, term.arrays), draft / "maps" / mesh_name(stem, template))
            for name, vertices in shapes.items():
                moved = template.original.vertices + on_file_vertices(template, vertices - template.vertices)
                save(template.moved_to(moved), draft / "shapes" / mesh_name(name, template))
            return
        rows = zip(self.on.labels, *(values.tolist() for values in term.arrays.values()), strict=True)
        write_csv(draft / "maps" / f"{stem}.csv", ["label", *term.arrays], rows)
        for name, points in shapes.items():
            save_landmarks(replace(self.on, points=points, details=()), draft / "shapes" / f"{name}.csv")


def _unique(stem: str, taken: set[str]) -> str:
    name = next(each for k in range(len(taken) + 1) if (each := stem + f"-{k + 1}" * (k > 0)).casefold() not in taken)
    taken.add(name.casefold())
    return name


def _written_before(folder: Path) -> list[str]:
    with suppress(InputError), open_json(folder / STATISTICS, "test", _VERSION) as stored:
        return [name for path in folder.rglob("*") if (name := path.relative_to(folder).as_posix()) in stored["files"]]
    return []
