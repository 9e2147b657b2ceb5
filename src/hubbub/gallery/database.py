"""The gallery's SQLite file: opening it, following it when it is replaced, transactions, and its errors."""

import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hubbub.errors import GalleryError
from hubbub.gallery.errors import DiskFullError, ReadOnlyError
from hubbub.gallery.schema import ADDED_TABLES, APPLICATION_ID, FIRST_TABLES, FORMAT

BUSY_SECONDS = 120
PRAGMAS = (
    "foreign_keys = ON",
    "secure_delete = ON",  # what is deleted is overwritten with zeros
    "temp_store = MEMORY",  # no voice goes into a temporary file
    "trusted_schema = OFF",
    "fullfsync = ON",  # on macOS, a plain fsync leaves the data in the drive's cache
)


class Database:
    """Run statements within `reading()` or `writing()`; threads take turns.

    Each transaction uses the file that is at the path when it begins. While there is none, or with no path, the
    database is an empty one in memory.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._connection = _in_memory()
        self._on_disk = False
        self._opened_state: tuple[int, ...] | None = ()
        self._changes = 0

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def execute(self, statement: str, *values: object) -> sqlite3.Cursor:
        return self._connection.execute(statement, values)

    def execute_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        self._connection.executemany(statement, rows)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One consistent view."""
        with self._transaction("DEFERRED", create=False):
            yield

    @contextmanager
    def writing(self, *, create: bool = False) -> Iterator[None]:
        """Everything or nothing. Only with `create` is a missing file made."""
        with self._transaction("IMMEDIATE", create):
            _run(self._connection, ADDED_TABLES)
            yield
            self._changes += 1

    def revision(self) -> tuple[int, int]:
        """Differs after any write by any process, and after the file has been replaced or deleted."""
        return self._changes, self.execute("PRAGMA data_version").fetchone()[0]

    def damaged(self, detail: object) -> GalleryError:
        return GalleryError(f"The gallery {self.path} is damaged ({detail})", "Restore a backup, or enrol a new one")

    @contextmanager
    def _transaction(self, mode: str, create: bool) -> Iterator[None]:
        with self._lock:
            try:
                if self._connection.in_transaction:
                    yield
                    return
                if self.path:
                    self._follow(self.path, create)
                with self._connection:
                    self.execute(f"BEGIN {mode}")
                    yield
            except sqlite3.Error as error:
                raise self._explained(error) from error

    def _follow(self, path: Path, create: bool) -> None:
        """Open the file afresh whenever it has changed.

        SQLite keeps reading a file that was replaced or deleted, and trusts its cached pages if a copy written over
        the file happens to have the same change counter.
        """
        try:
            if create and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            state = _file_state(path)
            if state == self._opened_state and (self._on_disk or not create):
                return
            self._opened_state = None  # so that a failure below is met again
            self._on_disk = bool(state) and self._open(path, create)
            if not self._on_disk:
                self._use(_in_memory())
            self._opened_state = state
        except OSError as error:
            raise GalleryError(f"The gallery {path} cannot be opened: {error.strerror}", "Choose another") from error

    def _open(self, path: Path, create: bool) -> bool:
        """False if the file is empty and is to stay so."""
        if not path.is_file():
            raise GalleryError(f"{path} is not a file", "A gallery is one file, such as voices.db")
        self._use(_connect(path))
        if self._holds_gallery(path):
            return True
        if create:
            path.chmod(0o600)
            self.execute("PRAGMA auto_vacuum = FULL")
            with self._connection:
                self.execute("BEGIN IMMEDIATE")
                if not self._holds_gallery(path):  # another process may have been quicker
                    _run(self._connection, FIRST_TABLES + ADDED_TABLES)
        return create

    def _use(self, connection: sqlite3.Connection) -> None:
        self._connection.close()
        self._connection = connection
        self._changes += 1

    def _holds_gallery(self, path: Path) -> bool:
        """False for a file with nothing in it yet; an error for one with something else."""
        application, version, tables = self.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        # SQLite takes a file of one byte for an empty one.
        if not (application or version or tables or path.stat().st_size == 1):
            return False
        if application != APPLICATION_ID:
            raise self._no_gallery()
        if version > FORMAT:
            cause = f"The gallery {self.path} has format {version}, from a newer release; this one reads {FORMAT}"
            raise GalleryError(cause, "Upgrade hubbub")
        return True

    def _no_gallery(self) -> GalleryError:
        return GalleryError(f"{self.path} is not a hubbub gallery", "Check the path given as --gallery")

    def _explained(self, error: sqlite3.Error) -> GalleryError:
        if isinstance(error, sqlite3.ProgrammingError):
            return GalleryError(f"The gallery {self.path} cannot be used ({error})")
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_NOTADB:
                return self._no_gallery()
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                cause = f"The gallery {self.path} or its folder is read-only or not yours, and nothing was changed"
                return ReadOnlyError(cause, "Change the permissions, or work on a copy")
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                cause = f"The disk that holds {self.path} is full or failing ({error}), and nothing was changed"
                return DiskFullError(cause, "Free some space and try again")
            case sqlite3.SQLITE_BUSY:
                return GalleryError(f"Another program has kept {self.path} locked for {BUSY_SECONDS} s", "Try again")
        return self.damaged(error)


def _file_state(path: Path) -> tuple[int, ...]:
    """Empty if there is no file. A copy can keep the time of modification, but not that of the last status change."""
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return ()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _connect(path: Path | str) -> sqlite3.Connection:
    """By its plain path: SQLite rejects the URI of a Windows share, file://host/..."""
    connection = sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    _run(connection, (f"PRAGMA {pragma}" for pragma in PRAGMAS))
    return connection


def _in_memory() -> sqlite3.Connection:
    connection = _connect(":memory:")
    _run(connection, FIRST_TABLES + ADDED_TABLES)
    return connection


def _run(connection: sqlite3.Connection, statements: Iterable[str]) -> None:
    for statement in statements:
        connection.execute(statement)
