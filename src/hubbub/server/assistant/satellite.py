"""Utterances that wait in memory for the owner's decision: those of an enrolment, and recent misses."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime

from hubbub.audio.recording import Recording, first_seconds
from hubbub.base import names
from hubbub.base.units import Array, Seconds
from hubbub.errors import InputError, NotEnrolledError
from hubbub.results import Outcome, Result

LISTENING_SECONDS = 180
DECIDING_SECONDS = 600
"""How long an enrolment waits to be saved once it has stopped listening."""
MISS_SECONDS = 3600
MOST_ENROLLED, MOST_MISSES = 20, 10
LONGEST_SECONDS = 30  # which is also short enough to be served as WAV without a temporary file


@dataclass(frozen=True, eq=False)
class HeldUtterance:
    samples: Array
    result: Result
    heard_at: datetime


@dataclass(eq=False)
class PendingEnrolment:
    name: str
    listens_until: float
    utterances: dict[str, HeldUtterance] = field(default_factory=dict)
    unusable: int = 0
    """How many utterances had too little speech to hold."""

    @property
    def seconds_left(self) -> Seconds:
        """Until utterances are commands again."""
        return max(0, self.listens_until - time.monotonic()) if len(self.utterances) < MOST_ENROLLED else 0


class Satellite:
    """All of a household's satellites at once, as Wyoming does not say which one heard an utterance.

    It is used on the event loop only, and writes nothing to the gallery or the disk.
    """

    def __init__(self) -> None:
        self.enrolment: PendingEnrolment | None = None
        self.keeps_misses = False
        self.misses: dict[str, HeldUtterance] = {}

    def start_enrolment(self, name: str) -> None:
        if self.enrolment:
            raise InputError(f"{self.enrolment.name} is being enrolled already", "Save or cancel that first")
        self.enrolment = enrolment = PendingEnrolment(names.tidy(name), time.monotonic() + LISTENING_SECONDS)
        asyncio.get_running_loop().call_later(LISTENING_SECONDS + DECIDING_SECONDS, self.end_enrolment, enrolment)

    def end_enrolment(self, enrolment: PendingEnrolment) -> None:
        enrolment.utterances.clear()
        if self.enrolment is enrolment:
            self.enrolment = None

    def listening(self) -> PendingEnrolment | None:
        """The enrolment to which an utterance that begins now belongs."""
        return self.enrolment if self.enrolment and self.enrolment.seconds_left else None

    def hold_for(self, enrolment: PendingEnrolment, recording: Recording, result: Result) -> None:
        if result.outcome not in (Outcome.MATCH, Outcome.UNKNOWN):
            enrolment.unusable += 1
        elif self.enrolment is enrolment:  # it was not cancelled meanwhile
            _hold(enrolment.utterances, recording, result)

    def keep_misses(self, keep: bool) -> None:
        self.keeps_misses = keep
        if not keep:
            self.misses.clear()

    def hold_if_missed(self, recording: Recording, result: Result) -> None:
        if self.keeps_misses and result.outcome == Outcome.UNKNOWN:
            asyncio.get_running_loop().call_later(MISS_SECONDS, self.discard, _hold(self.misses, recording, result))
        if len(self.misses) > MOST_MISSES:
            self.discard(next(iter(self.misses)))

    def utterance(self, utterance_id: str) -> HeldUtterance:
        held = self.misses | (self.enrolment.utterances if self.enrolment else {})
        if utterance_id not in held:
            raise NotEnrolledError("That utterance is no longer held", "Say it again")
        return held[utterance_id]

    def discard(self, utterance_id: str) -> None:
        self.misses.pop(utterance_id, None)
        if self.enrolment:
            self.enrolment.utterances.pop(utterance_id, None)


def _hold(held: dict[str, HeldUtterance], recording: Recording, result: Result) -> str:
    """Its id is random, so that a page left open over a restart cannot pick another utterance than it shows."""
    utterance_id = secrets.token_hex(8)
    held[utterance_id] = HeldUtterance(first_seconds([recording], LONGEST_SECONDS), result, datetime.now(UTC))
    return utterance_id
