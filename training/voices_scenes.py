"""Conversations whose turns are known, for fitting the networks that group voices and decide when each is active."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from music_scenes import Random, at_level, random_noise, random_room
from scipy.ndimage import binary_closing, maximum_filter1d
from scipy.signal import oaconvolve

from hubbub.audio import Recording
from hubbub.audio.channel import TELEPHONE_RATE, resample, telephone
from hubbub.base.units import FRAME_RATE, RATE, Array
from hubbub.corpus import audio_files

HOP = RATE // FRAME_RATE
CORPORA = {"librispeech": 0.55, "vctk": 0.15, "studio": 0.15, "meetings": 0.15}
HELD_OUT = {"dev01", "trn05", "trn06", "broadcast-eziem", "meeting-IS1008a", "factory", "keys", "m109", "tv"}
"""Recordings, turns and noises that the fit leaves out. So it does every third speaker and room."""


class Scene(NamedTuple):
    samples: Array
    truth: Array  # [frames, speakers], bool


def fitted_on(paths: Sequence[Path]) -> list[Path]:
    return [path for number, path in enumerate(sorted(paths)) if number % 3]


def read_turns(path: Path) -> Array:
    rows = [line.split() for line in path.read_text().splitlines()]
    turns = [(round(FRAME_RATE * float(r[3])), round(FRAME_RATE * (float(r[3]) + float(r[4]))), r[7]) for r in rows]
    speakers = sorted({speaker for *_, speaker in turns})
    truth = np.zeros((max(30 * FRAME_RATE, *(end for _, end, _ in turns)), len(speakers)), bool)
    for start, end, speaker in turns:
        truth[start:end, speakers.index(speaker)] = True
    return truth


def is_loud(samples: Array) -> Array:
    power = np.square(samples[: len(samples) // HOP * HOP]).reshape(-1, HOP).mean(1)
    return power > np.quantile(power, 0.9) / 100


def random_turns(frames: int, speakers: int, random: Random) -> Array:
    """Turns with pauses, interruptions and short remarks."""
    truth, position, speaker = np.zeros((frames, speakers), bool), random.integers(100), 0
    usual, overlap, gap = random.uniform(1.2, 6), random.choice([0, 0, 0.1, 0.3, 0.5]), random.uniform(0.1, 1.5)
    shares = random.dirichlet([2] * speakers)
    while position < frames:
        length = int(FRAME_RATE * np.clip(usual * random.lognormal(0, 0.7), 0.4, 25))
        truth[position : position + length, speaker] = True
        for _ in range(random.poisson(overlap * length / 250)):
            remark = position + random.integers(length)
            truth[remark : remark + random.integers(25, 120), random.choice(speakers, p=shares)] = True
        previous, speaker = speaker, random.choice(speakers, p=shares)
        pause = random.exponential(gap) + 0.6 * (speaker == previous)
        position += length + int(
            FRAME_RATE
            * (-min(random.exponential(0.8), 0.3 * length / FRAME_RATE) if random.random() < overlap else pause)
        )
    return truth


@dataclass(frozen=True)
class Material:
    speakers: dict[str, list[Array]]  # by corpus
    meetings: list[Scene]
    turns: list[Array]
    rooms: list[Array]
    noises: list[Array]
    music: list[Array]

    @staticmethod
    def read(shared: Path, music: Path) -> "Material":
        def kept(pattern: str) -> list[Path]:
            return [path for path in sorted(shared.glob(pattern)) if path.stem not in HELD_OUT]

        def joined(folder: Path) -> Array:
            return np.concatenate([Recording(path).read() for path in audio_files(folder)])

        meetings = []
        for path in kept("conversation/*.flac"):
            truth = read_turns(path.with_suffix(".rttm"))[: 30 * FRAME_RATE]
            meetings.append(Scene(np.resize(Recording(path).read(), HOP * len(truth)), truth))
        speakers = {
            corpus: [max(map(joined, own.iterdir()), key=len) for own in fitted_on(kept(f"speech/{corpus}/*"))]
            for corpus in ("librispeech", "vctk", "studio")
        }
        lone = [s[np.repeat(own & (truth.sum(1) == 1), HOP)] for s, truth in meetings for own in truth.T]
        speakers["meetings"] = [samples for samples in lone if len(samples) > 4 * RATE]
        turns = [*map(read_turns, kept("turns/*.rttm")), *(meeting.truth for meeting in meetings)]
        rooms, noises = (
            [Recording(p).read() for p in own] for own in (fitted_on(kept("homes/*.flac")), kept("noise/*/*"))
        )
        songs = [Recording(path, end=60).read() for path in audio_files(music)]
        return Material(speakers, meetings, turns, rooms, noises, songs)

    def scene(self, random: Random) -> Scene:
        is_real = random.random() < 0.25
        samples, truth = self._meeting(random) if is_real else self._conversation(random)
        spoken = samples[np.repeat(truth.any(1), HOP)]
        level_db = 20 * np.log10(spoken.std() + 1e-9) if len(spoken) else 0
        snr = random.uniform(0, 13) if random.random() < 0.5 else 80 if is_real else random.uniform(20, 50)
        samples = samples + at_level(self._noise(len(samples), random), level_db - snr)
        if random.random() < 0.15:
            interlude = at_level(
                _looped(self._any(self.music, random), HOP * random.integers(300, 1500), random), level_db
            )
            place = random.choice([0, len(truth)])
            samples = np.insert(samples, HOP * place, interlude)
            truth = np.insert(truth, [place] * (len(interlude) // HOP), False, 0)
        if random.random() < 0.1:
            samples = np.resize(resample(telephone(samples), TELEPHONE_RATE, RATE), len(samples))
        return Scene(at_level(samples, -26).astype(np.float32), truth)

    def _meeting(self, random: Random) -> Scene:
        """A real one, from another start and at another speed."""
        samples, truth = self.meetings[random.integers(len(self.meetings))]
        samples, truth = _with_interruptions(Scene(samples, truth), random.choice([0, 0, 3, 8]), random)
        first, speed = random.integers(500), random.integers(88, 113)
        samples = resample(samples[first * HOP :], RATE * speed // 100, RATE)
        frames = len(samples) // HOP
        return Scene(
            samples[: frames * HOP], truth[(first + np.arange(frames) * speed // 100).clip(max=len(truth) - 1)]
        )

    def _conversation(self, random: Random) -> Scene:
        truth = self._turns(random)
        corpus = random.choice(list(CORPORA), p=list(CORPORA.values()))
        voices = self.speakers[corpus]
        voices = (
            voices
            if (len(voices) >= truth.shape[1] and corpus != "meetings") or truth.shape[1] == 1
            else self._mixed(random)
        )
        room = self._room(random) if random.random() < 0.7 else np.ones(1)
        apart, fluent, swing_db = random.random() < 0.25, random.random() < 0.6, random.choice([0, 0, 2, 4])
        samples = np.zeros(HOP * len(truth))
        for column, voice in zip(range(truth.shape[1]), random.permutation(len(voices)), strict=False):
            track, truth[:, column] = _speak(voices[voice], truth[:, column], fluent, swing_db, random)
            response = self._room(random) if apart else room
            track = oaconvolve(track, response / np.linalg.norm(response))[np.abs(response).argmax() :]
            samples += track[: len(samples)] * 10 ** (random.uniform(-5, 5) / 20)
        return Scene(samples, truth)

    def _mixed(self, random: Random) -> list[Array]:
        """One meeting's speaker among readers. Two of the meetings' speakers may be the same person."""
        readers = self.speakers["librispeech"]
        return [
            self._any(self.speakers["meetings"], random),
            *(readers[n] for n in random.permutation(len(readers))[:6]),
        ]

    def _turns(self, random: Random) -> Array:
        frames = FRAME_RATE * random.choice([5, 12, 30, 60, 120], p=[0.22, 0.18, 0.3, 0.17, 0.13])
        if random.random() < 0.6:
            most = 2 if frames <= 12 * FRAME_RATE else 6
            return random_turns(frames, min(most, random.choice([1, 1, 1, 2, 2, 2, 3, 4, 4, 5, 6])), random)
        truth = self._any(self.turns, random)
        truth = truth[random.integers(max(1, len(truth) - frames)) :][:frames]
        return truth[:, truth.any(0)] if truth.any() else self._turns(random)

    def _room(self, random: Random) -> Array:
        return self._any(self.rooms, random) if random.random() < 0.85 else random_room(random)

    def _noise(self, length: int, random: Random) -> Array:
        kind = random.choice(["recorded", "music", "generated", "babble"], p=[0.4, 0.2, 0.3, 0.1])
        if kind == "generated":
            return random_noise(length, random)
        if kind == "babble":
            talkers = [self._any(self.speakers["librispeech"], random) for _ in range(random.integers(8, 25))]
            return sum(at_level(_looped(talker, length, random), 0) for talker in talkers)
        return _looped(self._any(self.noises if kind == "recorded" else self.music, random), length, random)

    @staticmethod
    def _any(arrays: Sequence[Array], random: Random) -> Array:
        return arrays[random.integers(len(arrays))]


def _with_interruptions(meeting: Scene, attempts: int, random: Random) -> Scene:
    """Some of what its speakers say alone is said again at other times, over whoever speaks then."""
    frames, truth = meeting.samples.reshape(-1, HOP).copy(), meeting.truth.copy()
    for _ in range(4 * attempts):
        length = random.integers(30, 250)
        source, target = (slice(first, first + length) for first in random.integers(len(truth) - length, size=2))
        speakers = meeting.truth[source].any(0)
        if speakers.sum() == 1 and not truth[target, speakers].any() and random.random() < 0.7:
            fade = np.minimum(1, 8 * np.hanning(HOP * length)).reshape(-1, HOP) * random.uniform(0.5, 1.2)
            frames[target] += meeting.samples.reshape(-1, HOP)[source] * fade
            truth[target] |= meeting.truth[source]
    return Scene(frames.ravel(), truth)


def _looped(samples: Array, length: int, random: Random) -> Array:
    return np.resize(np.roll(samples, random.integers(len(samples))), length)


def _speak(voice: Array, turns: Array, fluent: bool, swing_db: float, random: Random) -> tuple[Array, Array]:
    """One person's track, and when they speak in it. A pause of half a second or more is not speech."""
    spoken = maximum_filter1d(is_loud(voice), 15)
    frames = at_level(voice[: HOP * len(spoken)], 0).reshape(-1, HOP)
    frames, spoken = (at_level(frames[spoken], 0), spoken[spoken]) if fluent else (frames, spoken)
    rows = (random.integers(len(frames)) + np.cumsum(turns)) % len(frames)
    gains = 10 ** (random.normal(0, swing_db, len(turns) + 1)[np.cumsum(np.diff(turns, prepend=False))] / 20)
    fade = np.convolve(np.repeat(turns * gains, HOP), np.ones(HOP) / HOP, "same")
    active = binary_closing(np.pad(spoken[rows] & turns, 40), np.ones(36))[40:-40]
    return frames[rows].ravel() * fade, active & turns
