"""A sortable table of how well each specimen was fitted."""

import math
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QUrl
from PySide6.QtGui import QColor, QDesktopServices
from PySide6.QtWidgets import QTreeWidgetItem

from homolog.app.state.document import Document
from homolog.app.state.numbers import short
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import label, row, table, tooltip
from homolog.app.widgets.panels.population.page import MENU, Page
from homolog.app.widgets.theme import theme_for
from homolog.engine.populations.analysis.outliers import FLAGS
from homolog.engine.populations.layout import REPORT
from homolog.engine.populations.specimen import Specimen

COLUMNS = {
    "Specimen": "Click one to see it beside the fitted template",
    "Fit %": "The mean distance to the fitted template, as a percentage of the specimen's longest side",
    "Size": "Centroid size: the root mean square distance of the surface from its centroid",
    "Note": "Why it deserves a second look",
}
NUMBERS, RIGHT = (1, 2), Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
TABLES = {
    "summary.csv": ("Fits of the study…", "Save each specimen's fit, size and flags"),
    "landmarks.csv": ("Landmarks of the study as CSV…", "Save every specimen's landmarks in one table"),
    "landmarks.tps": ("Landmarks of the study as TPS…", "Save every specimen's landmarks for geomorph"),
    "landmarks_wide.csv": ("Landmarks, a row for each specimen…", "Save the wide table that MorphoJ reads"),
    "calibration.csv": ("Errors of the calibration…", "Save each landmark's leave-one-out error"),
    "report.html": ("Report…", "Save the study's figures, flagged specimens, settings and methods as one page"),
    "scores.csv": ("Scores…", "Save each specimen's size and scores"),
    "distances.csv": ("Pairwise distances…", "Save the normal-cycle distances between the aligned specimens"),
}


def describe(specimen: Specimen) -> str:
    """All that is known of one specimen, in sentences."""
    if specimen.error or specimen.mean_distance is None or specimen.hausdorff is None:
        return specimen.error or ""
    text = f"{specimen.name}: mean distance {short(specimen.mean_distance)}, at most {short(specimen.hausdorff)}."
    if specimen.landmark_distance is not None:
        text += f" Landmarks arrived within {short(specimen.landmark_distance)} of the surface."
    mirrored = ["The template was mirrored for it."] if specimen.mirrored else []
    bent = ["Its limbs were swung into this pose."] * (specimen.alignment == "pose")
    broken = [f"It has {specimen.overlap:.0%} of the template."] if specimen.overlap and specimen.overlap < 1 else []
    return " ".join([text, *mirrored, *bent, *broken, *(FLAGS[flag] for flag in specimen.flags), specimen.warnings])


class _Row(QTreeWidgetItem):
    def __init__(self, order: int, specimen: Specimen, dark: bool) -> None:
        fit, size = specimen.relative_distance, specimen.size
        note = "failed" if specimen.error else next(iter(specimen.flags), "mirrored" if specimen.mirrored else "")
        super().__init__([specimen.name, "" if fit is None else f"{100 * fit:.3f}", short(size) if size else "", note])
        self.specimen = specimen
        severity = -2 * bool(specimen.error) - bool(specimen.flags), note == "", note
        self._keys = order, math.inf if fit is None else fit, size or math.inf, severity
        for column in range(len(COLUMNS)):
            self.setToolTip(column, tooltip(describe(specimen)))
            if specimen.error or specimen.flags:
                self.setForeground(column, QColor(theme_for(dark).error if specimen.error else theme_for(dark).warning))
        for column in NUMBERS:
            self.setTextAlignment(column, RIGHT)

    def __lt__(self, other: QTreeWidgetItem) -> bool:
        column = self.treeWidget().sortColumn()
        return isinstance(other, _Row) and bool(self._keys[column] < other._keys[column])  # type: ignore[operator]


class FitsPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._files: set[str] = set()
        self._declare_actions()
        self._rows: dict[str, _Row] = {}
        self.summary, self.details = label(role="muted"), label()
        self.table = table(COLUMNS, "Specimens")
        for column in NUMBERS:
            self.table.headerItem().setTextAlignment(column, RIGHT)
        self.table.setSortingEnabled(True)
        self.table.sortByColumn(0, Qt.SortOrder.AscendingOrder)
        actions = context.actions
        buttons = row(actions.button("population.report", "Report"), actions.button("population.reveal", "Files"))
        self.add(self.summary, self.table, self.details, buttons, stretch=self.table)
        self.table.itemSelectionChanged.connect(self._choose)
        self.studying.opened_one.connect(self._fill)
        context.workspace.reviewing.listed.connect(self._list_files)
        self.studying.chose.connect(self._follow_choice)
        self.store.watch(lambda document: document.dark, lambda _: self._fill())

    def needs(self, document: Document) -> str | None:
        return self.needs_study(document)

    def _declare_actions(self) -> None:
        self.context.actions.add(
            Action(
                "population.reveal",
                "Show the study's files",
                "Open the folder with the tables, the landmarks and every specimen's fitted mesh",
                partial(self._reveal, ""),
                MENU,
                blocked=self.needs_study,
            ),
            Action(
                "population.report",
                "Show the study's report",
                "Open its figures, flagged specimens, settings and a methods paragraph in your browser",
                partial(self._reveal, REPORT),
                MENU,
                blocked=partial(self._lacks, REPORT),
            ),
            *(
                Action(
                    f"export.{name}",
                    text,
                    tip,
                    partial(self._export, name),
                    "Export/Population",
                    blocked=partial(self._lacks, name),
                )
                for name, (text, tip) in TABLES.items()
            ),
        )

    def _lacks(self, name: str, document: Document) -> str | None:
        opened = self.studying.opened
        lacking = opened and name not in self._files
        return f"This study has no {name}." if lacking else self.needs_study(document)

    def _export(self, name: str) -> None:
        stem, suffix = name.split(".")
        if path := self.context.dialogs.save_file(f"Export the {stem}", stem, {suffix.upper(): [f".{suffix}"]}):
            self.context.workspace.exporting.write(path, self.studying.copier(name, path))

    def _reveal(self, name: str) -> None:
        assert self.studying.opened is not None
        QDesktopServices.openUrl(QUrl.fromLocalFile(self.studying.opened.study.folder.absolute() / name))

    def _list_files(self) -> None:
        opened = self.studying.opened
        self._files = {name for name in TABLES if opened and (opened.study.folder / name).is_file()}

    def _fill(self) -> None:
        specimens = self.studying.opened.study.specimens if self.studying.opened else ()
        self._list_files()
        with QSignalBlocker(self.table):
            self.table.clear()
            self._rows = {s.name: _Row(order, s, self.store.document.dark) for order, s in enumerate(specimens)}
            self.table.addTopLevelItems(list(self._rows.values()))
        failed, flagged = sum(bool(s.error) for s in specimens), sum(bool(s.flags) for s in specimens)
        parts = f"{len(specimens) - failed:,} fitted", f"{flagged or 'none'} flagged"
        self.summary.setText(", ".join(parts) + f", {failed} failed" * bool(failed) + ".")
        self._follow_choice()

    def _choose(self) -> None:
        self.studying.choose(next((row.specimen for row in self._rows.values() if row.isSelected()), None))

    def _follow_choice(self) -> None:
        chosen = self.studying.chosen
        with QSignalBlocker(self.table):
            if chosen and chosen.name in self._rows:
                self.table.setCurrentItem(self._rows[chosen.name])
            else:
                self.table.clearSelection()
        self.details.setText(describe(chosen) if chosen else "Click a specimen to see it.")
