"""A study's choices that most users never need."""

import math
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QLineEdit, QToolButton, QVBoxLayout, QWidget

from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, explained, form, row, show_rows, typed_number
from homolog.app.widgets.theme import icon
from homolog.engine.errors import InputError
from homolog.engine.populations.settings import StudyOptions, Workers

SUBJECTS = {None: "Each file", True: "Each folder, in parts", False: "Each file, despite its name"}
SCORES = {"points": "Corresponding points", "momenta": "Momenta"}


def typed_path(field: QLineEdit) -> Path | None:
    return Path(field.text().strip()).expanduser().absolute() if field.text().strip() else None


def _typed_names(field: QLineEdit) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, field.text().split(","))))


class Extras(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._dialogs = context.dialogs
        tip = (
            "A folder of landmarks that you placed on a few of the specimens, named like them. They calibrate the rest."
        )
        self.by_hand = explained(QLineEdit(placeholderText="A folder of landmarks"), tip)
        browse = explained(QToolButton(), "Choose the folder")
        browse.setAccessibleName("Choose the folder")
        context.store.watch(lambda d: d.dark, lambda d: browse.setIcon(icon("folder-open-outline", d.dark)))
        browse.clicked.connect(self._browse)
        tip = (
            "With parts, a folder or a segmentation is one specimen. Otherwise files that look like parts are refused."
        )
        self.subjects = Choice(SUBJECTS, tip)
        self.labels = explained(QLineEdit(), "For segmentations: the numbers or names of the segments, between commas")
        self.threshold = explained(QLineEdit(), "For grey-level scans: the least brightness of the shape")
        self.snap = explained(QCheckBox("Snap landmarks to the surface"), "Or they stay where the warp puts them")
        tip = "Every other visible shape with landmarks calibrates the template's, at the cost of one fit"
        self.several = explained(QCheckBox("Calibrate on all visible shapes"), tip)
        self.scores = Choice(SCORES, "What the scores are made from. Points agree better with landmarks.")
        tip = "Vertex arrays of the template to put on each specimen's own mesh: their names, between commas"
        self.carry = explained(QLineEdit(placeholderText="To specimens"), tip)
        self.carry.setAccessibleName("Carry to the specimens")
        tip = "Vertex arrays of the specimens to put on the template: their names, between commas"
        self.carry_back = explained(QLineEdit(placeholderText="To template"), tip)
        self.carry_back.setAccessibleName("Carry back to the template")
        tip = "The address of a Dask scheduler that you trust, whose workers then do the fits"
        self.cluster = explained(QLineEdit(placeholderText="This computer"), tip)
        rows = {
            "By hand": row(self.by_hand, browse, stretch=self.by_hand),
            "Specimen": self.subjects,
            "Segments": self.labels,
            "Threshold": self.threshold,
            "Scores": self.scores,
            "Carry": explained(row(self.carry, self.carry_back), "The names of vertex arrays to carry either way"),
            "Cluster": self.cluster,
        }
        self._form = form(rows)
        self._fixed_by_atlas = [rows[name] for name in ("By hand", "Specimen", "Scores", "Carry")]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (self._form, self.snap, self.several):
            layout.addWidget(part)

    def set_projecting(self, projecting: bool) -> None:
        """Hide what has no effect on specimens that are added to an atlas."""
        show_rows(self._form, dict.fromkeys(self._fixed_by_atlas, not projecting))
        for box in (self.snap, self.several):
            box.setHidden(projecting)

    def options(self) -> StudyOptions:
        text = self.threshold.text().strip()
        if text and math.isnan(typed_number(text)):
            raise InputError(f"Threshold: {text!r} is not a number.")
        return StudyOptions(
            snap=self.snap.isEnabled() and self.snap.isChecked(),
            parts=self.subjects.value,
            labels=_typed_names(self.labels),
            threshold=typed_number(text) if text else None,
            scores=self.scores.value,
            carry=_typed_names(self.carry),
            carry_back=_typed_names(self.carry_back),
        )

    def workers(self) -> Workers:
        return Workers(scheduler=self.cluster.text().strip() or None)

    def _browse(self) -> None:
        if folder := self._dialogs.open_folder("The landmarks that were placed by hand"):
            self.by_hand.setText(str(folder))
