"""Chooses the specimens, the template and where the results go, and starts the run."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QLineEdit

from homolog.app.jobs.registering import effective_settings
from homolog.app.jobs.reviewing import WRITE
from homolog.app.jobs.study_runs import Request
from homolog.app.jobs.studying import RUN
from homolog.app.state.document import Document
from homolog.app.state.items import Item
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, explained, form, label, row, say, show_rows
from homolog.app.widgets.dialogs import Button
from homolog.app.widgets.fold import Fold
from homolog.app.widgets.panels.population.extras import Extras, typed_path
from homolog.app.widgets.panels.population.page import MENU, Page
from homolog.app.widgets.panels.register import PRESETS
from homolog.engine.errors import InputError
from homolog.engine.populations.study import Study, StudyKind

EXPLANATIONS: dict[StudyKind, str] = {
    "atlas": "Finds the specimens' mean shape and fits it to each, for scores and modes of variation.",
    "batch": "Fits the template to each specimen and carries its landmarks over.",
    "project": "Places new specimens in the atlas that is open, which stays as it is.",
}
RESUMING = "Run again, it redoes only what is missing or has changed."
TYPICAL = "A typical specimen"


class SetupPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._kind: StudyKind = "atlas"
        self._template_key: str | None = None
        self.folder = explained(QLineEdit(placeholderText="A folder of shapes"), "The folder that holds the specimens")
        self.output = explained(QLineEdit(), "The folder to write; that of an earlier run is resumed")
        self._declare_actions()
        actions = context.actions
        methods = {"atlas": "Atlas", "batch": "Batch", "project": "Add to the open atlas"}
        self.method = Choice(methods, "A batch uses your template; an atlas finds the mean")
        self.template = Choice({}, "An open shape, with its landmarks. An atlas starts from it and keeps its mesh.")
        self.template.setPlaceholderText("Open a shape first")
        self.preset = Choice(PRESETS, "Speed against detail. The Register panel's advanced settings apply here too.")
        self.mirror = explained(QCheckBox("Mirror if that fits better"), "For lefts and rights in one folder")
        self.extras = Extras(context)
        self.more = Fold(
            self.store, self.extras, "More", "Calibration, parts, segmentations, vertex arrays and clusters"
        )
        self.start = actions.button("population.run", "Run", primary=True)
        self.stop = actions.button("population.stop", "Stop", primary=True)
        self.status = label(role="muted")
        rows = {
            "Specimens": row(self.folder, actions.tool_button("population.folder"), stretch=self.folder),
            "Method": self.method,
            "Template": self.template,
            "Preset": self.preset,
            "Results": row(self.output, actions.tool_button("population.output"), stretch=self.output),
        }
        buttons = row(self.start, self.stop, actions.button("population.open", "Open results…"))
        self._form = form(rows)
        self.add(self._form, row(self.mirror, self.more, stretch=self.mirror), self.extras, buttons, self.status)
        self._ticker = QTimer(self, interval=250, timerType=Qt.TimerType.CoarseTimer)
        self._ticker.timeout.connect(self._follow)
        self.method.chosen.connect(self._set_kind)
        self.template.chosen.connect(self._set_template)
        self.preset.chosen.connect(lambda preset: self._set(preset=preset))
        self.mirror.setChecked(True)
        self.folder.textChanged.connect(self._follow)
        context.workspace.pool.changed.connect(self._follow)
        self.store.watch(lambda d: [(i.key, i.name, i.visible, bool(i.landmarks)) for i in d.items], self._offer)
        self.store.watch(lambda document: document.registration, self._display)

    def _declare_actions(self) -> None:
        pool = self.context.workspace.pool
        self.context.actions.add(
            Action(
                "population.folder",
                "Choose the specimens…",
                "Choose the folder that holds the specimens",
                lambda: self._browse(self.folder, "The folder of specimens"),
                MENU,
                icon="folder-open-outline",
            ),
            Action(
                "population.output",
                "Choose where results go…",
                "Choose an empty folder, or that of an earlier run",
                lambda: self._browse(self.output, "The folder for the results"),
                MENU,
                icon="folder-open-outline",
            ),
            Action("population.run", "Run the study", "Fit every specimen", self._run, MENU, blocked=self._unready),
            Action(
                "population.stop",
                "Stop the study",
                "Stop now; the specimens that are done are kept for the next run",
                lambda: pool.cancel(RUN),
                MENU,
                blocked=lambda _: None if pool.find(RUN) else "No study is running.",
            ),
            Action(
                "population.open",
                "Open a study's results…",
                "Open the folder that a batch or an atlas wrote",
                self._open,
                MENU,
                blocked=self._busy,
            ),
        )

    @property
    def _specimens(self) -> Path | None:
        return typed_path(self.folder)

    @property
    def _output(self) -> Path | None:
        specimens = self._specimens
        return typed_path(self.output) or (specimens and specimens.parent / f"{specimens.name}-{self._kind}")

    @property
    def _host(self) -> Study | None:
        opened = self.studying.opened
        return (opened.study if opened.study.has_modes else opened.host) if opened else None

    def _first(self, document: Document) -> Item | None:
        chosen = document.find(self._template_key)
        if chosen or self._kind == "atlas":
            return chosen
        return next((item for item in document.items if item.landmarks), next(iter(document.items), None))

    def _others(self, document: Document) -> list[Item]:
        first = self._first(document)
        if self._kind != "batch" or not (first and first.landmarks):
            return []
        return [
            item for item in document.items if item is not first and item.visible and item.landmarks and not item.fit
        ]

    def _busy(self, _: Document) -> str | None:
        find = self.context.workspace.pool.find
        return "A study is running." if find(RUN) else "The landmarks are being saved." if find(WRITE) else None

    def _unready(self, document: Document) -> str | None:
        if not self._specimens:
            return "Choose a folder of specimens first."
        if self._kind == "project" and self._host is None:
            return "Open the results of an atlas first."
        lacking = self._kind == "batch" and not document.items
        return self._busy(document) or ("Open the template first, and its landmarks." if lacking else None)

    def _browse(self, field: QLineEdit, title: str) -> None:
        self.context.show_panel("Population")
        if folder := self.context.dialogs.open_folder(title):
            field.setText(str(folder))

    def _run(self) -> None:
        document, specimens, output = self.store.document, self._specimens, self._output
        assert specimens is not None
        assert output is not None
        try:
            options = self.extras.options()
        except InputError as error:
            self.store.notify(str(error), "error")
            return
        request = Request(
            kind=self._kind,
            specimens=specimens,
            output=output,
            templates=(
                *filter(None, [self._first(document)]),
                *self._others(document) * self.extras.several.isChecked(),
            ),
            settings=replace(effective_settings(document), mirror="auto" if self.mirror.isChecked() else "never"),
            options=options,
            workers=self.extras.workers(),
            calibration=typed_path(self.extras.by_hand),
            host=self._host if self._kind == "project" else None,
        )
        self.studying.run(request, lambda text: self.context.dialogs.ask(text, Button.Yes | Button.No) == Button.Yes)

    def _open(self) -> None:
        if folder := self.context.dialogs.open_folder("Open the results of a batch or an atlas"):
            self.studying.open(folder)

    def _set(self, **changes: str) -> None:
        self.store.update(registration=replace(self.store.document.registration, **changes))  # type: ignore[arg-type]

    def _set_kind(self, kind: StudyKind) -> None:
        self._kind = kind
        self._offer(self.store.document)

    def _set_template(self, key: str | None) -> None:
        self._template_key = key
        self._offer(self.store.document)

    def _display(self, document: Document) -> None:
        self.preset.display(document.registration.preset)

    def _offer(self, document: Document) -> None:
        first, typical = self._first(document), {None: TYPICAL} if self._kind == "atlas" else {}
        self.template.offer({**typical, **{item.key: item.name for item in document.items}})
        self.template.display(first and first.key)
        own = self._kind != "project"
        show_rows(self._form, {self.template: own, self.preset: own})
        self.mirror.setEnabled(own)
        self.extras.set_projecting(not own)
        self.extras.snap.setEnabled(bool(first and first.landmarks))
        self.extras.several.setEnabled(bool(self._others(document)))
        self._follow()

    def _follow(self) -> None:
        job, output = self.context.workspace.pool.find(RUN), self._output
        self.start.setHidden(job is not None)
        self.stop.setHidden(job is None)
        self.output.setPlaceholderText(output.name if output else "Beside the specimens")
        if job is None:
            self._ticker.stop()
            say(self.status, f"{EXPLANATIONS[self._kind]} {self._unready(self.store.document) or RESUMING}")
        else:
            self._ticker.start()
            say(self.status, job.status())
        self.context.actions.refresh()
