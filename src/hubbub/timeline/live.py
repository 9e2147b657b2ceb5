"""The timeline of audio that is still arriving."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np

from hubbub.audio import Recording
from hubbub.base import names
from hubbub.base.units import FRAME_RATE, RATE, Array, Decibels, Seconds
from hubbub.engines import separator_for
from hubbub.features import kaldi
from hubbub.recognition.decision import check_false_accept
from hubbub.recognition.recogniser import Recogniser
from hubbub.speech.quality import Quality
from hubbub.timeline.live_voice import LiveVoice
from hubbub.timeline.turns import Turn
from hubbub.voices.live import Tracker, Update
from hubbub.voices.steps import STEP, STEP_RATE, frames_of, runs
from hubbub.voices.turns import SHORTEST_TURN

STATUS_SAMPLES = RATE // 4
STATUSES_PER_UPDATE = 2
LAG = 18  # steps; a change of speaker is known by then, so earlier time is settled
LEAST_REPORTED: Seconds = 0.7  # of a turn that goes on
LONGEST_PAUSE: Seconds = 1  # through which a speaker is still shown
LEAST_SHOWN: Seconds = 0.9
PATIENCE: Seconds = 1.4  # of speech; with less, a voice that goes on speaking may yet get a name
FORGET_SECONDS: Seconds = 1800  # of silence, after which an unknown voice is forgotten
MOST_VOICES = 32


@dataclass(frozen=True)
class Status:
    """How things stand, four times a second."""

    time: Seconds
    level_db: Decibels
    snr_db: Decibels | None
    speech_seconds: Seconds
    """So far."""
    speaker: str | None
    turns: tuple[Turn, ...]
    """Time that has just been settled. A long turn comes in pieces of about a second."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Listener:
    """Feed it 16 kHz samples in blocks of any size, as [samples] or [samples, channels], of floats or integers."""

    def __init__(self, recogniser: Callable[[], Recogniser], false_accept: float) -> None:
        check_false_accept(false_accept)
        self._current_recogniser, self._false_accept = recogniser, false_accept
        self._recogniser = recogniser()
        self._tracker = Tracker(separator_for(self._recogniser.engine))
        self._voices: dict[int, LiveVoice] = {}
        self._numbers = count(1)
        self._waiting = self._unjudged = np.zeros(0, np.float32)
        self._statuses = self._settled = self._spoken_frames = 0
        self._update: Update | None = None
        self._snr_db: Decibels | None = None

    def feed(self, samples: Array) -> list[Status]:
        self._follow_gallery()
        if np.size(samples):
            self._waiting = np.concatenate([self._waiting, Recording(np.asarray(samples), RATE).read()])
        whole, self._waiting = np.split(self._waiting, [len(self._waiting) // STATUS_SAMPLES * STATUS_SAMPLES])
        return [self._status(quarter) for quarter in whole.reshape(-1, STATUS_SAMPLES)]

    def finish(self) -> list[Turn]:
        """The turns that have not been reported yet."""
        self._follow_gallery()
        self._unjudged, self._waiting = np.concatenate([self._unjudged, self._waiting]), self._waiting[:0]
        self._judge()
        return self._settle(lag=0)

    def _status(self, quarter: Array) -> Status:
        self._unjudged, turns = np.concatenate([self._unjudged, quarter]), []
        self._statuses += 1
        if self._statuses % STATUSES_PER_UPDATE == 0:
            self._judge()
            turns = self._settle(LAG)
        time, level_db = self._statuses * STATUS_SAMPLES / RATE, round(float(10 * np.log10(quarter.var() + 1e-10)), 1)
        return Status(time, level_db, self._snr_db, self._spoken_frames / FRAME_RATE, self._speaker(), tuple(turns))

    def _judge(self) -> None:
        """Follow the voices through the new samples, and name those that spoke in them."""
        if not (steps := len(self._unjudged) // (STEP * kaldi.HOP)):
            return
        samples, self._unjudged = np.split(self._unjudged, [steps * STEP * kaldi.HOP])
        self._update = update = self._tracker.update(samples)
        quality = Quality.of(update.frames[-3 * FRAME_RATE :])
        self._snr_db = None if quality.snr_db is None else round(quality.snr_db, 1)
        self._spoken_frames += 0 if quality.drowned else int(update.frames.speaking[-STEP * steps :].sum())
        for gone, kept in update.merged.items():
            self._merge(self._voices.pop(gone, LiveVoice()), self._voices.setdefault(kept, LiveVoice()))
        for row, number in enumerate(update.voices):
            self._weigh(self._voices.setdefault(number, LiveVoice()), update, row, steps)
        self._forget(update)

    def _weigh(self, voice: LiveVoice, update: Update, row: int, new_steps: int) -> None:
        engine, active = self._recogniser.engine, np.flatnonzero(update.activity.turns[row] > 0)
        alone = np.flatnonzero(update.activity.alone[row] > 0)
        alone = alone if 2 * len(alone) >= len(active) else active
        if len(active):
            voice.last_heard = (update.first + int(active[-1]) + 1) / STEP_RATE
        if (update.activity.turns[row, -new_steps - LAG :] > 0).any():
            voice.evidence = voice.past.with_frames(update.frames[frames_of(alone)], engine)
            voice.name(self._recogniser, self._false_accept)
        voice.past = voice.past.with_frames(update.frames[frames_of(alone[alone < update.expiring])], engine)

    def _merge(self, gone: LiveVoice, kept: LiveVoice) -> None:
        kept.past = kept.past.joined(gone.past, self._recogniser.engine)
        kept.match, kept.unknown_label = kept.match or gone.match, kept.unknown_label or gone.unknown_label
        kept.unreported = sorted(kept.unreported + gone.unreported)

    def _forget(self, update: Update) -> None:
        """Named voices go last. One that is forgotten earns its name again when it returns."""
        absent = [number for number in self._voices if number not in update.voices]
        absent.sort(key=lambda number: (bool(self._voices[number].match), self._voices[number].last_heard))
        for number in absent:
            voice = self._voices[number]
            silence = update.end / STEP_RATE - voice.last_heard
            was_a_guess = voice.past.description is None and voice.last_heard < update.first / STEP_RATE
            if len(self._voices) > MOST_VOICES or was_a_guess or (silence > FORGET_SECONDS and not voice.match):
                del self._voices[number]
                self._tracker.forget(number)

    def _follow_gallery(self) -> None:
        """Someone may be enrolled, renamed or removed while we listen, and the engine may be switched."""
        before, self._recogniser = self._recogniser, self._current_recogniser()
        if self._recogniser.engine is not before.engine:
            self._tracker.start_afresh(separator_for(self._recogniser.engine))
            self._voices, self._update = {}, None
        elif self._recogniser is not before:
            for voice in self._voices.values():
                voice.name(self._recogniser, self._false_accept)

    def _settle(self, lag: int) -> list[Turn]:
        """Fix who spoke until `lag` steps ago, and report what can be."""
        if (update := self._update) is None:
            return []
        first, self._settled = max(self._settled, update.first), max(self._settled, update.end - lag)
        for number, odds in zip(update.voices, update.activity.turns, strict=True):
            for start, end in runs(odds[first - update.first : self._settled - update.first] > 0):
                self._voices[number].add_span((first + start) / STEP_RATE, (first + end) / STEP_RATE)
        turns = [turn for voice in self._voices.values() for turn in self._report(voice, is_last=not lag)]
        return sorted(turns, key=lambda turn: turn.start)

    def _report(self, voice: LiveVoice, is_last: bool) -> list[Turn]:
        settled, quality = self._settled / STEP_RATE, voice.evidence.speech.quality
        goes_on = voice.last_heard >= settled and not is_last
        if not voice.label and quality.speech_seconds and not quality.drowned:
            is_due = quality.speech_seconds >= PATIENCE or (voice.unreported and not goes_on)
            voice.unknown_label = self._next_unknown() if is_due else None
        if not (label := voice.label):
            voice.unreported = voice.unreported[-1:] if goes_on else []
            return []
        spans, voice.unreported = voice.unreported, []
        if goes_on and spans and spans[-1][1] == settled and settled - spans[-1][0] < LEAST_REPORTED:
            voice.unreported.append(spans.pop())
        confidence = voice.match.confidence if voice.match else None
        return [
            Turn(*span, label, bool(voice.match), confidence) for span in spans if span[1] - span[0] >= SHORTEST_TURN
        ]

    def _next_unknown(self) -> str:
        taken = {names.key(name) for name in self._recogniser.names if name[:7].lower() == "unknown"}
        return next(label for number in self._numbers if (label := f"unknown {number}") not in taken)

    def _speaker(self) -> str | None:
        """Whoever spoke last, once they have said enough that it may not turn out to be someone else."""
        if (update := self._update) is None:
            return None
        active = update.activity.turns > 0
        recent = active[:, -round(LONGEST_PAUSE * STEP_RATE) :]
        is_settled = active[:, -2 * STEP_RATE :].sum(1) >= LEAST_SHOWN * STEP_RATE
        is_settled |= (len(active) == 1) | ~active[:, -LAG // 2 :].any(1)
        weights = recent @ np.arange(1, recent.shape[1] + 1) * is_settled
        return self._voices[update.voices[weights.argmax()]].label if weights.any() else None
