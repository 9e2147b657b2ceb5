"""What a gallery holds that cannot be made again: its settings, its speakers, and their audio."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from hubbub.base import names
from hubbub.base.units import Array, Seconds
from hubbub.errors import InputError, NotEnrolledError
from hubbub.gallery.database import Database
from hubbub.gallery.flac import Chunk


class Speaker(NamedTuple):
    name: str
    clips: int
    speech_seconds: Seconds
    words: tuple[str, ...]

    def to_dict(self) -> dict[str, object]:
        seconds = round(self.speech_seconds, 2)
        return {"speaker": self.name, "speech_seconds": seconds, "recordings": self.clips, "words": self.words}


@dataclass(frozen=True)
class StoredRecording:
    """One of a speaker's recordings. Its audio is read from the gallery when asked for, as 16 kHz mono."""

    id: int
    """It never changes, and is never given to another recording of this gallery."""
    speaker: str = field(compare=False)
    word: str
    digest: str = field(repr=False)
    seconds: Seconds
    speech_seconds: Seconds
    _database: Database = field(repr=False, compare=False)

    @property
    def label(self) -> str:
        return f"recording {self.id} of {self.speaker}"

    def to_dict(self) -> dict[str, object]:
        return {"id": self.id, "seconds": self.seconds, "speech_seconds": self.speech_seconds, "word": self.word}

    def read(self) -> Array:
        return np.concatenate(list(self.blocks()))

    def blocks(self) -> Iterator[Array]:
        return (chunk.decode() for chunk in self.chunks())

    def chunks(self) -> Iterator[Chunk]:
        """Each chunk is a read of its own, so that slow work between them holds up no writer."""
        query = (
            "SELECT exponent, flac FROM clips LEFT JOIN audio ON clip = id AND position = ? WHERE id = ? AND digest = ?"
        )
        for position in count():
            with self._database.reading():
                row = self._database.execute(query, position, self.id, self.digest).fetchone()
            if row is None:
                raise NotEnrolledError(f"The {self.label} has been erased")
            if row[1] is not None:
                yield Chunk(*row)
            elif position:
                return
            else:
                raise self._database.damaged(f"the audio of {self.label} is missing")


class Store(Database):
    """Call its methods within `reading()` or `writing()`. A speaker is given by their id, unless as a `name`."""

    def setting(self, key: str) -> str | None:
        row = self.execute("SELECT value FROM settings WHERE key = ?", key).fetchone()
        return row and row[0]

    def settings(self) -> dict[str, str]:
        return dict(self.execute("SELECT key, value FROM settings"))

    def set(self, settings: dict[str, str]) -> None:
        self.execute_many("INSERT OR REPLACE INTO settings VALUES (?, ?)", settings.items())

    def speakers(self) -> list[Speaker]:
        rows = self.execute(
            "SELECT name, count(*), sum(speech_seconds), json_group_array(DISTINCT word)"
            " FROM speakers JOIN clips ON speaker = speakers.id GROUP BY key ORDER BY key"
        )
        return [
            Speaker(name, clips, seconds, tuple(sorted(filter(None, json.loads(words)))))
            for name, clips, seconds, words in rows
        ]

    def find(self, name: str) -> tuple[int, str] | None:
        """The speaker's id, and their name as it was enrolled."""
        return self.execute("SELECT id, name FROM speakers WHERE key = ?", names.key(names.tidy(name))).fetchone()

    def speaker(self, name: str) -> tuple[int, str]:
        if not (found := self.find(name)):
            raise NotEnrolledError(f"Nobody called {name!r} is enrolled", "`hubbub speakers` lists those who are")
        return found

    def add_speaker(self, name: str) -> tuple[int, str]:
        self.execute("INSERT INTO speakers (name, key) VALUES (?, ?)", name, names.key(name))
        return self.speaker(name)

    def rename(self, speaker: int, name: str) -> None:
        if (other := self.find(name)) and other[0] != speaker:
            remedy = "Choose another name, or if they are one person, use `hubbub speakers merge`"
            raise InputError(f"{other[1]!r} is already enrolled", remedy)
        self.execute("UPDATE speakers SET name = ?, key = ? WHERE id = ?", name, names.key(name), speaker)

    def remove_speaker(self, speaker: int) -> None:
        self.execute("DELETE FROM speakers WHERE id = ?", speaker)

    def merge(self, speaker: int, into: int) -> None:
        """A recording that both have is kept once."""
        self.execute("UPDATE OR IGNORE clips SET speaker = ? WHERE speaker = ?", into, speaker)
        self.remove_speaker(speaker)
        self.outdate_first_tables()

    def recordings(self, speaker: int) -> list[StoredRecording]:
        rows = self.execute(
            "SELECT clips.id, name, word, digest, seconds, speech_seconds"
            " FROM clips JOIN speakers ON speaker = speakers.id WHERE speaker = ? ORDER BY clips.id",
            speaker,
        )
        return [StoredRecording(*row, _database=self) for row in rows]  # type: ignore[misc]

    def add_recording(
        self, speaker: int, word: str, digest: str, seconds: Seconds, speech_seconds: Seconds, chunks: Iterable[Chunk]
    ) -> int | None:
        """The new recording's id, or None if the speaker has it already."""
        statement = (
            "INSERT OR IGNORE INTO clips (speaker, word, digest, seconds, speech_seconds) VALUES (?, ?, ?, ?, ?)"
        )
        added = self.execute(statement, speaker, word, digest, seconds, speech_seconds)
        if not added.rowcount:
            return None
        rows = ((added.lastrowid, position, *chunk) for position, chunk in enumerate(chunks))
        self.execute_many("INSERT INTO audio VALUES (?, ?, ?, ?)", rows)
        self.outdate_first_tables()
        return added.lastrowid

    def remove_recording(self, speaker: int, recording: int) -> None:
        """With their last recording, the speaker goes too."""
        self.execute("DELETE FROM clips WHERE id = ?", recording)
        if not self.recordings(speaker):
            self.remove_speaker(speaker)
        self.outdate_first_tables()

    def outdate_first_tables(self) -> None:
        """Erase what release 0.2.0 has derived. If it shares this gallery, it makes that again at its next question."""
        if self.setting("fingerprint") != "":
            self.set({"fingerprint": ""})
            self.execute("DELETE FROM descriptions")
            self.execute("DELETE FROM voiceprints")
