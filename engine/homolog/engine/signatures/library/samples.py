"""The shipped samples, with their signatures and thumbnails worked out ahead of time."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from homolog.engine.arrays import Floats
from homolog.engine.formats import load
from homolog.engine.progress import Progress, silent
from homolog.engine.settings import DEFAULT_SEED
from homolog.engine.signatures.encoders.models import Model, open_model
from homolog.engine.signatures.encoding import encode
from homolog.engine.signatures.library.thumbnails import thumbnail
from homolog.engine.signatures.neighbours import geometry_digest
from homolog.engine.signatures.settings import MODELS
from homolog.engine.storage import open_archive, save_archive
from homolog.resources import SAMPLES, sample_paths

_INDEX, _KIND, _VERSION = SAMPLES / "index.npz", "sample index", 1


class SampleIndex(NamedTuple):
    paths: list[Path]
    geometries: list[str]
    sizes: Floats
    thumbnails: list[bytes]
    signatures: dict[str, NDArray[np.float32]]
    """By the model's fingerprint."""


@cache
def sample_index() -> SampleIndex:
    with open_archive(_INDEX, _KIND, _VERSION) as stored:
        pictures = [part.tobytes() for part in np.split(stored["thumbnails"], stored["thumbnail_ends"][:-1])]
        signatures = {model: stored[f"signatures_{model}"] for model in stored["models"].tolist()}
        paths = [SAMPLES / name for name in stored["files"].tolist()]
        return SampleIndex(paths, stored["geometries"].tolist(), stored["sizes"], pictures, signatures)


def sample_signatures(model: Model, progress: Progress = silent) -> NDArray[np.float32]:
    """A row for each sample. For a model that is not shipped, they are computed once."""
    index = sample_index()
    if model.fingerprint not in index.signatures:
        rows = []
        for number, path in enumerate(index.paths):
            progress(number / len(index.paths), "Indexing the samples")
            rows.append(encode(load(path), model, DEFAULT_SEED).signature)
        index.signatures[model.fingerprint] = np.array(rows)
    return index.signatures[model.fingerprint]


def write_sample_index() -> None:
    """Run this after any change to the samples or the shipped weights."""
    shapes, models = list(map(load, sample_paths())), [open_model(name, "cpu") for name in MODELS]
    pictures = list(map(thumbnail, shapes))
    arrays = {
        "files": [path.name for path in sample_paths()],
        "geometries": list(map(geometry_digest, shapes)),
        "thumbnails": np.frombuffer(b"".join(pictures), np.uint8),
        "thumbnail_ends": np.cumsum(list(map(len, pictures))),
        "models": [model.fingerprint for model in models],
    }
    for model in models:
        signatures, arrays["sizes"] = zip(*(encode(shape, model, DEFAULT_SEED) for shape in shapes), strict=True)
        arrays[f"signatures_{model.fingerprint}"] = signatures
    save_archive(_INDEX, _KIND, _VERSION, arrays)
    sample_index.cache_clear()
