"""Says where the computing is done, and passes on what the engine survived, such as a fall back to the CPU."""

import logging
from collections.abc import Callable

from PySide6.QtCore import Qt, Signal

from homolog.app.jobs.pool import Job, Pool
from homolog.app.jobs.service import Service
from homolog.app.state.store import Store
from homolog.engine.errors import NOTICES, DeviceError
from homolog.engine.settings import Device

CHANNEL = "device"


class Forward(logging.Handler):
    def __init__(self, send: Callable[[str], None]) -> None:
        super().__init__()
        self._send = send

    def emit(self, record: logging.LogRecord) -> None:
        self._send(self.format(record))


class Computing(Service):
    described = Signal(str)
    _noticed = Signal(str)

    def __init__(self, store: Store, pool: Pool) -> None:
        super().__init__(store, pool)
        self._noticed.connect(self._tell, Qt.ConnectionType.QueuedConnection)
        self._handler = Forward(self._noticed.emit)
        logging.getLogger(NOTICES).addHandler(self._handler)

    @property
    def device(self) -> Device:
        return self.document.registration.device

    def choose(self, device: Device) -> None:
        self.store.set(self.document.on_device(device))

    def start(self) -> None:
        """Call once the engine is loaded."""
        self.store.watch(lambda _: self.device, lambda _: self._describe())

    def close(self) -> None:
        logging.getLogger(NOTICES).removeHandler(self._handler)

    def _tell(self, text: str) -> None:
        self.store.notify(text, "warning")
        self._describe()

    def _describe(self) -> None:
        device = self.device

        def work(job: Job) -> str | DeviceError:
            from homolog.engine.kernels.devices import describe_device

            try:
                return describe_device(device, job)
            except DeviceError as error:
                return error

        self.pool.submit(CHANNEL, "Checking the device", work, self._adopt)

    def _adopt(self, answer: str | DeviceError) -> None:
        if isinstance(answer, str):
            self.described.emit(answer)
        else:
            self.store.notify(f"The CPU is used instead of the GPU: {answer}", "warning")
            self.choose("cpu")
