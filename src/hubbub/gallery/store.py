"""The gallery file: SQLite and nothing else. docs/gallery.md describes the format."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hubbub.base import names
from hubbub.base.units import Array, Seconds
from hubbub.errors import GalleryError, InputError, NotEnrolledError
from hubbub.gallery.errors import ReadOnlyError
from hubbub.gallery.flac import Chunk
from hubbub.recognition.voiceprints import Description, Voiceprint
from hubbub.speech.profile import PROFILE_SIZE, Profile

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"hubb")
BUSY_SECONDS = 120
SCHEMA = """
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE speakers (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, key TEXT NOT NULL UNIQUE);
CREATE TABLE clips (
    id INTEGER PRIMARY KEY AUTOINCREMENT, speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE,
    word TEXT NOT NULL, digest TEXT NOT NULL, seconds REAL NOT NULL, speech_seconds REAL NOT NULL,
    UNIQUE (speaker, digest));
CREATE TABLE audio (
    clip INTEGER NOT NULL REFERENCES clips ON DELETE CASCADE, position INTEGER NOT NULL,
    exponent INTEGER NOT NULL, flac BLOB NOT NULL, PRIMARY KEY (clip, position));
CREATE TABLE descriptions (
    clip INTEGER PRIMARY KEY REFERENCES clips ON DELETE CASCADE,
    width INTEGER NOT NULL, description BLOB NOT NULL, profile BLOB NOT NULL);
CREATE TABLE voiceprints (
    speaker INTEGER NOT NULL REFERENCES speakers ON DELETE CASCADE, word TEXT NOT NULL,
    shape TEXT NOT NULL, voiceprint BLOB NOT NULL, profile BLOB NOT NULL, PRIMARY KEY (speaker, word))
