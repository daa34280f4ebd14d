"""Asks how large a screenshot or an animation should be."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QLabel, QSpinBox, QVBoxLayout, QWidget

from homolog.app.scene.pictures import FRAMES, FRAMES_PER_SECOND, NO_VIDEO, can_write_video, writable_animations
from homolog.app.scene.scene import MAX_PICTURE_SIDE, MIN_PICTURE_SIDE
from homolog.app.widgets.controls import Choice, explained, form, label, row, tooltip

Buttons, Role = QDialogButtonBox.StandardButton, QDialogButtonBox.ButtonRole
Size = tuple[int, int]
MAX_ANIMATION_SIDE = 1920


class SizeDialog(QDialog):
    def __init__(self, title: str, view: Size, presets: dict[int, str], limit: int, window: QWidget) -> None:
        """`presets` names lengths for the longer side; each keeps the view's proportions."""
        super().__init__(window)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(380)
        self._view = view
        self.preset = Choice(presets, "A size in the view's own proportions; text and lines grow with it")
        self.preset.setPlaceholderText("Custom")
        self.sides = [explained(QSpinBox(), f"The {side} in pixels") for side in ("width", "height")]
        for side in self.sides:
            side.setRange(MIN_PICTURE_SIDE, limit)
            side.valueChanged.connect(lambda: self.preset.display(None))
        self.preset.chosen.connect(self._scale)
        self._scale(next(iter(presets)))
        self.buttons = QDialogButtonBox(Buttons.Cancel)
        self.save = self.buttons.addButton("Save…", Role.AcceptRole)
        self.save.setToolTip(tooltip("Choose a file, and write it"))
        self.save.setProperty("role", "primary")
        self.save.setDefault(True)
        self.buttons.rejected.connect(self.reject)

    @property
    def pixels(self) -> Size:
        return self.sides[0].value(), self.sides[1].value()

    def lay_out(self, rows: dict[str, QWidget], *more: QWidget) -> None:
        times = QLabel("\N{MULTIPLICATION SIGN}", alignment=Qt.AlignmentFlag.AlignCenter)
        times.setFixedWidth(14)
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        for part in (
            form({"Size": self.preset, "Pixels": row(self.sides[0], times, self.sides[1]), **rows}),
            *more,
            self.buttons,
        ):
            layout.addWidget(part)

    def _scale(self, longer: int) -> None:
        for side, length in zip(self.sides, self._view, strict=True):
            with QSignalBlocker(side):
                side.setValue(round(length * longer / max(self._view)))


class ScreenshotDialog(SizeDialog):
    copy_asked = Signal(object, bool)
    save_asked = Signal(object, bool)

    def __init__(self, view: Size, window: QWidget) -> None:
        presets = {max(view): "As on screen", 1920: "Full HD", 3840: "4K", 7680: "8K"}
        super().__init__("Screenshot", view, presets, MAX_PICTURE_SIDE, window)
        self.transparent = explained(
            QCheckBox("Transparent background"), "Leave out the backdrop, for a slide or a figure"
        )
        self.copy = self.buttons.addButton("Copy", Role.ActionRole)
        self.copy.setToolTip(tooltip("Put the picture on the clipboard"))
        self.lay_out({}, self.transparent)
        self.copy.clicked.connect(lambda: self._finish(copy=True))
        self.save.clicked.connect(lambda: self._finish(copy=False))

    def _finish(self, copy: bool) -> None:
        self.hide()
        (self.copy_asked if copy else self.save_asked).emit(self.pixels, self.transparent.isChecked())
        self.accept()


class AnimationDialog(SizeDialog):
    save_asked = Signal(str, object, int, bool)

    def __init__(self, view: Size, window: QWidget) -> None:
        super().__init__("Animation", view, {640: "Small", 960: "Medium", 1920: "Full HD"}, MAX_ANIMATION_SIDE, window)
        self._suffixes = writable_animations()
        self.kind = Choice(
            {suffix: suffix[1:].upper() for suffix in self._suffixes},
            "GIF plays anywhere; MP4 is smaller and keeps all colours",
        )
        self.frames = explained(QSpinBox(), f"The number of frames, played at {FRAMES_PER_SECOND} a second")
        self.frames.setRange(2, 300)
        self.frames.setValue(FRAMES)
        tip = "Move every vertex of a large mesh instead of its simplified copy; this is slower"
        self.detail = explained(QCheckBox("Full detail"), tip)
        notes = [] if can_write_video() else [label(NO_VIDEO, "muted")]
        self.lay_out({"Format": self.kind, "Frames": self.frames}, self.detail, *notes)
        self.save.clicked.connect(self._finish)

    def _finish(self) -> None:
        self.hide()
        self.save_asked.emit(
            self._suffixes[self.kind.currentIndex()], self.pixels, self.frames.value(), self.detail.isChecked()
        )
        self.accept()
