"""Plays and scrubs a registration's path, under the viewport."""

import math
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QFrame, QHBoxLayout

from homolog.app.scene.annotations import shortened
from homolog.app.state.document import Document
from homolog.app.state.fits import Fit
from homolog.app.state.morphs import Dial, Morph
from homolog.app.widgets.actions import Action, needs_course
from homolog.app.widgets.context import Context
from homolog.app.widgets.controls import Choice, Slider, label, say
from homolog.app.widgets.theme import icon

MENU = "Tools/Timeline"
SPEEDS = {speed: f"{speed:g}\N{MULTIPLICATION SIGN}" for speed in (0.25, 0.5, 1.0, 2.0, 4.0)}


class Timeline(QFrame):
    def __init__(self, context: Context) -> None:
        super().__init__()
        self.setObjectName("timeline")
        self._playback = playback = context.workspace.playback
        moves: tuple[tuple[str, str, str, Callable[[], None], str], ...] = (
            ("start", "Go to start", "Show the source after alignment alone", partial(playback.seek, 0.0), "["),
            ("back", "Step back", "Go back a twentieth of the path", partial(playback.step, -1), ","),
            ("play", "Play or pause", "Play the path from source to target, or pause", playback.toggle, "P"),
            ("forward", "Step forward", "Go on a twentieth of the path", partial(playback.step, 1), "."),
            ("end", "Go to end", "Show the finished registration", partial(playback.seek, 1.0), "]"),
        )
        icons = "skip-previous", "chevron-left", "", "chevron-right", "skip-next"
        layout = QHBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 4)
        layout.setSpacing(2)
        actions = context.actions
        for (name, text, tip, run, keys), picture in zip(moves, icons, strict=True):
            actions.add(Action(f"timeline.{name}", text, tip, run, MENU, keys, picture, needs_course))
            layout.addWidget(actions.tool_button(f"timeline.{name}"))
        self._play = actions["timeline.play"]
        tip = "Start again at the end"
        actions.add(
            Action(
                "timeline.loop",
                "Loop",
                tip,
                self._flip_loop,
                MENU,
                None,
                "repeat",
                needs_course,
                lambda _: playback.loop,
            )
        )
        self.time = Slider(0, 1, "Time along the path: 0 is the alignment alone, 1 the whole warp", decimals=2)
        self.time.slider.setAccessibleName("Time")
        self.phase = label(
            role="muted", tip="Limbs are first swung into the target's pose, and the shape is then deformed"
        )
        self.phase.setWordWrap(False)
        self.phase.setFixedWidth(self.fontMetrics().horizontalAdvance("Deforming  "))
        self._dial = Dial()
        self.speed = Choice(SPEEDS, "Playback speed")
        self.speed.setMinimumContentsLength(3)
        self.speed.display(playback.speed)
        layout.addSpacing(6)
        layout.addWidget(self.phase)
        layout.addWidget(self.time, 1)
        layout.addSpacing(6)
        layout.addWidget(actions.tool_button("timeline.loop"))
        layout.addWidget(self.speed)
        self.time.moved.connect(lambda reading: playback.seek(self._dial.time_of(reading)))
        self.speed.chosen.connect(partial(setattr, playback, "speed"))
        context.store.watch(lambda document: (document.playing, document.dark, document.course), self._follow)
        context.store.watch(lambda document: document.view.time, self._tell_time)

    def _flip_loop(self) -> None:
        self._playback.loop = not self._playback.loop

    def _follow(self, document: Document) -> None:
        self._play.setIcon(icon("pause" if document.playing else "play", document.dark))
        course = document.course
        self._dial = dial = course.dial if isinstance(course, Morph) else Dial()
        self.time.set_range(dial.first, dial.last, max(0, 2 - math.floor(math.log10(dial.last - dial.first))))
        self.time.box.setPrefix(f"{shortened(dial.name, 24)} = ")
        self.time.box.setFixedWidth(self.time.box.sizeHint().width())
        self._tell_time(document)
        if self.parent() or not course:
            self.setVisible(course is not None)

    def _tell_time(self, document: Document) -> None:
        course, time = document.course, document.view.time
        self.time.display(self._dial.reading(time))
        begins = course.warp.geodesic_begins if isinstance(course, Fit) else 0
        say(self.phase, "" if not begins else "Posing" if time < begins else "Deforming")
