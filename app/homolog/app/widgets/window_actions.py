"""The actions that concern the window itself: its layout, its theme and its help."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QDockWidget

from homolog.app.state.document import Document
from homolog.app.widgets.actions import Action
from homolog.app.widgets.context import Context
from homolog.app.widgets.help import KeysDialog
from homolog.app.widgets.palette import Palette
from homolog.app.widgets.theme import ThemeChoice
from homolog.engine import __version__
from homolog.engine.settings import Device

THEMES: dict[ThemeChoice, str] = {"system": "As the system", "light": "Light", "dark": "Dark"}
DEVICES: dict[Device, str] = {"auto": "Automatic", "cpu": "CPU", "cuda": "NVIDIA GPU"}
ABOUT = f"Homolog {__version__} compares 3D shapes by their axes, signatures and deformations."


def declare_layout_actions(context: Context, docks: Mapping[str, QDockWidget], reset: Callable[[], None]) -> None:
    def flip(dock: QDockWidget) -> None:
        dock.setVisible(dock.isHidden())

    def is_shown(dock: QDockWidget, _: Document) -> bool:
        return not dock.isHidden()

    add = partial(Action, menu="View/Window")
    for title, dock in docks.items():
        tip, keys = f"Show or hide the {title} part of the window", "Ctrl+L" if title == "Log" else None
        run, checked = partial(flip, dock), partial(is_shown, dock)
        context.actions.add(add(f"dock.{title.lower()}", title, tip, run, shortcut=keys, checked=checked))
    context.actions.add(add("dock.reset", "Reset the layout", "Put every part back where it began", reset))


def declare_theme_actions(context: Context, apply: Callable[[], None]) -> None:
    def choose(choice: ThemeChoice) -> None:
        context.preferences.keep("theme", choice)
        apply()
        context.actions.refresh()

    def is_chosen(choice: ThemeChoice, _: Document) -> bool:
        return choice == context.preferences.theme

    add = partial(Action, tip="Choose the window's colours", menu="View/Theme")
    for choice, text in THEMES.items():
        run, checked = partial(choose, choice), partial(is_chosen, choice)
        context.actions.add(add(f"theme.{choice}", text, run=run, checked=checked))


def declare_device_actions(context: Context) -> None:
    computing = context.workspace.computing

    def choose(device: Device) -> None:
        context.preferences.keep("device", device)
        computing.choose(device)

    def is_chosen(device: Device, _: Document) -> bool:
        return device == computing.device

    computing.choose(next((device for device in DEVICES if device == context.preferences.text("device")), "auto"))
    tip = "Choose where the computing is done. Automatic uses a GPU once it has agreed with the CPU in a trial."
    for device, text in DEVICES.items():
        run, checked = partial(choose, device), partial(is_chosen, device)
        context.actions.add(Action(f"device.{device}", text, tip, run, "Tools/Device", checked=checked))


def declare_help_actions(context: Context) -> None:
    actions, window = context.actions, context.dialogs.window

    def back_out() -> None:
        document = context.document
        busy = document.tool or document.playing or document.ruler
        rested = replace(document, tool=None, ruler=None, playing=False)
        context.store.set(rested if busy else replace(rested, landmark=None).listing())

    actions.add(
        Action(
            "edit.escape",
            "Back out",
            "Put the tool down and pause, or else go back to the list's shapes",
            back_out,
            "Edit",
            "Esc",
            starts_group=True,
        ),
        Action(
            "help.keys",
            "Mouse and keys",
            "List what the mouse and the keys do",
            lambda: KeysDialog(actions, window).show(),
            "Help",
            "F1",
            "help-circle-outline",
        ),
        Action(
            "help.palette",
            "Find a command…",
            "Search all commands by name",
            lambda: Palette(actions, window).open(),
            "Help",
            "Ctrl+K | Ctrl+Shift+P",
            "magnify",
        ),
        Action("help.about", "About Homolog", "Say which version this is", lambda: context.store.notify(ABOUT), "Help"),
    )
