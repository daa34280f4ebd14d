import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from homolog.engine.formats import save
from homolog.engine.signatures.encoders.models import open_model
from homolog.engine.signatures.encoding import Encoded
from homolog.engine.signatures.library import Library, database, packs
from homolog.engine.signatures.neighbours import similarities
from homolog.engine.signatures.settings import SearchSettings

MODEL = open_model("local", "cpu")


def crowd(path, count):
    """A library of twins so near that rounding them to bytes changes their order."""
    random = np.random.default_rng(0)
    vectors = random.normal(random.normal(size=MODEL.network.dimensions), 0.01, (count, MODEL.network.dimensions))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype("<f4")
    sizes = random.uniform(0.99, 1.01, count)
    with database.transaction(path, write=True) as tables:
        for row, (vector, size) in enumerate(zip(vectors, sizes, strict=True)):
            tables.execute("INSERT INTO files VALUES (?, '', ?)", (str(path.with_name(f"{row}.ply")), f"{row:032x}"))
            tables.execute("INSERT INTO shapes VALUES (?, '', ?)", (f"{row:032x}", size))
            tables.execute("INSERT INTO signatures VALUES (?, ?, ?)", (MODEL.fingerprint, f"{row:032x}", vector.data))
    return Library(path), vectors, sizes


def ask(library, statement):
    with closing(sqlite3.connect(library.path)) as tables:
        return tables.execute(statement).fetchone()[0]


def found_rows(library, vector, **settings):
    return [
        int(each.name) for each in library.nearest(Encoded(vector, 1), MODEL, SearchSettings(**settings)).neighbours
    ]


@pytest.mark.parametrize("count", [packs.PACK_SIZE - 1, packs.PACK_SIZE, 2 * packs.PACK_SIZE + 5])
def test_packs_change_no_result(tmp_path, count):
    library, vectors, sizes = crowd(tmp_path / "library.sqlite", count)
    for k, size in ((1, None), (12, None), (12, 1), (count + 1, 1)):
        expected = similarities(vectors, sizes, vectors[7], size)
        rows = found_rows(library, vectors[7], k=k, match_size=bool(size))
        assert expected[rows].tolist() == sorted(expected, reverse=True)[:k]
    assert ask(library, "SELECT count(*) FROM packs") == count // packs.PACK_SIZE


def test_a_removed_entry_leaves_its_pack(tmp_path):
    library, vectors, _ = crowd(tmp_path / "library.sqlite", packs.PACK_SIZE + 5)
    before = found_rows(library, vectors[7], k=4)
    assert library.remove([tmp_path / "7.ply"]) == 1
    assert f"{7:032x}".encode() not in (ask(library, "SELECT max(records) FROM packs") or b"")
    assert found_rows(library, vectors[7], k=3) == before[1:]
    assert ask(library, "SELECT count(*) FROM packs") == 1


@pytest.mark.parametrize("version", [1, 2])
def test_stored_libraries_are_searched_and_added_to(stored, tmp_path, egg, monkeypatch, version):
    library = Library(shutil.copy(stored / f"library-{version}.sqlite", tmp_path))
    settings, before = SearchSettings(model=str(stored / "local-1.safetensors")), library.path.read_bytes()
    old = library.search(egg(0.2), settings).neighbours
    assert [each.name for each in old] == ["thin", "stout"]
    assert library.path.read_bytes() == before

    monkeypatch.setattr(packs, "PACK_SIZE", 2)
    save(egg(0.2), tmp_path / "new.ply")
    library.add([tmp_path / "new.ply"], settings)
    assert (ask(library, "PRAGMA user_version"), ask(library, "SELECT count(*) FROM packs")) == (2, 1)
    new = {each.name: each for each in library.search(egg(0.2), settings).neighbours}
    assert set(new) == {"new", "thin", "stout"}
    assert all(
        (new[each.name].similarity, new[each.name].thumbnail) == (each.similarity, each.thumbnail) for each in old
    )


def test_a_library_that_cannot_be_written_is_still_searched(stored, tmp_path, egg, monkeypatch):
    library = Library(shutil.copy(stored / "library-1.sqlite", tmp_path))
    monkeypatch.setattr(packs, "PACK_SIZE", 2)
    monkeypatch.setattr(
        database, "_connect", lambda path: sqlite3.connect(f"file:{path}?mode=ro", isolation_level=None, uri=True)
    )
    assert len(library.search(egg(0.2), SearchSettings(model=str(stored / "local-1.safetensors"))).neighbours) == 2
    assert ask(library, "PRAGMA user_version") == 1
