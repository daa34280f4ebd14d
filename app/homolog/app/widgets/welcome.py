"""What an empty window says."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QLabel, QVBoxLayout

from homolog.app.widgets.actions import Actions
from homolog.app.widgets.controls import label, row
from homolog.app.widgets.theme import application_icon

FORMATS = "Meshes such as PLY, OBJ and STL, segmentations, curves, point clouds, landmarks, or a whole folder."


class Welcome(QFrame):
    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.setObjectName("welcome")
        target = QFrame()
        target.setObjectName("target")
        outer = QVBoxLayout(self)
        outer.setContentsMargins(24, 24, 24, 24)
        outer.addWidget(target)
        layout = QVBoxLayout(target)
        layout.setContentsMargins(32, 16, 32, 16)
        layout.setSpacing(14)
        layout.addStretch()
        logo = QLabel()
        logo.setPixmap(application_icon().pixmap(72))
        for words in (logo, label("Drop shapes here", "title"), label(FORMATS, "muted")):
            words.setAlignment(Qt.AlignmentFlag.AlignCenter)
            layout.addWidget(words)
        buttons = row(actions.button("file.samples", "Try the samples", primary=True), actions.button("file.open"))
        layout.addWidget(buttons, alignment=Qt.AlignmentFlag.AlignCenter)
        hint = label(f"{actions.keys('help.keys')} lists the mouse and the keys.", "muted")
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout.addWidget(hint)
        layout.addStretch()
