"""A clear sheet over the 3D view, for what follows the pointer. Painting on it does not render the shapes again."""

from collections.abc import Sequence

from PySide6.QtCore import QMarginsF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from homolog.app.scene.annotations import RING_COLOUR

RING_PIXELS = 6


class Glass(QWidget):
    def __init__(self, viewport: QWidget) -> None:
        super().__init__(viewport)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.rings: Sequence[QPointF] = ()
        self.radius: float = RING_PIXELS
        self.text = ""
        """Written beside the first ring."""
        self.loop: Sequence[QPointF] = ()

    def display(
        self, rings: Sequence[QPointF] = (), text: str = "", radius: float = RING_PIXELS, loop: Sequence[QPointF] = ()
    ) -> None:
        if rings or loop or self.rings or self.loop:
            self.rings, self.text, self.radius, self.loop = rings, text, radius, loop
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for colour, width in (("#202020", 4), (RING_COLOUR, 2)):
                painter.setPen(QPen(QColor(colour), width))
                painter.drawPolygon(self.loop)
                for centre in self.rings:
                    painter.drawEllipse(centre, self.radius, self.radius)
            if self.text:
                box = QRectF(self.fontMetrics().boundingRect(self.text)) + QMarginsF(6, 3, 6, 3)
                box.moveBottomLeft(self.rings[0] + QPointF(12, -10))
                box.translate(min(0, self.width() - box.right()), max(0, -box.top()))
                painter.setPen(self.palette().mid().color())
                painter.setBrush(self.palette().base())
                painter.drawRoundedRect(box, 4, 4)
                painter.setPen(self.palette().text().color())
                painter.drawText(box, Qt.AlignmentFlag.AlignCenter, self.text)
