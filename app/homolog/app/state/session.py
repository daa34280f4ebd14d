"""One file that restores a document without any of the files that it came from.

It is an .npz of plain arrays, one of which, `manifest`, is JSON that refers to the others by a prefix.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
from PIL import ImageColor

from homolog.app.state.camera import Camera, vector
from homolog.app.state.document import Document
from homolog.app.state.fits import Fit, Party
from homolog.app.state.geometry import Drawable
from homolog.app.state.items import MILLIMETRES, Compared, Item, Mode
from homolog.app.state.morphs import Dial, Morph
from homolog.app.state.quantities import FILE_COLOURS, PLAIN, Colouring, Quantity
from homolog.app.state.results import make_fit
from homolog.app.state.skins import Skin
from homolog.app.state.viewing import Section, View
from homolog.engine.formats import shape_from_arrays, shape_to_arrays
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.settings import CompressionSettings, Device, RegistrationSettings
from homolog.engine.shapes.landmarks import Landmarks
from homolog.engine.shapes.mesh import check_indices
from homolog.engine.signatures.settings import SearchSettings
from homolog.engine.storage import open_archive, save_archive

SESSION_SUFFIX = ".homolog"
KIND = "session"
VERSION = 2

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


def load_session(path: Path, progress: Progress = silent, device: Device = "auto") -> Document:
    with open_archive(path, KIND, VERSION) as archive:
        manifest = json.loads(archive["manifest"].tobytes())
        if archive["format_version"] == 1:
            _upgrade_version_1(manifest)
        reader, items, total = _Reader(archive, device), [], len(manifest["items"])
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
            registration=RegistrationSettings.from_stored(manifest["registration"]),
            compressed_matching=bool(manifest["compressed_matching"]),
            search=SearchSettings(**manifest["search"]),
        ).on_device(device)


def _upgrade_version_1(manifest: Record) -> None:
    """It had one colouring for all results, and neither units, regions nor comparisons."""
    view = manifest["view"]
    area = "scaled_area_ratio" if view.pop("include_scale") else "area_ratio"
    by = {"distance": "distance", "displacement": "displacement", "area": area, "plain": PLAIN}[view.pop("colouring")]
    del view["local_range"]
    manifest["camera"]["aside"] = 0, 0, 0
    for item in manifest["items"]:
        fit = item["fit"]
        colouring = {"by": by if fit else FILE_COLOURS if item["file_colours"] else PLAIN}
        item.update(note="", colouring=colouring, quantities=[], compared=None, morph=None)
        for party in (item, fit["source"], fit["target"]) if fit else (item,):
            party.update(unit="", ignored=None, skin=None)


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._prefixes: dict[Drawable | Skin, str] = {}

    def item(self, item: Item) -> Record:
        compared = item.compared
        return {
            **self._party(item.as_party()),
            **{name: getattr(item, name) for name in ("note", "visible", "colour", "opacity", "mode")},
            "colouring": asdict(item.colouring),
            "quantities": [asdict(each) | {"values": self._values(each.values)} for each in item.quantities],
            "fit": item.fit and self._fit(item.fit),
            "compared": compared and self._origin(compared),
            "morph": item.morph and {"frames": self._values(item.morph.frames), "dial": item.morph.dial},
        }

    def _party(self, party: Party) -> Record:
        drawable, skin = party.drawable, party.drawable.skin
        if drawable not in self._prefixes:
            self._prefixes[drawable] = self._store(shape_to_arrays(drawable.shape))
        if skin and skin not in self._prefixes:
            self._prefixes[skin] = self._store(vars(skin))
        return {
            **{name: getattr(party, name) for name in ("key", "name", "path", "landmarks_path", "unit")},
            "shape": self._prefixes[drawable],
            "skin": skin and self._prefixes[skin],
            "landmarks": party.landmarks and party.landmarks.to_record(),
            "ignored": None if party.ignored is None else self._values(party.ignored),
        }

    def _origin(self, work: Fit | Compared) -> Record:
        return {"source": self._party(work.source), "target": self._party(work.target), "report": dict(work.report)}

    def _fit(self, fit: Fit) -> Record:
        return {
            **self._origin(fit),
            "settings": asdict(fit.settings),
            "warp": self._store(fit.warp.to_arrays()),
            "distances": self._values(fit.end.distances),
            "losses": fit.losses,
        }

    def _values(self, values: Any) -> str:
        return self._store({"values": values})

    def _store(self, arrays: Mapping[str, Any]) -> str:
        prefix = f"part{len(self.arrays)}/"
        self.arrays.update({prefix + name: array for name, array in arrays.items()})
        return prefix


class _Reader:
    def __init__(self, archive: Mapping[str, Any], device: Device) -> None:
        self._archive, self._device = archive, device
        self._drawables: dict[str, Drawable] = {}

    def item(self, record: Record, progress: Progress) -> Item:
        origin, compared = record["fit"] or record["compared"], record["compared"]
        party = self._party(record, self._party(origin["source"]).drawable if origin else None)
        ImageColor.getrgb(str(record["colour"]))
        return Item.of_party(
            party,
            note=str(record["note"]),
            visible=bool(record["visible"]),
            colour=record["colour"],
            colouring=Colouring(**record["colouring"]),
            quantities=tuple(self._quantity(each, party.drawable) for each in record["quantities"]),
            opacity=_share(record["opacity"]),
            mode=_one_of(record["mode"], Mode),
            fit=record["fit"] and self._fit(record["fit"], party.drawable, progress),
            compared=compared and Compared(*self._pair(compared), compared["report"]),
            morph=record["morph"] and self._morph(record["morph"], party.drawable),
        )

    def _party(self, record: Record, source: Drawable | None = None) -> Party:
        """A result takes the draft of its `source`, since that is what its timeline moves."""
        prefix, marks = record["shape"], record["landmarks"]
        if prefix not in self._drawables:
            shape = shape_from_arrays(self._part(prefix))
            if skin := record["skin"] and Skin(**self._part(record["skin"])):
                check_indices(skin.origins, len(shape.vertices), "texture")
                check_indices(skin.triangles, min(len(skin.origins), len(skin.uv)), "texture")
            self._drawables[prefix] = source.moved_like(shape) if source else Drawable.of(shape, skin=skin)
        drawable = self._drawables[prefix]
        return Party(
            key=str(record["key"]),
            name=str(record["name"]),
            drawable=drawable,
            landmarks=marks and Landmarks.from_record(marks),
            path=record["path"],
            landmarks_path=record["landmarks_path"],
            unit=record["unit"] if record["unit"] in MILLIMETRES else "",
            ignored=record["ignored"] and self._values(record["ignored"], drawable).astype(bool),
        )

    def _pair(self, record: Record) -> tuple[Party, Party]:
        return self._party(record["source"]), self._party(record["target"])

    def _quantity(self, record: Record, drawable: Drawable) -> Quantity:
        values, limits = self._values(record["values"], drawable), record["limits"] and tuple(record["limits"])
        classes = tuple((str(name), ImageColor.getrgb(colour) and colour) for name, colour in record["classes"])
        return replace(Quantity(**record), values=values, limits=limits, classes=classes)

    def _fit(self, record: Record, moved: Drawable, progress: Progress) -> Fit:
        from homolog.engine.registration import FitReport, Warp

        warp = Warp.from_arrays(self._part(record["warp"]), self._device)
        losses = tuple((int(stage), int(iteration), float(loss)) for stage, iteration, loss in record["losses"])
        settings, report = (
            RegistrationSettings.from_stored(record["settings"]),
            FitReport.from_stored(record["report"] | {"settings": record["settings"]}),
        )
        distances = self._values(record["distances"], moved)
        return make_fit(*self._pair(record), moved, settings, warp, asdict(report), losses, distances, progress)

    def _morph(self, record: Record, moved: Drawable) -> Morph:
        name, first, last = record["dial"]
        frames = self._part(record["frames"])["values"].reshape(-1, *moved.shape.vertices.shape)
        if not (first < last and len(frames) > 1):
            raise ValueError("the timeline is empty")
        return Morph.of(moved, frames, Dial(str(name), first, last))

    def _values(self, prefix: str, drawable: Drawable) -> Any:
        return self._part(prefix)["values"].reshape(len(drawable.shape.vertices))

    def _part(self, prefix: str) -> Record:
        return {name.removeprefix(prefix): self._archive[name] for name in self._archive if name.startswith(prefix)}


def _view(record: Record) -> View:
    view, plane = View(**record), record.get("section")
    return replace(view, time=_share(view.time), section=plane and Section(*map(vector, plane.values())))


def _camera(record: Record) -> Camera:
    vectors = {name: vector(record[name]) for name in ("centre", "back", "up", "aside")}
    camera = Camera(span=float(record["span"]), **vectors)
    if not (
        camera.span > 0 and np.isfinite([*camera.centre, camera.span]).all() and np.cross(camera.up, camera.back).any()
    ):
        raise ValueError("the camera is not valid")
    return camera


def _share(value: float) -> float:
    if not 0 <= value <= 1:
        raise ValueError(f"{value} is not between 0 and 1")
    return value


def _one_of(value: str, choices: object) -> Any:
    if value not in get_args(choices):
        raise ValueError(f"{value!r} is not known")
    return value
