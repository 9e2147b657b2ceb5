"""The numbers of "unknown 1", "unknown 2" and so on. One that has been shown never passes to another voice.

So each number is remembered with the times at which its voice speaks. The record holds no name, no file name and
nothing of how a voice sounds.
"""

import hashlib
import json
import logging
import os
import re
import sqlite3
import threading
import weakref
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hubbub.base import names
from hubbub.base.folders import cache_folder
from hubbub.base.units import Span
from hubbub.timeline.excerpts import covered
from hubbub.voices.diarisation import total_seconds

SAME_SHARE = 0.75  # of their time, that two voices of a recording must have in common to be the same one
MAJORITY = 0.75  # of the recordings that know a number, that must agree on whose it is
MOST_BYTES = 64 << 20

log = logging.getLogger(__name__)


class VoiceTimes(NamedTuple):
    """When a voice speaks in one recording."""

    turns: Sequence[Span]
    alone: Sequence[Span]
    channel: int | None

    def shared_with(self, other: "VoiceTimes") -> float:
        """The time that both have, as a share of the longer one's."""
        if self.channel and other.channel and self.channel != other.channel:
            return 0
        common = covered(self.turns, *np.reshape(other.turns, (-1, 2)).T).sum()
        return common / max(total_seconds(self.turns), total_seconds(other.turns), 1e-9)


Person = Mapping[int, VoiceTimes]
"""One person's voice in each recording where they speak, by the position of that recording."""
Shown = dict[int, VoiceTimes]
"""The numbers that have been shown for one recording."""


def unknown(number: int) -> str:
    return f"unknown {number}"


def number_in(label: str) -> int | None:
    """2 for "unknown 2", for "unknown_2" as RTTM spells it, and for "2"."""
    found = re.fullmatch(r"(?:unknown[ _]?)?([0-9]{1,9})", names.key(label))
    return int(found[1]) if found else None


class Numbering:
    """The numbers shown with one gallery. Those of a gallery in memory stay in memory."""

    def __init__(self, gallery: Path | None) -> None:
        self._gallery = os.fsencode(gallery.resolve()) if gallery else b""
        self._lock = threading.Lock()
        self._memory = None if gallery else sqlite3.connect(":memory:", check_same_thread=False)
        if self._memory:
            weakref.finalize(self, self._memory.close)

    def assign(
        self,
        digests: Sequence[bytes],
        people: Sequence[Person],
        unnamed: Mapping[int, Person],
        reserved: Collection[int],
    ) -> dict[int, int]:
        """A number, by position, for each of the people who needs one or once had one.

        `unnamed` has the positions of those who need one, with the voices of theirs that will be shown with it.
        """
        with self._lock:
            shown, heard_in = self._read(digests)
            numbers = _keep_numbers(shown, people, reserved)
            highest = max((number for own in shown for number in own), default=0)
            fresh = list(islice((number for number in count(highest + 1) if number not in reserved), len(people)))
            waiting = [person for person in range(len(people)) if person not in numbers]
            given = numbers | dict(zip((person for person in waiting if person in unnamed), fresh, strict=False))
            try:
                self._write(digests, shown, heard_in, {given[person]: voices for person, voices in unnamed.items()})
            except (OSError, sqlite3.Error) as error:
                log.warning("Labels cannot be remembered in %s (%s), so named voices count too.", _path(), error)
                return numbers | dict(zip(waiting, fresh, strict=False))
            return given

    def recall(self, digests: Sequence[bytes], number: int) -> dict[int, VoiceTimes]:
        """The person who was shown with this number for these very recordings; empty if nobody was."""
        with self._lock:
            shown, heard_in = self._read(digests)
        wanted = set(heard_in.get(number, ()))
        places = {digest: place for place, digest in enumerate(digests) if _tag(digest) in wanted}
        if not all(number in shown[place] for place in places.values()):
            return {}
        return {place: shown[place][number] for place in places.values()}

    def _read(self, digests: Sequence[bytes]) -> tuple[list[Shown], dict[int, list[str]]]:
        """What each recording has shown, and in which of them each number was heard when they were last together."""
        rows: list[Any] = [{}] * (len(digests) + 1)
        with suppress(OSError, sqlite3.Error), self._connection() as connection:
            for place, key in enumerate(self._keys(digests)):
                for (value,) in connection.execute("SELECT value FROM shown WHERE key = ?", [key]):
                    rows[place] = json.loads(value)
        *own, together = ({int(number): value for number, value in row.items()} for row in rows)
        return [{number: VoiceTimes(*times) for number, times in row.items()} for row in own], together

    def _write(
        self, digests: Sequence[bytes], shown: list[Shown], heard_in: dict[int, list[str]], people: dict[int, Person]
    ) -> None:
        if not people:
            return
        by_digest = dict(zip(digests, shown, strict=True))  # copies of one file share a row
        for number, person in people.items():
            heard_in[number] = [_tag(digests[place]) for place in person]
            for place, times in person.items():
                by_digest[digests[place]][number] = times
        values = [*(by_digest[digest] for digest in digests), heard_in]
        rows = [(key, json.dumps(value)) for key, value in zip(self._keys(digests), values, strict=True) if value]
        with self._connection() as connection:
            _forget_oldest(connection)
            connection.executemany("INSERT OR REPLACE INTO shown VALUES (?, ?)", rows)

    def _keys(self, digests: Sequence[bytes]) -> list[bytes]:
        """One for each recording, and one for all of them together."""
        together = b"all" + b"".join(sorted(set(digests)))
        return [hashlib.sha256(self._gallery + b"\0" + digest).digest() for digest in [*digests, together]]

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with _on_disk() if self._memory is None else nullcontext(self._memory) as connection, connection:
            connection.execute("CREATE TABLE IF NOT EXISTS shown (key BLOB PRIMARY KEY, value TEXT)")
            yield connection


