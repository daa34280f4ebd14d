"""Tests whether shape depends on the user's own columns, and shows where."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QLineEdit, QTreeWidgetItem

from homolog.app.jobs.analysing import CHANNEL
from homolog.app.state.document import Document
from homolog.app.state.numbers import short
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, Slider, column, explained, form, label, row, say, show_rows, table
from homolog.app.widgets.panels.population.page import MENU, Page

if TYPE_CHECKING:
    from homolog.engine.populations.statistics.results import TermResult

COLUMNS = {
    "Term": "Each is tested after those above it. Click one to see its map.",
    "df": "Degrees of freedom",
    "R\N{SUPERSCRIPT TWO}": "The share of all variation in shape that it accounts for",
    "F": "Its variation against what is left unexplained",
    "p": "How often shuffled specimens give an F as large",
}


class StatisticsPage(Page):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._analysing = context.workspace.analysing
        tip = "What shape may depend on: size, or your own columns. Join them with +, or with * for an interaction."
        self.model = explained(QLineEdit("log(size)"), tip)
        self.individual = Choice({}, "If some specimens are visits of one individual: the column that says whose")
        self._declare_actions()
        actions = context.actions
        self.columns, self.verdict, self.notes = label(role="muted"), label(), label(role="warning")
        self.table = table(COLUMNS, "Terms")
        self.table.setFixedHeight(5 * (self.fontMetrics().height() + 8))
        self.ends = [Choice({}, f"The shape at which the timeline {end}") for end in ("starts", "ends")]
        self.exaggeration = Slider(1, 10, "Draw the change this many times as large as it is", decimals=1)
        self._morph = form({"Morph": row(*self.ends), "Magnify": self.exaggeration})
        save = actions.button("export.statistics", "Save the results…")
        self._outcome = column(self.table, self.verdict, self.notes, self._morph, save)
        self._form = form({"Model": self.model, "Individual": self.individual})
        buttons = row(
            actions.button("population.traits", "Table…"), actions.button("population.test", "Test", primary=True)
        )
        self.add(self.columns, self._form, buttons, self._outcome)
        self.model.returnPressed.connect(actions["population.test"].trigger)
        self.table.itemSelectionChanged.connect(self._choose_term)
        for signal in (self.ends[0].chosen, self.ends[1].chosen, self.exaggeration.moved):
            signal.connect(self._show)
        self.studying.opened_one.connect(self._offer)
        self.studying.read_traits.connect(self._offer)
        self._analysing.changed.connect(self._fill)
        self._offer()
        self._fill()

    def needs(self, document: Document) -> str | None:
        return self.needs_study(document)

    def entered(self) -> None:
        self._show()

    def _declare_actions(self) -> None:
        self.context.actions.add(
            Action(
                "population.test",
                "Test the model",
                "Test each term of the model by permutation (Procrustes ANOVA), and map where shapes differ",
                lambda: self._analysing.test(self.model.text(), self.individual.value),
                MENU,
                blocked=lambda d: "A test is running." if self.context.workspace.pool.find(CHANNEL) else self.needs(d),
            ),
            Action(
                "export.statistics",
                "Results of the test…",
                "Write the table, the maps, the groups' mean shapes and a report into a folder",
                self._save,
                "Export/Population",
                blocked=lambda _: None if self._analysing.found else "Test a model first.",
            ),
        )

    @property
    def _term(self) -> "TermResult | None":
        found, rows = self._analysing.found, self.table.selectionModel().selectedRows()
        return found.terms[rows[0].row()] if found and rows else None

    def _offer(self) -> None:
        names = [trait.name for trait in self.studying.traits]
        self.individual.offer({None: "Each specimen is another", **{name: name for name in names}})
        show_rows(self._form, {self.individual: names})
        hint = (
            f"The model may use: {', '.join(['size', *names])}."
            if names
            else "Open your table of specimens to test its columns."
        )
        self.columns.setText(hint)

    def _fill(self) -> None:
        found = self._analysing.found
        self.table.clear()
        self._outcome.setHidden(found is None)
        self.context.actions.refresh()
        if found is None:
            return
        for each in (term.row for term in found.terms):
            figures = ("" if value is None else short(value, 2) for value in (each.r2, each.f, each.p))
            line = QTreeWidgetItem(self.table, [each.term, str(each.df), *figures])
        say(self.notes, " ".join(found.notes))
        self.table.setCurrentItem(line)

    def _choose_term(self) -> None:
        term, found = self._term, self._analysing.found
        if not (term and found):
            return
        share, calls = found.significant_share(term), term.classification
        where = (
            f"It changes {short(100 * share, 2)} % of the surface significantly."
            if share
            else "No one place differs significantly."
        )
        right = (
            f" Shape tells the group of {calls.accuracy:.0%} of the specimens; chance gives {calls.chance:.0%}."
            if calls
            else ""
        )
        self.verdict.setText(where + right)
        for index, end in enumerate(self.ends):
            end.offer({name: name for name in term.shapes})
            end.display(list(term.shapes)[index] if len(term.shapes) > 1 else None)
        self._morph.setHidden(len(term.shapes) < 2)
        self._show()

    def _show(self) -> None:
        if term := self._term:
            first, last = (end.value for end in self.ends)
            self._analysing.show(term, (first, last) if first != last else None, self.exaggeration.box.value())

    def _save(self) -> None:
        found = self._analysing.found
        if found and (folder := self.context.dialogs.results_folder("Save the test's results in a folder")):
            self.context.workspace.exporting.write(folder, lambda _: found.save(folder))
