"""Runs a registration, shows it as it goes, and keeps its result."""

import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Signal

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.state.document import Document, LiveFit
from homolog.app.state.fits import Fit, Loss
from homolog.app.state.geometry import Geometry
from homolog.app.state.items import Item
from homolog.app.state.numbers import short
from homolog.app.state.regions import subject_of
from homolog.app.state.results import result_item, showing_result
from homolog.app.state.store import Store
from homolog.engine.progress import portion
from homolog.engine.settings import RegistrationSettings

if TYPE_CHECKING:
    from homolog.engine.registration import FitStep

CHANNEL = "register"
PREVIEW_SECONDS = 0.05
"""The least time between previews."""
PREVIEW_SHARE = 0.12
"""The most of its time that a fit gives to drawing, which under software rendering uses the same cores."""


def effective_settings(document: Document) -> RegistrationSettings:
    """With compressed matching on, m and sigma are those of the Compress panel's sliders."""
    if not document.compressed_matching:
        return document.registration
    return replace(document.registration, m=document.compression.m, sigma=document.compression.sigma)


class Registering(Service):
    finished = Signal()

    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store, pool)
        self._stop = threading.Event()
        self._frame_seconds = 0.0

    def pace(self, frame_seconds: float) -> None:
        self._frame_seconds = frame_seconds

    def start(self) -> None:
        source, target = self.document.source, self.document.target
        assert source is not None
        assert target is not None
        self._submit(LiveFit(source.as_party(), target.as_party()), effective_settings(self.document), None)

    def resume(self) -> None:
        """Take the displayed result further, with the settings that made it."""
        item = self.document.result
        assert item is not None
        assert item.fit is not None
        fit = item.fit
        settings = replace(fit.settings, device=self.document.registration.device)
        self._submit(LiveFit(fit.source, fit.target, item.key, losses=fit.losses), settings, fit)

    def remedy(self, changes: Mapping[str, Any]) -> None:
        """Register the displayed result's shapes again, as they are now, with some of its settings changed."""
        document, item = self.document, self.document.result
        assert item is not None
        assert item.fit is not None
        source, target = (document.find(party.key) for party in (item.fit.source, item.fit.target))
        assert source is not None
        assert target is not None
        settings = replace(item.fit.settings, **changes, device=document.registration.device)
        document = replace(document, source_key=source.key, target_key=target.key)
        self.store.edit("Try a remedy", document.showing_only([source.key, target.key]).presented())
        self._submit(LiveFit(source.as_party(), target.as_party()), settings, None)

    def stop(self) -> None:
        """End early, and keep the fit so far."""
        self._stop.set()
        if self.document.live:
            self.store.update(live=replace(self.document.live, stopping=True))

    def _submit(self, live: LiveFit, settings: RegistrationSettings, earlier: Fit | None) -> None:
        self._stop = threading.Event()
        work = partial(self._register, live, settings, earlier, self._stop)
        keys = [key for key in (live.source.key, live.target.key, live.replaces) if self.document.find(key) and key]
        self.pool.submit(CHANNEL, "Registering", work, self._keep, abandoned=self._forget, keys=keys, precious=True)
        self.store.set(self.document.starting(live))

    def _register(
        self, live: LiveFit, settings: RegistrationSettings, earlier: Fit | None, stop: threading.Event, job: Job
    ) -> Item:
        from homolog.engine.registration import register

        losses = list(live.losses)
        stages, iterations = (losses[-1][0] + 1, losses[-1][1]) if losses else (0, 0)
        drawn = threading.Event()
        drawn.set()
        due = 0.0

        def on_step(step: "FitStep") -> None:
            nonlocal due
            if len(losses) > len(live.losses) and iterations + step.iteration <= losses[-1][1]:
                del losses[len(live.losses) :]  # The fit has begun again, on the CPU.
            losses.append((stages + step.stage, iterations + step.iteration, float(step.loss)))
            if drawn.is_set() and time.monotonic() >= due:
                drawn.clear()
                job.post(partial(self._preview, Geometry.of(step.preview), tuple(losses), drawn))
                due = time.monotonic() + min(max(PREVIEW_SECONDS, self._frame_seconds / PREVIEW_SHARE), 1)

        registration = register(
            subject_of(live.source),
            subject_of(live.target),
            settings,
            source_landmarks=live.source.landmarks,
            target_landmarks=live.target.landmarks,
            resume=earlier.warp if earlier else None,
            progress=portion(job, 0, 0.92),
            on_step=on_step,
            should_stop=stop.is_set,
        )
        return result_item(registration, live.source, live.target, tuple(losses), portion(job, 0.92, 1))

    def _preview(self, geometry: Geometry, losses: tuple[Loss, ...], drawn: threading.Event) -> None:
        drawn.set()
        if live := self.document.live:
            document = replace(self.document, live=replace(live, geometry=geometry, losses=losses))
            self.store.set(document.fitted() if live.geometry is None and not live.replaces else document)

    def _keep(self, item: Item) -> None:
        live, document = self.document.live, self.document
        assert live is not None
        assert item.fit is not None
        document = showing_result(document.without([live.replaces] if live.replaces else []), item)
        self.store.edit("Register", document if live.replaces else document.fitted())
        report = item.fit.report
        self.store.notify(f"Registered {item.name}: mean distance {short(report['mean_distance'])}.", "log")
        for sentence in (*report["notes"], *report["warnings"]):  # The panel shows them.
            self.store.notify(sentence, "log")
        self.finished.emit()

    def _forget(self) -> None:
        live, document = self.document.live, replace(self.document, live=None)
        self.store.set(document.presented() if live and live.geometry and not live.replaces else document)
