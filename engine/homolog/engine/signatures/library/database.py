"""The library's SQLite file: its tables, its format version, and transactions."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from homolog.engine.errors import HomologError, InputError
from homolog.engine.storage import check_version

LIBRARY_VERSION = 2
"""Version 1 has no packs, and no choice of segments."""

_APPLICATION_ID = int.from_bytes(b"HMLG")
_WAIT_SECONDS = 60
_PAGE_BYTES = 16_384
_FILES = (
    "CREATE TABLE files (path TEXT, choice TEXT, content TEXT NOT NULL, PRIMARY KEY (path, choice)) WITHOUT ROWID",
    "CREATE INDEX files_by_content ON files (content)",
)
_TABLES = (
    *_FILES,
    "CREATE TABLE shapes (content TEXT PRIMARY KEY, geometry TEXT NOT NULL, size REAL NOT NULL)",
    "CREATE TABLE thumbnails (content TEXT PRIMARY KEY, png BLOB NOT NULL)",
    "CREATE TABLE signatures (model TEXT, content TEXT, vector BLOB NOT NULL, PRIMARY KEY (content, model))",
    f"PRAGMA application_id = {_APPLICATION_ID}",
)
# Each signature is a member of one pack, or loose. Removing it breaks its pack up, so that no trace of it stays.
_PACKS = (
    "CREATE TABLE packs (id INTEGER PRIMARY KEY, model TEXT NOT NULL, records BLOB NOT NULL)",
    "CREATE TABLE members (content TEXT, model TEXT, pack INTEGER, PRIMARY KEY (content, model)) WITHOUT ROWID",
    "INSERT INTO members SELECT content, model, NULL FROM signatures",
    "CREATE INDEX members_by_pack ON members (pack, model)",
    """CREATE TRIGGER joining AFTER INSERT ON signatures BEGIN
        INSERT INTO members VALUES (new.content, new.model, NULL);
    END""",
    """CREATE TRIGGER leaving AFTER DELETE ON signatures BEGIN
        DELETE FROM packs WHERE id = (SELECT pack FROM members WHERE content = old.content AND model = old.model);
        DELETE FROM members WHERE content = old.content AND model = old.model;
    END""",
    """CREATE TRIGGER loosening AFTER DELETE ON packs BEGIN
        UPDATE members SET pack = NULL WHERE pack = old.id;
    END""",
    f"PRAGMA user_version = {LIBRARY_VERSION}",
)
_UPGRADE = (
    "DROP TABLE revision",
    "DROP INDEX files_by_content",
    "ALTER TABLE files RENAME TO old_files",
    *_FILES,
    "INSERT INTO files SELECT path, '', content FROM old_files",
    "DROP TABLE old_files",
    *_PACKS,
)
_AS_IF_UPGRADED = (
    "CREATE TEMP VIEW files AS SELECT path, '' AS choice, content FROM main.files",
    "CREATE TEMP TABLE packs (model, records)",
    "CREATE TEMP VIEW members AS SELECT content, model, NULL AS pack FROM signatures",
)


@contextmanager
def transaction(path: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
    """One consistent view of the library, whose changes are kept wholly or not at all.

    A library that does not exist yet reads as empty. The first write makes it, or upgrades an older one.
    """
    try:
        if write:
            path.parent.mkdir(parents=True, exist_ok=True)
        with closing(_connect(path if write or path.exists() else ":memory:")) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            version = _version(database, path)
            if version == LIBRARY_VERSION:
                yield database
            elif version:
                yield _after(_UPGRADE if write else _AS_IF_UPGRADED, database)
            elif write:
                yield _after(_TABLES + _PACKS, database)
            else:
                with closing(_connect(":memory:")) as empty:
                    yield _after(_TABLES + _PACKS, empty)
            database.execute("COMMIT")
    except sqlite3.OperationalError as error:
        raise HomologError(f"{path}: the library cannot be used: {error}") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: damaged, or not a Homolog library ({error})") from error
    except OSError as error:
        raise HomologError(f"{path}: the library cannot be used: {error.strerror or error}") from error


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    database.execute(f"PRAGMA page_size = {_PAGE_BYTES}")  # It changes nothing in a file that exists.
    return database


def _version(database: sqlite3.Connection, path: Path) -> int:
    """0 for a blank file."""
    owner, version = (database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version"))
    if owner == _APPLICATION_ID:
        check_version(path, "library", version, LIBRARY_VERSION)
        return int(version)
    if owner or database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
        raise InputError(f"{path}: not a Homolog library")
    return 0


def _after(statements: Iterable[str], database: sqlite3.Connection) -> sqlite3.Connection:
    for statement in statements:
        database.execute(statement)
    return database
