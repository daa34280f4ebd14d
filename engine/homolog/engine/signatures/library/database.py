"""The library's SQLite file: its tables, its format version, and transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from homolog.engine.errors import HomologError, InputError
from homolog.engine.storage import check_version

LIBRARY_VERSION = 1

_APPLICATION_ID = int.from_bytes(b"HMLG")
_WAIT_SECONDS = 60
_SCHEMA = (
    "CREATE TABLE files (path TEXT PRIMARY KEY, content TEXT NOT NULL) WITHOUT ROWID",
    "CREATE INDEX files_by_content ON files (content)",
    "CREATE TABLE shapes (content TEXT PRIMARY KEY, geometry TEXT NOT NULL, size REAL NOT NULL)",
    "CREATE TABLE thumbnails (content TEXT PRIMARY KEY, png BLOB NOT NULL)",
    "CREATE TABLE signatures (model TEXT, content TEXT, vector BLOB NOT NULL, PRIMARY KEY (content, model))",
    "CREATE TABLE revision (token BLOB NOT NULL)",
    "INSERT INTO revision VALUES (randomblob(16))",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {LIBRARY_VERSION}",
)


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view of the library, whose changes are kept wholly or not at all.

    A library that does not exist yet reads as empty, and is made by the first write. Every write changes the
    `revision` token, by which readers know that what they hold in memory is out of date.
    """
    try:
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        with closing(_connect(path if write or path.exists() else ":memory:")) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if not _is_blank(database, path):
                yield database
            elif write:
                yield _with_tables(database)
            else:
                with closing(_connect(":memory:")) as empty:
                    yield _with_tables(empty)
            if write:
                database.execute("UPDATE revision SET token = randomblob(16)")
            database.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise HomologError(f"{path}: the library cannot be used: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: damaged, or not a Homolog library ({error})") from error
    except OSError as error:
        raise HomologError(f"{path}: the library cannot be used: {error.strerror or error}") from error


def _connect(path: Path | str) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)


def _is_blank(database: sqlite3.Connection, path: Path) -> bool:
    owner, version = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
    if owner == _APPLICATION_ID:
        check_version(path, "library", version, LIBRARY_VERSION)
        return False
    if owner or database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        raise InputError(f"{path}: not a Homolog library")
    return True


def _with_tables(database: sqlite3.Connection) -> sqlite3.Connection:
    for statement in _SCHEMA:
        database.execute(statement)
    return database
