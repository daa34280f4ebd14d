"""Writes shapes, landmarks, control points, tables and pictures."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from homolog.app.jobs.pool import Job
from homolog.app.jobs.service import Service
from homolog.app.state.document import ControlPoints
from homolog.app.state.items import Item
from homolog.engine.errors import InputError
from homolog.engine.formats import save, save_landmarks, write_csv


class Exporting(Service):
    def write(self, path: Path, work: Callable[[Job], object], then: Callable[[], object] | None = None) -> None:
        """Run `work`, which writes `path`, and say when it is done. The file of a shape in the list is refused."""
        inputs = [Path(item.path) for item in self.document.items if item.path]

        def guarded(job: Job) -> None:
            if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
                raise InputError(f"{path}: is the file of an open shape, which is never replaced; choose another name")
            work(job)

        def done(_: None) -> None:
            self.store.notify(f"Wrote {path.name}.")
            if then:
                then()

        self.pool.submit(f"write {path}", f"Writing {path.name}", guarded, done, interrupt=False, precious=True)

    def shape(self, path: Path, item: Item, time: float = 1.0) -> None:
        """A result is written as it lies at `time`."""

        def work(_: Job) -> None:
            save(
                item.fit.warp.carry(item.fit.source.drawable.shape, time) if item.fit and time < 1 else item.shape, path
            )

        self.write(path, work)

    def landmarks(self, path: Path, item: Item) -> None:
        landmarks = item.landmarks
        assert landmarks is not None

        def work(_: Job) -> None:
            save_landmarks(landmarks, path)

        def remember() -> None:
            # Whoever's landmarks this file held before now have none, and count as unsaved.
            name, items = str(path.resolve()), self.document.items
            document = self.document.with_items([i.key for i in items if i.landmarks_path == name], landmarks_path=None)
            self.store.set(document.with_items([i.key for i in items if i.landmarks is landmarks], landmarks_path=name))

        self.write(path, work, remember)

    def control_points(self, path: Path, points: ControlPoints) -> None:
        compression = points.compression
        if path.suffix.lower() != ".csv":
            self.write(path, lambda _: compression.save(path))
            return
        header = ["x", "y", "z", *(f"w{index + 1}" for index in range(compression.weights.shape[1]))]
        rows = zip(compression.centres.tolist(), compression.weights.tolist(), strict=True)
        self.table(path, header, ([*centre, *weights] for centre, weights in rows))

    def table(self, path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        def work(_: Job) -> None:
            write_csv(path, header, rows)

        self.write(path, work)
