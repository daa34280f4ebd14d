"""One file that restores a document without any of the files that it came from.

It is an .npz of plain arrays, one of which, `manifest`, is JSON that refers to the others by a prefix.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from PIL import ImageColor

from homolog.app.state.camera import Camera, vector
from homolog.app.state.document import Colouring, Document, View
from homolog.app.state.fits import Fit, Party, Pose, trace
from homolog.app.state.geometry import Drawable
from homolog.app.state.items import Item, Mode
from homolog.engine.formats import shape_from_arrays, shape_to_arrays
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import CompressionSettings, RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.signatures.settings import SearchSettings
from homolog.engine.storage import open_archive, save_archive

SESSION_SUFFIX = ".homolog"
KIND = "session"
VERSION = 1

Record = dict[str, Any]


def is_session(path: Path) -> bool:
    return path.suffix.lower() == SESSION_SUFFIX


def save_session(path: Path, document: Document) -> None:
    writer = _Writer()
    manifest = {
        "items": [writer.item(item) for item in document.items],
        "selected": document.selected,
        "source": document.source_key,
        "target": document.target_key,
        "view": asdict(document.view),
        "camera": asdict(document.camera),
        "compression": asdict(document.compression),
        "registration": asdict(document.registration),
        "compressed_matching": document.compressed_matching,
        "search": asdict(document.search),
    }
    text = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    save_archive(path, KIND, VERSION, {"manifest": text, **writer.arrays})


def load_session(path: Path, progress: Progress = silent) -> Document:
    with open_archive(path, KIND, VERSION) as archive:
        manifest = json.loads(archive["manifest"].tobytes())
        reader, items, total = _Reader(archive), [], len(manifest["items"])
        for index, record in enumerate(manifest["items"]):
            progress(index / total, f"Opening {path.name}")
            items.append(reader.item(record, portion(progress, index / total, (index + 1) / total)))
        return Document(
            items=tuple(items),
            selected=tuple(map(str, manifest["selected"])),
            source_key=manifest["source"],
            target_key=manifest["target"],
            view=_view(manifest["view"]),
            camera=_camera(manifest["camera"]),
            compression=CompressionSettings(**manifest["compression"]),
            registration=_registration_settings(manifest["registration"]),
            compressed_matching=bool(manifest["compressed_matching"]),
            search=SearchSettings(**manifest["search"]),
        )


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._prefixes: dict[Drawable, str] = {}

    def item(self, item: Item) -> Record:
        style = {name: getattr(item, name) for name in ("visible", "colour", "file_colours", "opacity", "mode")}
        return {**self._party(item.as_party()), **style, "fit": item.fit and self._fit(item.fit)}

    def _party(self, party: Party) -> Record:
        if party.drawable not in self._prefixes:
            self._prefixes[party.drawable] = self._store(shape_to_arrays(party.drawable.shape))
        marks = party.landmarks
        return {
            "key": party.key,
            "name": party.name,
            "shape": self._prefixes[party.drawable],
            "path": party.path,
            "landmarks": marks and {**asdict(marks), "points": marks.points.tolist()},
            "landmarks_path": party.landmarks_path,
        }

    def _fit(self, fit: Fit) -> Record:
        return {
            "source": self._party(fit.source),
            "target": self._party(fit.target),
            "settings": asdict(fit.settings),
            "warp": self._store(fit.warp.to_arrays()),
            "distances": self._store({"values": fit.end.distances}),
            "report": dict(fit.report),
            "losses": fit.losses,
        }

    def _store(self, arrays: Mapping[str, Any]) -> str:
        prefix = f"part{len(self.arrays)}/"
        self.arrays.update({prefix + name: array for name, array in arrays.items()})
        return prefix


class _Reader:
    def __init__(self, archive: Mapping[str, Any]) -> None:
        self._archive = archive
        self._drawables: dict[str, Drawable] = {}

    def item(self, record: Record, progress: Progress) -> Item:
        party = self._party(record)
        ImageColor.getrgb(str(record["colour"]))
        return Item(
            **{field.name: getattr(party, field.name) for field in fields(party)},
            visible=bool(record["visible"]),
            colour=record["colour"],
            file_colours=bool(record["file_colours"]),
            opacity=_share(record["opacity"]),
            mode=_one_of(record["mode"], Mode),
            fit=record["fit"] and self._fit(record["fit"], party.drawable, progress),
        )

    def _party(self, record: Record) -> Party:
        prefix, marks = record["shape"], record["landmarks"]
        if prefix not in self._drawables:
            self._drawables[prefix] = Drawable.of(shape_from_arrays(self._part(prefix)))
        if marks:
            labels = tuple(map(str, marks["labels"]))
            points = np.array(marks["points"], float).reshape(len(labels), 3)
            missing = tuple((int(row), str(label)) for row, label in marks["missing"])
            marks = Landmarks(labels, points, marks["convention"], marks["name"], missing, bool(marks["labelled"]))
        drawable = self._drawables[prefix]
        return Party(str(record["key"]), str(record["name"]), drawable, marks, record["path"], record["landmarks_path"])

    def _fit(self, record: Record, moved: Drawable, progress: Progress) -> Fit:
        from homolog.engine.registration import Warp

        source, target = self._party(record["source"]), self._party(record["target"])
        warp = Warp.from_arrays(self._part(record["warp"]))
        start = warp.alignment.apply(source.drawable.shape.vertices)
        end = Pose(moved.detail, start, self._part(record["distances"])["values"].reshape(len(start)))
        losses = tuple((int(stage), int(iteration), float(loss)) for stage, iteration, loss in record["losses"])
        settings = _registration_settings(record["settings"])
        return Fit(source, target, settings, warp, record["report"], losses, trace(source, target, warp, progress), end)

    def _part(self, prefix: str) -> Record:
        return {name.removeprefix(prefix): self._archive[name] for name in self._archive if name.startswith(prefix)}


def _view(record: Record) -> View:
    view = View(**record)
    return replace(view, time=_share(view.time), colouring=_one_of(view.colouring, Colouring))


def _camera(record: Record) -> Camera:
    camera = Camera(vector(record["centre"]), float(record["span"]), vector(record["back"]), vector(record["up"]))
    if not (
        camera.span > 0 and np.isfinite([*camera.centre, camera.span]).all() and np.cross(camera.up, camera.back).any()
    ):
        raise ValueError("the camera is not valid")
    return camera


def _registration_settings(record: Record) -> RegistrationSettings:
    settings = RegistrationSettings(**record)
    return replace(settings, widths=tuple(settings.widths) if settings.widths else None)


def _share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{value} is not between 0 and 1")
    return value


def _one_of(value: str, choices: object) -> Any:
    if value not in get_args(choices):
        raise ValueError(f"{value!r} is not known")
    return value
