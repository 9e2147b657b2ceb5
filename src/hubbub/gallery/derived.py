"""The tables of what engines have made of a gallery's audio. Each release keeps its own rows, under its fingerprint."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.gallery.database import Database
from hubbub.recognition import voiceprints
from hubbub.recognition.voiceprints import Description, Voiceprint, VoiceprintStack
from hubbub.speech.profile import PROFILE_SIZE, Profile

MOST_FINGERPRINTS = 2
ROWS_PER_BATCH = 128


def fingerprint_of(engine: Engine) -> str:
    """Differs whenever the same audio would give other descriptions or voiceprints."""
    return f"{engine.fingerprint}+{voiceprints.VERSION}"


class DerivedTables:
    """One engine's rows. Call the methods within the database's `reading()` or `writing()`."""

    def __init__(self, database: Database, engine: Engine) -> None:
        self._database = database
        self._fingerprint = fingerprint_of(engine)

    def fingerprints(self) -> dict[str, int]:
        """All that the gallery holds rows for, with their ids. A gallery from 0.2.0 has no such table."""
        if not self._database.execute("SELECT 1 FROM sqlite_master WHERE name = 'fingerprints'").fetchone():
            return {}
        return dict(self._database.execute("SELECT text, id FROM fingerprints"))

    def register(self) -> int:
        """The fingerprint's id. A new fingerprint takes the place of the oldest, whose rows go with it."""
        if known := self._id():
            return known
        self._database.execute("INSERT INTO fingerprints (text) VALUES (?)", self._fingerprint)
        newest = "SELECT id FROM fingerprints ORDER BY id DESC LIMIT ?"
        self._database.execute(f"DELETE FROM fingerprints WHERE id NOT IN ({newest})", MOST_FINGERPRINTS)
        return self.register()

    def keep_alone(self) -> None:
        """Erase the rows of every other fingerprint."""
        self._database.execute("DELETE FROM fingerprints WHERE id != ?", self.register())

    def all_speakers(self) -> list[int]:
        return [speaker for (speaker,) in self._database.execute("SELECT DISTINCT speaker FROM clips ORDER BY speaker")]

    def speakers_without_voiceprints(self) -> list[int]:
        if not (fingerprint := self._id()):
            return self.all_speakers()
        rows = self._database.execute(
            "SELECT DISTINCT speaker FROM clips WHERE NOT EXISTS"
            " (SELECT 1 FROM speaker_voiceprints WHERE speaker = clips.speaker AND fingerprint = ?) ORDER BY speaker",
            fingerprint,
        )
        return [speaker for (speaker,) in rows]

    def descriptions(self, speaker: int) -> dict[int, list[Description]]:
        """By recording, for those of the speaker's that have been described: one for each band, as they were given."""
        if not (fingerprint := self._id()):
            return {}
        rows = self._database.execute(
            "SELECT clip, word, band, width, description, profile FROM clips JOIN clip_descriptions ON clip = id"
            " WHERE speaker = ? AND fingerprint = ? ORDER BY clip, clip_descriptions.rowid",
            speaker,
            fingerprint,
        )
        found = defaultdict(list)
        for clip, word, band, width, values, profile in rows:
            profile = Profile.from_array(self._array(profile, PROFILE_SIZE))
            found[clip].append(Description(word, self._array(values, -1, width), profile, band))
        return dict(found)

    def add_descriptions(self, recording: int, descriptions: Iterable[Description]) -> None:
        fingerprint = self.register()
        rows = (
            (recording, fingerprint, item.band, item.rows.shape[1], _blob(item.rows), _blob(item.profile.to_array()))
            for item in descriptions
        )
        self._database.execute_many("INSERT OR IGNORE INTO clip_descriptions VALUES (?, ?, ?, ?, ?, ?)", rows)

    def stacks(self, word: str) -> dict[str, VoiceprintStack]:
        """By band, the voiceprints of all who have one for the word."""
        if not (fingerprint := self._id()):
            return {}
        source = "FROM speaker_voiceprints JOIN speakers ON speaker = id WHERE fingerprint = ? AND word = ?"
        if not (first := self._database.execute(f"SELECT bands, shape {source} LIMIT 1", fingerprint, word).fetchone()):
            return {}
        query = f"SELECT name, CAST(voiceprint AS BLOB), CAST(profile AS BLOB) {source} ORDER BY speaker"
        return self._stacked(self._database.execute(query, fingerprint, word), first[0].split(), first[1].split())

    def add_voiceprints(self, speaker: int, items: Sequence[Voiceprint]) -> None:
        """All the bands of a word share a row, as a large gallery opens in a time that goes by its rows."""
        for word in dict.fromkeys(item.word for item in items):
            own = [item for item in items if item.word == word]
            bands = " ".join(item.band for item in own)
            shape = " ".join(map(str, own[0].values.shape))
            values = np.stack([item.values for item in own])
            profiles = Profile.stack(item.profile for item in own).to_array()
            row = speaker, self.register(), word, bands, shape, _blob(values), _blob(profiles)
            self._database.execute("INSERT OR IGNORE INTO speaker_voiceprints VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def _id(self) -> int | None:
        return self.fingerprints().get(self._fingerprint)

    def _stacked(self, rows: sqlite3.Cursor, bands: list[str], shape: list[str]) -> dict[str, VoiceprintStack]:
        """Each band's values are made contiguous, as a search is quicker so."""
        names: list[str] = []
        values, profiles = [bytearray() for _ in bands], bytearray()
        while batch := rows.fetchmany(ROWS_PER_BATCH):
            some_names, some_values, some_profiles = zip(*batch, strict=True)
            names += some_names
            profiles += b"".join(some_profiles)
            by_band = self._array(b"".join(some_values), len(batch), len(bands), *shape)
            for column, own in enumerate(values):
                own += by_band[:, column].tobytes()
        by_band = self._array(profiles, len(names), len(bands), PROFILE_SIZE)
        return {
            band: VoiceprintStack(names, self._array(own, len(names), *shape), Profile.from_array(by_band[:, column]))
            for column, (band, own) in enumerate(zip(bands, values, strict=True))
        }

    def _array(self, blob: bytes | bytearray, *shape: int | str) -> Array:
        try:
            return np.frombuffer(blob, "<f4").reshape(*map(int, shape))
        except (ValueError, TypeError) as error:
            raise self._database.damaged("a voiceprint has the wrong size") from error


def _blob(array: Array) -> bytes:
    return array.astype("<f4").tobytes()