"""


class Speaker(NamedTuple):
    name: str
    clips: int
    speech_seconds: Seconds
    words: tuple[str, ...]

    def to_dict(self) -> dict[str, object]:
        seconds = round(self.speech_seconds, 2)
        return {"speaker": self.name, "speech_seconds": seconds, "recordings": self.clips, "words": self.words}


class StoredClip(NamedTuple):
    id: int
    speaker: int
    name: str
    word: str
    digest: str
    seconds: Seconds
    speech_seconds: Seconds


class Store:
    """Call its methods within `reading()` or `writing()`; threads take turns.

    The file is made by the first write. Until then, or with no path, the store is an empty one in memory.
    """

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._db = self._connect(":memory:")
        self._create_tables()
        self._on_disk = False
        self._writes = 0

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One consistent view."""
        with self._transaction("DEFERRED"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Everything or nothing."""
        with self._transaction("IMMEDIATE"):
            yield
            self._writes += 1

    def revision(self) -> tuple[bool, int, int]:
        """Differs after any write, by any process."""
        return self._on_disk, self._writes, self._db.execute("PRAGMA data_version").fetchone()[0]

    def settings(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT key, value FROM settings"))

    def set(self, settings: dict[str, str]) -> None:
        self._db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", settings.items())

    def speakers(self) -> list[Speaker]:
        rows = self._db.execute(
            "SELECT name, count(*), sum(speech_seconds), json_group_array(DISTINCT word)"
            " FROM speakers JOIN clips ON speaker = speakers.id GROUP BY key ORDER BY key"
        )
        return [
            Speaker(name, clips, seconds, tuple(sorted(filter(None, json.loads(words)))))
            for name, clips, seconds, words in rows
        ]

    def find(self, name: str) -> tuple[int, str] | None:
        """The speaker's id, and their name as it was enrolled."""
        key = names.key(names.tidy(name))
        return self._db.execute("SELECT id, name FROM speakers WHERE key = ?", (key,)).fetchone()

    def speaker(self, name: str) -> tuple[int, str]:
        if not (found := self.find(name)):
            raise NotEnrolledError(f"Nobody called {name!r} is enrolled", "`hubbub speakers` lists those who are")
        return found

    def add_speaker(self, name: str) -> tuple[int, str]:
        self._db.execute("INSERT INTO speakers (name, key) VALUES (?, ?)", (name, names.key(name)))
        return self.speaker(name)

    def rename(self, old: str, new: str) -> None:
        speaker, _ = self.speaker(old)
        if (other := self.find(new)) and other[0] != speaker:
            raise InputError(f"{other[1]!r} is already enrolled", "Choose another name, or remove that speaker first")
        self._db.execute("UPDATE speakers SET name = ?, key = ? WHERE id = ?", (new, names.key(new), speaker))

    def remove(self, name: str) -> None:
        self._db.execute("DELETE FROM speakers WHERE id = ?", (self.speaker(name)[0],))

    def remove_clip(self, clip: int) -> None:
        self._db.execute("DELETE FROM clips WHERE id = ?", (clip,))

    def move_clips(self, speaker: int, to: int) -> None:
        """Those that `to` has already stay where they are."""
        self._db.execute("UPDATE OR IGNORE clips SET speaker = ? WHERE speaker = ?", (to, speaker))

    def clips(self, speaker: int | None = None) -> list[StoredClip]:
        query = (
            "SELECT clips.id, speaker, name, word, digest, seconds, speech_seconds"
            " FROM clips JOIN speakers ON speaker = speakers.id"
        )
        if speaker is None:
            return [StoredClip(*row) for row in self._db.execute(f"{query} ORDER BY speaker, clips.id")]
        return [
            StoredClip(*row) for row in self._db.execute(f"{query} WHERE speaker = ? ORDER BY clips.id", (speaker,))
        ]

    def add_clip(
        self, speaker: int, word: str, digest: str, seconds: Seconds, speech_seconds: Seconds, chunks: Iterable[Chunk]
    ) -> int | None:
        """The new clip's id, or None if the speaker has this recording already."""
        added = self._db.execute(
            "INSERT OR IGNORE INTO clips (speaker, word, digest, seconds, speech_seconds) VALUES (?, ?, ?, ?, ?)",
            (speaker, word, digest, seconds, speech_seconds),
        )
        if not added.rowcount:
            return None
        rows = ((added.lastrowid, position, *chunk) for position, chunk in enumerate(chunks))
        self._db.executemany("INSERT INTO audio VALUES (?, ?, ?, ?)", rows)
        return added.lastrowid

    def audio(self, clip: int) -> Iterator[Chunk]:
        """Each chunk is a read of its own, so that slow work between them holds up no writer."""
        position = 0
        while True:
            with self.reading():
                query = "SELECT exponent, flac FROM audio WHERE clip = ? AND position = ?"
                row = self._db.execute(query, (clip, position)).fetchone()
            if row is None:
                return
            yield Chunk(*row)
            position += 1

    def descriptions(self, speaker: int) -> list[Description]:
        rows = self._db.execute(
            "SELECT word, width, description, profile FROM descriptions JOIN clips ON clip = id"
            " WHERE speaker = ? ORDER BY id",
            (speaker,),
        )
        return [
            Description(word, self._array(values, -1, width), Profile.from_array(self._array(profile, PROFILE_SIZE)))
            for word, width, values, profile in rows
        ]

    def set_description(self, clip: int, description: Description) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO descriptions VALUES (?, ?, ?, ?)",
            (clip, description.rows.shape[1], _blob(description.rows), _blob(description.profile.to_array())),
        )

    def voiceprints(self, word: str) -> tuple[list[str], Array, Profile]:
        """The names of those who have a voiceprint for the word, with the voiceprints and profiles stacked."""
        first = self._db.execute("SELECT shape FROM voiceprints WHERE word = ? LIMIT 1", (word,)).fetchone()
        if not first:
            return [], np.zeros(0), Profile.stack([])
        found, values, profiles = [], bytearray(), bytearray()
        for name, voiceprint, profile in self._db.execute(
            "SELECT name, CAST(voiceprint AS BLOB), CAST(profile AS BLOB)"
            " FROM voiceprints JOIN speakers ON speaker = id WHERE word = ?",
            (word,),
        ):
            found.append(name)
            values += voiceprint
            profiles += profile
        stacked = Profile.from_array(self._array(profiles, len(found), PROFILE_SIZE))
        return found, self._array(values, len(found), *first[0].split()), stacked

    def set_voiceprints(self, speaker: int, voiceprints: Iterable[Voiceprint]) -> None:
        self._db.execute("DELETE FROM voiceprints WHERE speaker = ?", (speaker,))
        rows = (
            (speaker, word, " ".join(map(str, values.shape)), _blob(values), _blob(profile.to_array()))
            for word, values, profile, _ in voiceprints
        )
        self._db.executemany("INSERT INTO voiceprints VALUES (?, ?, ?, ?, ?)", rows)

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        with self._lock:
            try:
                if self._db.in_transaction:
                    yield
                    return
                if self.path and not self._on_disk:
                    self._open(self.path, create=mode == "IMMEDIATE")
                with self._db:
                    self._db.execute(f"BEGIN {mode}")
                    yield
            except sqlite3.Error as error:
                raise self._explained(error) from error

    def _open(self, path: Path, create: bool) -> None:
        try:
            if create and not path.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            if not path.exists():
                return
            if not path.is_file():
                raise GalleryError(f"{path} is not a file", "A gallery is one file, such as voices.db")
            stand_in, self._db = self._db, self._connect(f"{path.resolve().as_uri()}?mode=rw")
            try:
                self._on_disk = self._check_format(path) or (create and self._initialise(path))
            finally:
                if not self._on_disk:
                    self._db, stand_in = stand_in, self._db
                stand_in.close()
        except OSError as error:
            raise GalleryError(f"The gallery {path} cannot be opened: {error.strerror}", "Choose another") from error

    def _check_format(self, path: Path) -> bool:
        """False for a file with nothing in it yet."""
        application, version, tables = self._db.execute(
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

    def _initialise(self, path: Path) -> bool:
        path.chmod(0o600)
        self._db.execute("PRAGMA auto_vacuum = FULL")
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not self._check_format(path):  # another process may have been quicker
                self._create_tables()
        return True

    def _create_tables(self) -> None:
        for statement in (
            *SCHEMA.split(";"),
            f"PRAGMA application_id={APPLICATION_ID}",
            f"PRAGMA user_version={FORMAT}",
        ):
            self._db.execute(statement)

    @staticmethod
    def _connect(uri: str) -> sqlite3.Connection:
        db = sqlite3.connect(uri, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
        # What is deleted is overwritten with zeros, and no voice goes into a temporary file.
        for pragma in ("foreign_keys = ON", "secure_delete = ON", "temp_store = MEMORY", "trusted_schema = OFF"):
            db.execute(f"PRAGMA {pragma}")
        return db

    def _array(self, blob: bytes | bytearray, *shape: int | str) -> Array:
        try:
            return np.frombuffer(blob, "<f4").reshape(*map(int, shape))
        except (ValueError, TypeError) as error:
            raise self._damaged("a voiceprint has the wrong size") from error

    def _no_gallery(self) -> GalleryError:
        return GalleryError(f"{self.path} is not a hubbub gallery", "Check the path given as --gallery")

    def _damaged(self, detail: object) -> GalleryError:
        return GalleryError(f"The gallery {self.path} is damaged ({detail})", "Restore a backup, or enrol a new one")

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
                return GalleryError(cause, "Free some space and try again")
            case sqlite3.SQLITE_BUSY:
                return GalleryError(f"Another program has kept {self.path} locked for {BUSY_SECONDS} s", "Try again")
        return self._damaged(error)


def _blob(array: Array) -> bytes:
    return array.astype("<f4").tobytes()
