"""One search across the loaded shapes, the user's library and the samples."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from homolog.engine.errors import HomologError, InputError
from homolog.engine.formats import ShapeLike, as_shape, stem_of
from homolog.engine.progress import Progress, portion, silent
from homolog.engine.shapes.shape import Shape
from homolog.engine.signatures.encoders.models import Model, open_model
from homolog.engine.signatures.encoding import Encoded, encode
from homolog.engine.signatures.library import Library
from homolog.engine.signatures.library.samples import sample_index, sample_signatures
from homolog.engine.signatures.library.thumbnails import thumbnail
from homolog.engine.signatures.neighbours import Neighbour, Neighbours, geometry_digest, is_close, similarities
from homolog.engine.signatures.settings import DEFAULT_SEARCH, SearchSettings


@dataclass
class _Remembered:
    geometry: str
    thumbnail: bytes | None = None
    encoded: dict[tuple[str, int], Encoded] = field(default_factory=dict)


_remembered: WeakKeyDictionary[Shape, _Remembered] = WeakKeyDictionary()


def find_neighbours(
    query: ShapeLike,
    settings: SearchSettings = DEFAULT_SEARCH,
    *,
    loaded: Sequence[Shape] = (),
    library: Library | None = None,
    progress: Progress = silent,
) -> Neighbours:
    """The shapes most like `query`, best first. The query itself is left out, and a shape kept twice appears once.

    >>> from homolog.resources import SAMPLES
    >>> found = find_neighbours(SAMPLES / "body-01-seated.ply")
    >>> found.close, found.neighbours[0].name[:7]
    (True, 'body-01')
    """
    progress(0, "Computing signatures")
    shape, model = as_shape(query), open_model(settings.model, settings.device)
    encoded = _encode(shape, model, settings.seed)
    others = [other for other in loaded if other is not shape]
    found = _among_loaded(encoded, others, model, settings, portion(progress, 0.1, 0.6))
    stored, notes = [], []
    if library is not None:
        try:
            # Copies of one shape are merged below, so ask for some to spare.
            wider = replace(settings, k=2 * settings.k + 8)
            in_library = library.nearest(encoded, model, wider, progress=portion(progress, 0.6, 0.8))
            stored, notes = list(in_library.neighbours), list(in_library.notes)
        except HomologError as error:
            notes.append(f"Your library was not searched. {error}")
    own = _memory(shape).geometry
    notes += [f"This shape is in your library as {each.path}." for each in stored if each.geometry == own][:1]
    if settings.samples:
        stored += _among_samples(encoded, model, settings, portion(progress, 0.8, 1))
    seen = {own, *(each.geometry for each in found)}
    for each in stored:
        if each.geometry not in seen:
            seen.add(each.geometry)
            found.append(each)
    best = sorted(found, key=lambda each: -each.similarity)[: settings.k]
    return Neighbours(tuple(map(_with_thumbnail, best)), model.threshold, tuple(notes))


def _memory(shape: Shape) -> _Remembered:
    return _remembered.get(shape) or _remembered.setdefault(shape, _Remembered(geometry_digest(shape)))


def _encode(shape: Shape, model: Model, seed: int) -> Encoded:
    known, key = _memory(shape).encoded, (model.fingerprint, seed)
    return known.get(key) or known.setdefault(key, encode(shape, model, seed))


def _with_thumbnail(neighbour: Neighbour) -> Neighbour:
    if neighbour.shape is None:
        return neighbour
    memory = _memory(neighbour.shape)
    memory.thumbnail = memory.thumbnail or thumbnail(neighbour.shape)
    return replace(neighbour, thumbnail=memory.thumbnail)


def _among_loaded(
    query: Encoded, shapes: Sequence[Shape], model: Model, settings: SearchSettings, progress: Progress
) -> list[Neighbour]:
    found, size = [], query.size if settings.match_size else None
    for number, shape in enumerate(shapes):
        progress(number / len(shapes), "Computing signatures")
        try:
            other = _encode(shape, model, settings.seed)
        except InputError:
            continue  # A loaded curve, or a handful of landmarks, is simply no candidate.
        score = float(similarities(other.signature[None], np.array([other.size]), query.signature, size)[0])
        found.append(
            Neighbour(
                name=shape.name,
                path=None,
                similarity=score,
                size=other.size,
                thumbnail=None,
                origin="loaded",
                geometry=_memory(shape).geometry,
                close=is_close(score, model.threshold),
                shape=shape,
            )
        )
    return found


def _among_samples(query: Encoded, model: Model, settings: SearchSettings, progress: Progress) -> list[Neighbour]:
    index, size = sample_index(), query.size if settings.match_size else None
    scores = similarities(sample_signatures(model, progress), index.sizes, query.signature, size)
    return [
        Neighbour(
            name=stem_of(path),
            path=path,
            similarity=float(scores[row]),
            size=float(index.sizes[row]),
            thumbnail=index.thumbnails[row],
            origin="sample",
            geometry=index.geometries[row],
            close=is_close(scores[row], model.threshold),
        )
        for row, path in enumerate(index.paths)
    ]
