"""The timeline of audio that is still arriving."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hubbub.base.units import FRAME_RATE, Array, Decibels, Seconds
from hubbub.features import kaldi
from hubbub.recognition.decision import check_false_accept
from hubbub.recognition.recogniser import Recogniser
from hubbub.speech.mask import OVERLAP, Frames, analyse
from hubbub.speech.quality import Quality
from hubbub.timeline.clusters import Cluster, Clustering
from hubbub.timeline.turns import Turn

# Lengths are in frames.
HOP = 25
CONTEXT = 300  # what the mask hears
WINDOW = 140  # what is identified
LEAST_SPEECH = 55
PAUSE = 45  # after which the window starts afresh
LONGEST_PAUSE = 100  # within a turn
LAG = 175  # a change of speaker is known by then, so earlier time can be reported
REPORT = 100
KNOWN_ODDS = 1.0  # that a window is of a voice heard before
LOYALTY = 0.5  # log odds in favour of whoever is speaking already
HOPS_TO_SWITCH, HOPS_TO_ADMIT = 2, 4  # to a voice that is known, and to a new one
MOST_CLUSTERS = 64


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
    """Time that has just been settled. Turns never overlap; a long one comes in pieces of about a second."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class Listener:
    """Feed it 16 kHz mono samples, in blocks of any size."""

    def __init__(self, recogniser: Callable[[], Recogniser], false_accept: float) -> None:
        check_false_accept(false_accept)
        self._recogniser, self._false_accept = recogniser, false_accept
        self._clustering = Clustering(recogniser(), false_accept)
        self._waiting, self._context = np.zeros(0, np.float32), np.zeros(OVERLAP, np.float32)
        self._spoken = self._now = self._last_speech = self._settled = self._learnt = 0
        self._onset = 0  # of speech, after the last pause
        self._current: Cluster | None = None
        self._challenges: list[tuple[int, Cluster | str | None]] = []  # (start of the window, who it seemed to be)

    def feed(self, samples: Array) -> list[Status]:
        self._waiting, statuses = np.concatenate([self._waiting, samples], dtype=np.float32), []
        while len(self._waiting) >= HOP * kaldi.HOP:
            hop, self._waiting = np.split(self._waiting, [HOP * kaldi.HOP])
            statuses.append(self._step(hop))
        return statuses

    def finish(self) -> list[Turn]:
        """What is left of the turn in progress."""
        turns = self._settle(self._last_speech)
        self._current = None
        return turns

    def _step(self, hop: Array) -> Status:
        self._context = np.concatenate([self._context, hop])[-CONTEXT * kaldi.HOP - OVERLAP :]
        self._now += HOP
        frames, turns = analyse(self._context), []
        quality = Quality.of(frames)
        spoken = np.flatnonzero(frames.speaking[-HOP:]) + self._now - HOP
        if len(spoken) and not quality.drowned:
            if spoken[0] - self._last_speech > PAUSE or not self._last_speech:
                turns += self._settle(self._last_speech)
                self._onset, self._challenges = int(spoken[0]), []
            self._last_speech, self._spoken = int(spoken[-1]) + 1, self._spoken + len(spoken)
            window = frames[-min(WINDOW, self._now - self._onset + 10) :]
            if window.speaking.sum() >= LEAST_SPEECH:
                turns += self._judge(window)
        elif self._now - self._last_speech > LONGEST_PAUSE:
            turns += self.finish()
        if (sure := min(self._now - LAG, self._last_speech)) - self._settled >= REPORT and not self._challenges:
            turns += self._settle(sure)
        level_db = round(float(10 * np.log10(hop.var() + 1e-10)), 1)
        snr_db = None if quality.snr_db is None else round(quality.snr_db, 1)
        speaker = self._clustering.label(self._current) if self._current else None
        return Status(self._now / FRAME_RATE, level_db, snr_db, self._spoken / FRAME_RATE, speaker, tuple(turns))

    def _judge(self, window: Frames) -> list[Turn]:
        self._refresh_names()
        heard, clusters = self._clustering.candidate(self._clustering.hear(window)), self._clustering.clusters
        odds = self._clustering.affinities(heard, clusters, whole=True) + [
            LOYALTY * (cluster is self._current) for cluster in clusters
        ]
        guess = clusters[odds.argmax()] if clusters and odds.max() > KNOWN_ODDS else None
        if guess and guess is self._current:
            self._challenges = []
            self._learn(guess, heard)
            return []
        self._challenges.append((self._now - len(window), guess or heard.name))
        needed = HOPS_TO_SWITCH if guess or heard.name else HOPS_TO_ADMIT
        if [who for _, who in self._challenges[-needed:]] != [guess or heard.name] * needed:
            return []
        # The first window to differ was about two thirds the new speaker's, unless it began after a pause.
        began = self._challenges[0][0]
        change = self._onset if began <= self._onset else began + WINDOW // 4
        turns = self._settle(change if began > self._onset else self._settled)
        if guess is None:
            clusters[:] = [*clusters[-MOST_CLUSTERS:], heard]
        self._current, self._challenges = guess or heard, []
        self._settled, self._learnt = max(self._settled, change), self._now
        return turns + self._settle(self._last_speech)

    def _learn(self, cluster: Cluster, heard: Cluster) -> None:
        """From windows that do not overlap. With more speech, an unknown voice may turn out to be a known one."""
        if self._now - self._learnt >= WINDOW:
            self._learnt = self._now
            self._clustering.update(cluster, cluster.sample + heard.sample)
            self._clustering.admit([])
            self._current = cluster.resolved()

    def _refresh_names(self) -> None:
        """Someone may be enrolled, renamed or removed while we listen."""
        if (recogniser := self._recogniser()) is self._clustering.recogniser:
            return
        if recogniser.engine is not self._clustering.recogniser.engine:
            self._clustering, self._current = Clustering(recogniser, self._false_accept), None
        self._clustering.recogniser = recogniser
        for cluster in self._clustering.clusters:
            self._clustering.update(cluster, cluster.sample)

    def _settle(self, until: int) -> list[Turn]:
        """Give the time up to `until` to the current speaker."""
        if self._current is None or until <= self._settled:
            return []
        start, self._settled = self._settled, until
        return [self._clustering.turn(self._current, start / FRAME_RATE, until / FRAME_RATE)]
