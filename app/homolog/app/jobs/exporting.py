"""Writes shapes, landmarks, control points, tables and pictures."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from homolog.app.jobs.pool import Job
from homolog.app.jobs.service import Service
from homolog.app.scene.plots import Bars, Line, save_plot
from homolog.app.state.document import ControlPoints
from homolog.app.state.items import Item
from homolog.app.state.marking import shown_landmarks
from homolog.app.state.readings import exported_arrays
from homolog.engine.errors import InputError
from homolog.engine.formats import save, save_landmarks, write_csv
from homolog.engine.shapes.vertex_arrays import with_arrays


class Exporting(Service):
    def write(self, path: Path, work: Callable[[Job], object], then: Callable[[], object] | None = None) -> None:
        """Run `work`, which writes `path`, and say when it is done. The file of a shape in the list is refused."""
        inputs = [Path(item.path) for item in (*self.document.items, *self.document.shown) if item.path]

        def guarded(job: Job) -> None:
            if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
                raise InputError(f"{path}: is the file of an open shape, which is never replaced; choose another name")
            work(job)

        def done(_: None) -> None:
            self.store.notify(f"Wrote {path.name}.")
            if then:
                then()

        self.pool.submit(f"write {path}", f"Writing {path.name}", guarded, done, interrupt=False, precious=True)

    def shape(self, path: Path, item: Item) -> None:
        """With every colouring as a vertex array, and as it lies at the timeline's moment."""
        document = self.document
        fit, time = item.fit, document.view.time if item is document.running else 1.0

        def work(job: Job) -> None:
            shape, pose = item.shape, None
            if fit and time < 1:
                shape, pose = fit.warp.carry(fit.source.drawable.shape, time), fit.detail_at(time, job)
            elif item.morph and time < 1:
                shape, pose = item.morph.shape_at(time), item.morph.detail_at(time)
            save(with_arrays(shape, exported_arrays(document, item, pose)), path)

        self.write(path, work)

    def landmarks(self, path: Path, item: Item) -> None:
        """The displayed result's are written as they lie at the timeline's moment."""
        document, landmarks = self.document, item.landmarks
        at_rest = item is not document.result or document.view.time == 1

        def work(_: Job) -> None:
            shown = shown_landmarks(document, item, exactly=True)
            assert shown is not None
            save_landmarks(shown, path, on=item.shape)

        def remember() -> None:
            # Whoever's landmarks this file held before now have none, and count as unsaved.
            name, items = str(path.resolve()), self.document.items
            document = self.document.with_items([i.key for i in items if i.landmarks_path == name], landmarks_path=None)
            held = [i.key for i in items if at_rest and i.landmarks is landmarks]
            self.store.set(document.with_items(held, landmarks_path=name))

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

    def plot(self, path: Path, x_title: str, y_title: str, content: Sequence[Line] | Bars) -> None:
        self.write(path, lambda _: save_plot(path, x_title, y_title, content))
