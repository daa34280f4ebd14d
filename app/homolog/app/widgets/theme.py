"""The light and the dark look, and icons that follow them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, TypeAlias

import qtawesome
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPainterPath, QPalette, QPen, QPixmap
from PySide6.QtWidgets import QApplication, QWidget
from qtawesome.iconic_font import IconicFont

ThemeChoice: TypeAlias = Literal["system", "light", "dark"]


@dataclass(frozen=True)
class Theme:
    window: str
    base: str
    button: str
    line: str
    text: str
    muted: str
    disabled: str
    accent: str
    tint: str
    warning: str
    error: str


LIGHT = Theme(
    window="#f3f5f7",
    base="#ffffff",
    button="#fbfcfd",
    line="#d3d9e0",
    text="#1f2630",
    muted="#59636f",
    disabled="#9aa3ae",
    accent="#2468d6",
    tint="#dbe7fa",
    warning="#9a5b00",
    error="#c2312b",
)
DARK = Theme(
    window="#242931",
    base="#1a1e24",
    button="#323943",
    line="#414955",
    text="#e6eaf0",
    muted="#a2acb9",
    disabled="#6c7683",
    accent="#3d7fe8",
    tint="#2b4166",
    warning="#f0b44c",
    error="#ff8078",
)

_STYLE = """
QMainWindow::separator {{ background: {line}; width: 1px; height: 1px; }}
QToolBar {{ border: none; border-bottom: 1px solid {line}; padding: 2px 4px; spacing: 1px; }}
QToolBar::separator {{ background: {line}; width: 1px; margin: 5px 6px; }}
QStatusBar {{ border-top: 1px solid {line}; }}
QStatusBar::item {{ border: none; }}
QDockWidget {{ font-weight: bold; }}
QDockWidget::title {{ background: {window}; padding: 6px 10px; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QToolTip {{ background: {base}; color: {text}; border: 1px solid {line}; padding: 4px; }}
QToolButton {{ border: 1px solid transparent; border-radius: 5px; padding: 3px; }}
QToolButton:hover {{ border-color: {line}; background: {button}; }}
QToolButton:checked, QToolButton:pressed {{ background: {tint}; }}
QToolButton::menu-indicator {{ image: none; }}
QPushButton {{ background: {button}; border: 1px solid {line}; border-radius: 5px; padding: 5px 9px; }}
QPushButton:hover {{ border-color: {muted}; }}
QPushButton:checked, QPushButton:pressed {{ background: {tint}; }}
QPushButton:focus, QToolButton:focus {{ border-color: {accent}; outline: none; }}
QPushButton[role="primary"]:enabled {{ background: {accent}; border-color: {accent}; color: white; font-weight: bold; }}
QPushButton[role="primary"]:focus, QPushButton[role="primary"]:hover {{ border-color: {text}; }}
QPushButton:disabled {{ color: {disabled}; background: {window}; }}
QCheckBox::indicator {{ width: 12px; height: 12px; border: 1px solid {muted}; border-radius: 3px; background: {base}; }}
QCheckBox::indicator:checked {{ background: {accent}; border-color: {accent}; image: url("{check}"); }}
QCheckBox::indicator:disabled {{ background: {line}; border-color: {line}; }}
QLabel[role="muted"] {{ color: {muted}; }}
QLabel[role="warning"] {{ color: {warning}; }}
QLabel[role="heading"] {{ font-weight: bold; }}
QLabel[role="title"] {{ font-size: 20px; }}
QAbstractItemView, QPlainTextEdit {{ border: 1px solid {line}; }}
QTreeView::item {{ padding: 3px 0; }}
QTreeView::item:selected, QListWidget::item:selected {{ background: {tint}; color: {text}; }}
QHeaderView {{ border: none; }}
QHeaderView::section {{ background: {window}; color: {muted}; border: none; padding: 3px 4px; }}
QProgressBar {{ background: {line}; border: none; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
#rail QToolButton {{ font-size: 10px; padding: 4px 0 2px 0; }}
#shapes {{ border-left: none; border-right: none; }}
#timeline {{ border-top: 1px solid {line}; }}
#banner {{ background: {tint}; }}
#banner QPushButton {{ padding: 2px 9px; }}
#finding {{ border-left: 3px solid {warning}; }}
#welcome {{ background: {base}; }}
#target {{ border: 2px dashed {line}; border-radius: 14px; }}
#toast {{ background: {base}; border: 1px solid {line}; border-left: 4px solid {accent}; border-radius: 4px; }}
#toast[level="warning"] {{ border-left-color: {warning}; }}
#toast[level="error"] {{ border-left-color: {error}; }}
"""


def theme_for(dark: bool) -> Theme:
    return DARK if dark else LIGHT


def is_dark(choice: ThemeChoice) -> bool:
    if choice == "system":
        return QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    return choice == "dark"


def apply_theme(window: QWidget, theme: Theme) -> None:
    role = QPalette.ColorRole
    palette = QPalette(QColor(theme.button), QColor(theme.window))
    for colour, roles in (
        (theme.base, (role.Base, role.ToolTipBase)),
        (theme.window, (role.AlternateBase,)),
        (theme.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (theme.muted, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent, role.Link)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(theme.disabled))
    QApplication.setPalette(palette)
    window.setStyleSheet(_STYLE.format(**vars(theme), check=Path(__file__).with_name("check.svg").as_posix()))


@cache
def _icons() -> IconicFont:
    """qtawesome would load all twelve of its fonts, which delays the first window."""
    folder = Path(qtawesome.__file__).with_name("fonts")
    font, names = (next(folder.glob(f"materialdesignicons6-*.{suffix}")).name for suffix in ("ttf", "json"))
    return IconicFont(("mdi6", font, names))


def icon(name: str, dark: bool, colour: str | None = None) -> QIcon:
    """One of the Material Design icons."""
    theme = theme_for(dark)
    return QIcon(_icons().icon(f"mdi6.{name}", color=colour or theme.text, color_disabled=theme.disabled))


def swatch(colour: str) -> QIcon:
    pixmap = QPixmap(48, 48)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colour).darker(135), 3))
        painter.setBrush(QColor(colour))
        painter.drawEllipse(6, 6, 36, 36)
    result = QIcon(pixmap)
    result.addPixmap(pixmap, QIcon.Mode.Selected)
    return result


def application_icon() -> QIcon:
    """An H whose uprights are two outlines, and whose bar joins a pair of corresponding points."""
    pixmap = QPixmap(256, 256)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor("#1d2b45"))
        painter.drawRoundedRect(QRectF(8, 8, 240, 240), 54, 54)
        for colour, x, bend in (("#e8b464", 80, 22), ("#6db3e3", 176, 52)):
            outline = QPainterPath(QPointF(x, 56))
            outline.cubicTo(x - bend, 104, x + bend, 152, x, 200)
            painter.strokePath(outline, QPen(QColor(colour), 24, c=Qt.PenCapStyle.RoundCap))
        painter.setPen(QPen(QColor("white"), 11))
        painter.setBrush(QColor("white"))
        painter.drawLine(80, 128, 176, 128)
        for x in (80, 176):
            painter.drawEllipse(QPointF(x, 128), 12, 12)
    return QIcon(pixmap)
