"""Asks how large a picture or an animation should be, and what it should hold."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal, SignalInstance
from PySide6.QtWidgets import (
    QCheckBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)

from homolog.app.scene.figures import Figure, print_size
from homolog.app.scene.pictures import FRAMES, FRAMES_PER_SECOND, NO_VIDEO, can_write_video, writable_animations
from homolog.app.scene.scene import MAX_PICTURE_SIDE, MIN_PICTURE_SIDE
from homolog.app.widgets.controls import Choice, explained, form, label, row, say, show_rows, tooltip
from homolog.engine.errors import InputError

Buttons, Role = QDialogButtonBox.StandardButton, QDialogButtonBox.ButtonRole
Size = tuple[int, int]
MAX_ANIMATION_SIDE = 1920
GROUNDS = {"theme": "As on screen", "white": "White", "transparent": "Transparent"}
PRINT_WIDTH, PRINT_DPI = 170, 300


def _by(width: QWidget, height: QWidget) -> QWidget:
    times = QLabel("\N{MULTIPLICATION SIGN}", alignment=Qt.AlignmentFlag.AlignCenter)
    times.setFixedWidth(14)
    return row(width, times, height)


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
        self.pixel_row = _by(*self.sides)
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
        self.form = form({"Size": self.preset, "Pixels": self.pixel_row, **rows})
        layout = QVBoxLayout(self)
        layout.setSpacing(10)
        for part in (self.form, *more, self.buttons):
            layout.addWidget(part)

    def _scale(self, longer: int) -> None:
        for side, length in zip(self.sides, self._view, strict=True):
            with QSignalBlocker(side):
                side.setValue(round(length * longer / max(self._view)))


class FigureDialog(SizeDialog):
    copy_asked = Signal(Figure)
    save_asked = Signal(Figure)

    def __init__(self, view: Size, height: int, window: QWidget) -> None:
        """`view` is in the screen's own pixels, and `height` in those in which text has its ordinary size."""
        presets = {max(view): "As on screen", 1920: "Full HD", 3840: "4K", 7680: "8K"}
        super().__init__("Picture", view, presets, MAX_PICTURE_SIDE, window)
        self._height = height
        self.purpose = Choice({False: "Screen", True: "Print"}, "For print, text is 7 to 8 points at the size given")
        self.millimetres = [explained(QSpinBox(suffix=" mm"), f"The {side} in print") for side in ("width", "height")]
        for box, side in zip(self.millimetres, view, strict=True):
            box.setRange(20, 1000)
            box.setValue(round(PRINT_WIDTH * side / max(view)))
        self.dpi = explained(QSpinBox(suffix=" DPI"), "Dots for each inch; journals ask for 300 or 600")
        self.dpi.setRange(72, 2400)
        self.dpi.setValue(PRINT_DPI)
        self._paper = _by(*self.millimetres)
        self.ground = Choice(GROUNDS, "On white or on nothing, the text is dark whatever the theme")
        self.legend = explained(QLineEdit(placeholderText="As on screen"), "Your own words above the colour bar")
        self.caption = explained(QPlainTextEdit(tabChangesFocus=True), "Written under the picture")
        self.caption.setFixedHeight(4 * self.fontMetrics().lineSpacing())
        self.plate = explained(QCheckBox("A plate of the six standard views"), "All at one scale, in one picture")
        self.problem = label(role="warning")
        self.problem.hide()
        self.copy = self.buttons.addButton("Copy", Role.ActionRole)
        self.copy.setToolTip(tooltip("Put the picture on the clipboard"))
        rows = {"Paper": self._paper, "Detail": self.dpi, "Ground": self.ground, "Legend": self.legend}
        self.lay_out({**rows, "Caption": self.caption}, self.plate, self.problem)
        layout = self.form.layout()
        assert isinstance(layout, QFormLayout)
        layout.insertRow(0, label("For", "muted"), self.purpose)
        self.purpose.chosen.connect(self._set_purpose)
        self._set_purpose(False)
        self.copy.clicked.connect(lambda: self._finish(self.copy_asked))
        self.save.clicked.connect(lambda: self._finish(self.save_asked))

    def _set_purpose(self, printed: bool) -> None:
        show_rows(
            self.form, {self.preset: not printed, self.pixel_row: not printed, self._paper: printed, self.dpi: printed}
        )
        if self.ground.value != "transparent":
            self.ground.display("white" if printed else "theme")

    def _figure(self) -> Figure:
        dpi = self.dpi.value() if self.purpose.value else None
        width, height = (box.value() for box in self.millimetres)
        size, ratio = print_size((width, height), dpi) if dpi else (self.pixels, self.pixels[1] / self._height)
        return Figure(
            size=size,
            pixel_ratio=ratio,
            dpi=dpi,
            ground=self.ground.value,
            caption=self.caption.toPlainText(),
            legend_title=self.legend.text().strip(),
            plate=self.plate.isChecked(),
        )

    def _finish(self, asked: SignalInstance) -> None:
        try:
            figure = self._figure()
        except InputError as error:
            say(self.problem, f"Too large: {error}.")
            return
        self.hide()
        asked.emit(figure)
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
