"""The tables of what engines have made of a gallery's audio. Each release keeps its own rows, under its fingerprint."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from hubbub.base.units import Array
from hubbub.engines import Engine
from hubbub.gallery.database import Database
from hubbub.recognition import voiceprints
from hubbub.recognition.voiceprints import Description, Voiceprint, VoiceprintStack
from hubbub.speech.profile import PROFILE_SIZE, Profile

MOST_FINGERPRINTS = 2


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
        chosen = "FROM speaker_voiceprints WHERE fingerprint = ?1 AND word = ?2"
        bands = self._database.execute(
            f"SELECT band, shape {chosen} AND speaker = (SELECT speaker {chosen} LIMIT 1) ORDER BY rowid",
            fingerprint,
            word,
        )
        return {band: self._stack(fingerprint, word, band, shape) for band, shape in bands.fetchall()}

    def add_voiceprints(self, speaker: int, items: Iterable[Voiceprint]) -> None:
        fingerprint = self.register()
        rows = (
            (
                speaker,
                fingerprint,
                word,
                band,
                " ".join(map(str, values.shape)),
                _blob(values),
                _blob(profile.to_array()),
            )
            for word, values, profile, band in items
        )
        self._database.execute_many("INSERT OR IGNORE INTO speaker_voiceprints VALUES (?, ?, ?, ?, ?, ?, ?)", rows)

    def _id(self) -> int | None:
        return self.fingerprints().get(self._fingerprint)

    def _stack(self, fingerprint: int, word: str, band: str, shape: str) -> VoiceprintStack:
        rows = self._database.execute(
            "SELECT name, CAST(voiceprint AS BLOB), CAST(profile AS BLOB) FROM speaker_voiceprints"
            " JOIN speakers ON speaker = id WHERE fingerprint = ? AND word = ? AND band = ? ORDER BY speaker",
            fingerprint,
            word,
            band,
        )
        names, values, profiles = [], bytearray(), bytearray()
        for name, voiceprint, profile in rows:
            names.append(name)
            values += voiceprint
            profiles += profile
        stacked = Profile.from_array(self._array(profiles, len(names), PROFILE_SIZE))
        return VoiceprintStack(names, self._array(values, len(names), *shape.split()), stacked)

    def _array(self, blob: bytes | bytearray, *shape: int | str) -> Array:
        try:
            return np.frombuffer(blob, "<f4").reshape(*map(int, shape))
        except (ValueError, TypeError) as error:
            raise self._database.damaged("a voiceprint has the wrong size") from error


def _blob(array: Array) -> bytes:
    return array.astype("<f4").tobytes()
