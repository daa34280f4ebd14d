"""The File menu: opening, sessions, and asking before work is lost."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu

from homolog.app.state.document import Document
from homolog.app.state.session import SESSION_SUFFIX, is_session
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.dialogs import Button
from homolog.app.widgets.volume_dialogs import ask_about_volume
from homolog.engine.formats import LANDMARK_SUFFIXES, NO_CHOICE, SHAPE_SUFFIXES, SegmentChoice
from homolog.engine.populations.layout import MANIFEST
from homolog.resources import demo_paths

Standard = QKeySequence.StandardKey


def _needs_content(document: Document) -> str | None:
    return None if document.items else "There is nothing to save yet."


def _study_of(path: Path) -> Path | None:
    folder = path.parent if path.name == MANIFEST else path
    return folder if (folder / MANIFEST).is_file() else None


class Files:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._sessions = context.workspace.sessions
        context.workspace.loading.asked.connect(partial(ask_about_volume, context.dialogs.window))
        context.actions.add(
            Action(
                "file.open",
                "Open…",
                "Open shapes, landmarks or a session",
                self._choose_files,
                "File",
                Standard.Open,
                "folder-open-outline",
            ),
            Action(
                "file.folder",
                "Open a folder…",
                "Open every shape in a folder",
                self._choose_folder,
                "File",
                "Ctrl+Shift+O",
            ),
            Action(
                "file.subject",
                "Open a folder as one subject…",
                "Open a folder's shapes as parts that move together, each compared only with its namesake",
                self._choose_subject,
                "File",
            ),
            Action(
                "file.samples",
                "Open the samples",
                "Open a few of the shapes that ship with Homolog",
                self.open_samples,
                "File",
            ),
            Action(
                "file.new",
                "New session",
                "Close all shapes and start afresh",
                partial(self.after_asking, self._sessions.new),
                "File",
                Standard.New,
                starts_group=True,
            ),
            Action(
                "file.save",
                "Save session",
                "Save shapes, warps, landmarks, settings and camera in one file",
                self.save,
                "File",
                Standard.Save,
                "content-save-outline",
                _needs_content,
            ),
            Action(
                "file.save_as",
                "Save session as…",
                "Save the session under another name",
                partial(self.save, ask=True),
                "File",
                "Ctrl+Shift+S",
                blocked=_needs_content,
            ),
            Action(
                "file.quit", "Quit", "Close Homolog", context.dialogs.window.close, "File", "Ctrl+Q", starts_group=True
            ),
        )

    def open(self, paths: Sequence[Path], choice: SegmentChoice = NO_CHOICE) -> None:
        """A session takes the place of what is open, so it is opened alone."""
        self._context.preferences.remember(list(paths))
        if len(paths) == 1 and (study := _study_of(paths[0])):
            self._context.show_panel("Population")
            if reason := self._context.actions.reason("population.open"):
                self._context.store.notify(f"{study.name} was not opened. {reason}", "warning")
            else:
                self._context.workspace.studying.open(study)
            return
        sessions = [path for path in paths if is_session(path)]
        if not sessions:
            self._context.workspace.loading.open(paths, choice=choice)
            return
        if len(paths) > 1:
            self._context.store.notify(f"A session opens alone, so only {sessions[0].name} is opened.", "warning")
        self.after_asking(partial(self._sessions.open, sessions[0]))

    def open_samples(self) -> None:
        self._context.workspace.loading.open(demo_paths(), shown=2, then=self._present_samples)

    def save(self, ask: bool = False, then: Callable[[], object] | None = None) -> None:
        path = self._sessions.path
        if ask or path is None:
            path = self._context.dialogs.save_file(
                "Save the session", path.stem if path else "session", {"Homolog session": [SESSION_SUFFIX]}
            )
        if path:
            self._context.preferences.remember([path])
            self._sessions.save(path, then)

    def after_asking(self, proceed: Callable[[], object]) -> None:
        """Call `proceed` now, or once unsaved work is saved, or never if the user cancels."""
        running = [job for job in self._context.workspace.pool.jobs if job.precious]
        question = f"{running[0].title} has not finished. Abandon it?" if running else ""
        if running and self._context.dialogs.ask(question, Button.Discard | Button.Cancel) != Button.Discard:
            return
        if not self._sessions.unsaved:
            proceed()
            return
        question = "This session has work that is not saved. Save it first?"
        answer = self._context.dialogs.ask(question, Button.Save | Button.Discard | Button.Cancel)
        if answer == Button.Save:
            self.save(then=proceed)
        elif answer == Button.Discard:
            proceed()

    def fill_recent(self, menu: QMenu) -> None:
        menu.clear()
        for path in self._context.preferences.recent:
            menu.addAction(str(path).replace("&", "&&"), partial(self.open, [path]))
        if menu.isEmpty():
            menu.addAction("Nothing has been opened yet").setEnabled(False)

    def _present_samples(self) -> None:
        store = self._context.store
        store.set(store.document.with_view(side_by_side=True).fitted())
        self._context.show_panel("Register")

    def _choose_files(self) -> None:
        everything = dict.fromkeys([*SHAPE_SUFFIXES, *LANDMARK_SUFFIXES, SESSION_SUFFIX])
        kinds = {
            "All that Homolog reads": everything,
            "Shapes": SHAPE_SUFFIXES,
            "Landmarks": LANDMARK_SUFFIXES,
            "Sessions": [SESSION_SUFFIX],
        }
        if paths := self._context.dialogs.open_files("Open", kinds):
            self.open(paths)

    def _choose_folder(self) -> None:
        if folder := self._context.dialogs.open_folder("Open a folder"):
            self.open([folder])

    def _choose_subject(self) -> None:
        if folder := self._context.dialogs.open_folder("Open a folder as one subject"):
            self._context.workspace.loading.open_subject(folder)
