"""The registration settings that most users never need."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtWidgets import QCheckBox, QLineEdit, QVBoxLayout, QWidget

from homolog.app.jobs.registering import effective_settings
from homolog.app.state.document import Document
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, explained, form
from homolog.engine.errors import InputError
from homolog.engine.settings import RegistrationSettings

PRESET = "As the preset"
CHOICES: dict[str, tuple[str, dict[str | None, str], str]] = {
    "align": (
        "Alignment",
        {
            None: "Automatic",
            "pose": "Change the pose too",
            "similarity": "Move, turn and scale",
            "rigid": "Move and turn",
            "none": "None",
        },
        "What is done to the source before it is deformed",
    ),
    "mirror": (
        "Mirror",
        {"auto": "If that fits better", "never": "Never", "always": "Always"},
        "Whether the alignment may mirror the source, as for a left and a right bone",
    ),
    "overlap": (
        "Overlap",
        {"auto": "Automatic", "whole": "Both are whole", "partial": "One may be partial"},
        "Whether parts of either shape may have no counterpart, as in a broken specimen",
    ),
    "metric": (
        "Metric",
        {"auto": "Automatic", "normal-cycle": "Normal cycle", "varifold": "Varifold", "current": "Current"},
        "How the difference between the two shapes is measured",
    ),
}


def _lengths(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").replace(" %", "%").split())


LENGTH = "in the target's file units or as a percentage of its longest side"
FIELDS: dict[str, tuple[str, Callable[[str], object], str]] = {
    "widths": ("Widths", _lengths, f"How far the deformation reaches, {LENGTH}, such as 20%, 10%. Wider is stiffer."),
    "sigma": ("Sigma", str, f"The finest detail that is matched, {LENGTH}, such as 1%"),
    "data_weight": ("Fit weight", float, "A factor: above 1 fits more closely, below 1 deforms less"),
    "boundary_weight": (
        "Rim weight",
        float,
        "From 0, where an open surface's rim is only a crop, to 1, where it is anatomy",
    ),
    "m": ("m", int, "Match compressions of this many control points; 0 matches the whole shapes"),
    "iterations": ("Iterations", int, "The most steps that the fit may take"),
}


def changed_settings(document: Document) -> int:
    """How many of those that Advanced hides are not at their defaults."""
    settings, defaults = effective_settings(document), RegistrationSettings()
    return sum(getattr(settings, name) != getattr(defaults, name) for name in (*CHOICES, *FIELDS, "estimate_missing"))


def describe_settings(settings: Mapping[str, Any]) -> str:
    """In the words of the Advanced form.

    >>> describe_settings({"mirror": "always", "preset": "fine"})
    'Mirror: always, Preset: fine'
    """
    parts = []
    for name, value in settings.items():
        title = CHOICES[name][0] if name in CHOICES else FIELDS[name][0] if name in FIELDS else name.capitalize()
        words = CHOICES[name][1].get(value, "Automatic").lower() if name in CHOICES else value
        parts.append(f"{title}: {words}")
    return ", ".join(parts)


def _chosen(document: Document) -> Mapping[str, Any]:
    """What the preset made of its settings for the result on show, if that is the preset in use."""
    fit = document.result and document.result.fit
    if not fit or fit.settings.preset != document.registration.preset:
        return {}
    return {name: value for name, value in fit.report["chosen"].items() if getattr(fit.settings, name, 0) is None}


class Advanced(QWidget):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self._store = store = context.store
        context.actions.add(
            Action(
                "register.compressed",
                "Match compressed shapes",
                "Match control points, as the normal-cycle paper does, with the m and sigma of the Compress panel",
                lambda: store.update(compressed_matching=not store.document.compressed_matching),
                "Tools/Registration",
                checked=lambda document: document.compressed_matching,
            )
        )
        self.choices = {name: Choice(options, tip) for name, (_, options, tip) in CHOICES.items()}
        self.fields = {name: explained(QLineEdit(placeholderText=PRESET), tip) for name, (*_, tip) in FIELDS.items()}
        for name, choice in self.choices.items():
            choice.chosen.connect(partial(self._set, name))
        for name, field in self.fields.items():
            field.editingFinished.connect(partial(self._read, name))
        rows: dict[str, QWidget] = {CHOICES[name][0]: choice for name, choice in self.choices.items()}
        rows |= {FIELDS[name][0]: field for name, field in self.fields.items()}
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(form(rows))
        tip = "Give a landmark whose anatomy is gone the place that the warp suggests, marked as estimated"
        self.estimate = explained(QCheckBox("Estimate missing landmarks"), tip)
        self.estimate.clicked.connect(lambda wanted: self._set("estimate_missing", wanted))
        layout.addWidget(self.estimate)
        layout.addWidget(context.actions.check_box("register.compressed", "Use Compress's m and sigma"))
        store.watch(lambda d: (d.registration, d.compressed_matching, d.compression, _chosen(d)), self._fill)

    def _fill(self, document: Document) -> None:
        settings, defaults = effective_settings(document), RegistrationSettings()
        for name, choice in self.choices.items():
            choice.display(getattr(settings, name))
        self.estimate.setChecked(settings.estimate_missing)
        for name, field in self.fields.items():
            chosen = _chosen(document).get(name, getattr(defaults, name))
            figures = ", ".join(f"{number:.4g}" for number in np.atleast_1d(chosen)) if chosen is not None else ""
            field.setPlaceholderText(f"{figures} (preset)" if figures else PRESET)
            value = getattr(settings, name)
            text = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
            field.setText("" if value == getattr(defaults, name) else text)
            field.setEnabled(not (document.compressed_matching and name in ("m", "sigma")))

    def _read(self, name: str) -> None:
        title, parse, _ = FIELDS[name]
        text = self.fields[name].text().strip()
        try:
            self._set(name, parse(text) if text else getattr(RegistrationSettings(), name))
        except ValueError as error:
            cause = error if isinstance(error, InputError) else f"{text!r} is not a {'whole ' * (parse is int)}number"
            self._store.notify(f"{title}: {cause}.", "error")
        self._fill(self._store.document)

    def _set(self, name: str, value: Any) -> None:
        self._store.update(registration=replace(self._store.document.registration, **{name: value}))