def _keep_numbers(shown: Sequence[Shown], people: Sequence[Person], reserved: Collection[int]) -> dict[int, int]:
    """The number that each person may keep: most recordings give it to them, and none of their own to another."""
    holders = _holders(shown, people)
    claims = []
    for number, holder_in in holders.items():
        person, votes = Counter(holder_in.values()).most_common(1)[0]
        if person is None or number in reserved or votes < MAJORITY * len(holder_in):
            continue
        if all(holder_in.get(place, person) == person for place in people[person]):
            claims.append((votes, number, person))
    return {person: number for _, number, person in sorted(claims)}  # the strongest claim, and then the latest


def _holders(shown: Sequence[Shown], people: Sequence[Person]) -> dict[int, dict[int, int | None]]:
    """For each number and each recording that has shown it, who has that voice now, if anyone does."""
    present: dict[int, dict[int, VoiceTimes]] = defaultdict(dict)
    for person, voices in enumerate(people):
        for place, times in voices.items():
            present[place][person] = times
    holders: dict[int, dict[int, int | None]] = defaultdict(dict)
    for place, own in enumerate(shown):
        for number, earlier in own.items():
            shares = [(times.shared_with(earlier), person) for person, times in present[place].items()]
            share, person = max(shares, default=(0, 0))
            holders[number][place] = person if share >= SAME_SHARE else None
    return holders


def _tag(digest: bytes) -> str:
    """Enough to tell a recording from the others of its run."""
    return digest[:6].hex()


def _path() -> Path:
    return cache_folder() / "labels.db"


def _on_disk() -> "closing[sqlite3.Connection]":
    _path().parent.mkdir(parents=True, exist_ok=True)
    if not _path().exists():
        _path().touch(0o600)
    return closing(sqlite3.connect(_path(), timeout=30))


def _forget_oldest(connection: sqlite3.Connection) -> None:
    """A row that is written again goes to the end, so the first rows are those longest unused."""
    size = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count"
    if connection.execute(f"{size}, pragma_page_size").fetchone()[0] > MOST_BYTES:
        oldest = "SELECT rowid FROM shown ORDER BY rowid LIMIT (SELECT count(*) / 4 + 1 FROM shown)"
        connection.execute(f"DELETE FROM shown WHERE rowid IN ({oldest})")
