"""The shapes most like the current one, as ranked thumbnails."""

import re
from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor, QHideEvent, QIcon, QPixmap, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QMenu, QPushButton

from homolog.app.jobs.searching import SEARCH, query_of
from homolog.app.state.document import Document
from homolog.app.state.numbers import count, short
from homolog.app.widgets.actions import Action, needs_shape
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, explained, form, label, row, say, tooltip
from homolog.app.widgets.library import LibraryDialog
from homolog.app.widgets.panels.panel import Panel
from homolog.app.widgets.theme import theme_for
from homolog.engine.formats import SHAPE_SUFFIXES
from homolog.engine.signatures.neighbours import Neighbour, Neighbours
from homolog.engine.signatures.settings import MODELS

ORIGINS = {"loaded": "Open in this window", "sample": "A shipped sample", "library": "In your library"}
THUMBNAIL = 76
TILE_WIDTH = THUMBNAIL + 14
TILE_HEIGHT = THUMBNAIL + 44
MENU = "Tools/Neighbours"
SCORES = {
    True: "The score is 1 for the same shape in any pose, and lower the less alike two are.",
    False: "The distance is 0 for the same shape in the same pose.",
}
CLICKS = "Click one to see it alongside; double-click to register to it."


class Gallery(QListWidget):
    def __init__(self) -> None:
        super().__init__()
        self.setViewMode(QListWidget.ViewMode.IconMode)
        self.setMovement(QListWidget.Movement.Static)
        self.setAccessibleName("Neighbours")
        self.setIconSize(QSize(THUMBNAIL, THUMBNAIL))
        self.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.setVerticalScrollMode(QListWidget.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWordWrap(True)
        self.setUniformItemSizes(True)
        self.setStyleSheet("QListWidget { font-size: 10px }")

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = self.width() - self.verticalScrollBar().sizeHint().width() - 4
        self.setGridSize(QSize(room // max(1, room // TILE_WIDTH), TILE_HEIGHT))
        super().resizeEvent(event)


class NeighboursPanel(Panel):
    title, icon, tip = "Neighbours", "image-search-outline", "The shapes most like the current one"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._searching = context.workspace.searching
        self.gallery = Gallery()
        self._declare_actions()
        actions = context.actions
        self.summary = label(role="muted")
        self.caution = label(role="warning")
        tip = "The network that makes signatures: local is the one to use; pointnet is the paper's, for comparison"
        self.model = Choice({model: model for model in MODELS}, tip)
        library = explained(QPushButton("Library"), "Add your own shapes to what is searched")
        library.setMenu(actions.fill(QMenu(library), "Tools/Library"))
        self.add(self.summary, self.caution)
        self.column.addWidget(self.gallery, 1)
        self.add(
            row(
                actions.button("search.register", "Register to it", primary=True),
                actions.button("search.rerank", "Same pose first"),
            ),
            form({"Encoder": row(self.model, actions.check_box("search.size", "Match size"), stretch=self.model)}),
            row(library, actions.button("export.neighbours", "CSV…")),
        )
        self.model.chosen.connect(
            lambda model: self.store.update(search=replace(self.store.document.search, model=model))
        )
        self.gallery.itemSelectionChanged.connect(self._preview)
        self.gallery.itemActivated.connect(actions["search.register"].trigger)
        self._searching.changed.connect(self._fill)
        self.store.watch(lambda document: (document.dark, bool(document.items)), lambda _: self._fill())
        self.store.watch(lambda document: document.search, lambda document: self.model.display(document.search.model))
        self.store.watch(lambda _: self._searching.showing, self._follow_exhibit)

    def showEvent(self, event: QShowEvent) -> None:
        self._searching.want(True)

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._searching.want(False)

    def _declare_actions(self) -> None:
        self.context.actions.add(
            Action(
                "search.register",
                "Register to the chosen neighbour",
                "Register the current shape to the chosen neighbour; a double-click does the same",
                self._register,
                MENU,
                blocked=self._needs_choice,
            ),
            Action(
                "search.rerank",
                "Rank by pose",
                "Align each neighbour and rank them by normal-cycle distance, so that the same pose comes first",
                self._searching.rerank,
                MENU,
                blocked=self._needs_neighbours,
            ),
            Action(
                "search.size",
                "Match true size",
                "Prefer shapes of the same size too; this assumes that all files share their units",
                self._flip_size,
                MENU,
                checked=lambda document: document.search.match_size,
            ),
            Action(
                "library.files", "Add files…", "Index shape files in your library", self._add_files, "Tools/Library"
            ),
            Action(
                "library.folder",
                "Add a folder…",
                "Index every shape in a folder in your library",
                self._add_folder,
                "Tools/Library",
            ),
            Action(
                "library.manage",
                "Show the library…",
                "List the shapes in your library, and remove some",
                lambda: LibraryDialog(self.context).show(),
                "Tools/Library",
            ),
            Action(
                "export.neighbours",
                "Neighbours…",
                "Save the ranked neighbours and their similarities as CSV",
                self._export,
                "Export",
                icon="tray-arrow-down",
                blocked=self._needs_neighbours,
            ),
        )

    @property
    def _neighbours(self) -> tuple[Neighbour, ...]:
        return self._searching.found.neighbours if self._searching.found else ()

    @property
    def _chosen(self) -> Neighbour | None:
        rows = [index.row() for index in self.gallery.selectedIndexes() if index.row() < len(self._neighbours)]
        return self._neighbours[rows[0]] if rows else None

    def _needs_neighbours(self, document: Document) -> str | None:
        return needs_shape(document) or (None if self._neighbours else "Find neighbours in the Neighbours panel first.")

    def _needs_choice(self, document: Document) -> str | None:
        if document.live:
            return "Wait for the registration to end."
        return self._needs_neighbours(document) or (None if self._chosen else "Click a neighbour first.")

    def _fill(self) -> None:
        document, searching = self.store.document, self._searching
        self.gallery.clear()
        for rank, neighbour in enumerate(self._neighbours, 1):
            self.gallery.addItem(_tile(rank, neighbour, document.dark))
        if self._neighbours and (query := query_of(document)):
            among = (
                f", among samples, open shapes and {count(searching.library_size, 'library shape')}"
                if searching.library_size
                else ""
            )
            self.summary.setText(
                f"Most like {query.name}{among}. {SCORES[self._neighbours[0].distance is None]} {CLICKS}"
            )
        else:
            busy = self.context.workspace.pool.find(SEARCH)
            say(self.summary, "Searching…" if busy else needs_shape(document) or "No neighbours.")
        say(self.caution, searching.refusal or _cautions(searching.found))
        self.context.actions.refresh()

    def _follow_exhibit(self, _: Document) -> None:
        if not self._searching.showing:
            self.gallery.clearSelection()

    def _preview(self) -> None:
        self._searching.show(self._chosen)
        self.context.actions.refresh()

    def _register(self) -> None:
        if neighbour := self._chosen:
            self._searching.make_target(neighbour, self.context.actions["register.start"].trigger)

    def _flip_size(self) -> None:
        settings = self.store.document.search
        self.store.update(search=replace(settings, match_size=not settings.match_size))

    def _add_files(self) -> None:
        if paths := self.context.dialogs.open_files("Add to the library", {"Shapes": SHAPE_SUFFIXES}):
            self._searching.add_to_library(paths)

    def _add_folder(self) -> None:
        if folder := self.context.dialogs.open_folder("Add a folder to the library"):
            self._searching.add_to_library([folder])

    def _export(self) -> None:
        header = ["rank", "name", "similarity", "close", "distance", "origin", "path"]
        rows = [
            (rank, n.name, n.similarity, n.close, "" if n.distance is None else n.distance, n.origin, str(n.path or ""))
            for rank, n in enumerate(self._neighbours, 1)
        ]
        stem = f"{(query_of(self.store.document) or self.context.current).name} neighbours"
        if path := self.context.dialogs.save_file("Export the neighbours", stem, {"Table": [".csv"]}):
            self.context.workspace.exporting.table(path, header, rows)


def _cautions(found: Neighbours | None) -> str:
    if found is None:
        return ""
    return " ".join(
        found.notes
        if found.close
        else ("Nothing is close to this shape; these are only the least unlike.", *found.notes)
    )


def _tile(rank: int, neighbour: Neighbour, dark: bool) -> QListWidgetItem:
    picture = QPixmap()
    picture.loadFromData(neighbour.thumbnail or b"")
    thumbnail = QIcon(picture)
    thumbnail.addPixmap(picture, QIcon.Mode.Selected)
    measure = (
        f"{neighbour.similarity:.3f}" if neighbour.distance is None else f"distance {short(neighbour.distance, 2)}"
    )
    name = re.sub(r"([_.])", "\\1\N{ZERO WIDTH SPACE}", neighbour.name)  # Lets a long name wrap.
    tile = QListWidgetItem(thumbnail, f"{rank}.  {measure}\n{name}")
    tile.setSizeHint(QSize(TILE_WIDTH, TILE_HEIGHT - 2))
    verdict = "a close match" if neighbour.close else "not a close match"
    tip = f"{neighbour.name}: similarity {neighbour.similarity:.3f} out of 1, {verdict}"
    tile.setToolTip(tooltip(tip, f"{ORIGINS[neighbour.origin]}. {neighbour.path or ''}"))
    tile.setForeground(QColor(theme_for(dark).text if neighbour.close else theme_for(dark).muted))
    return tile
