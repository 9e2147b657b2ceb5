"""Training scenes for the music gate: speech, instruments and signal tones, alone and together."""

import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import mido
import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import lfilter, square

from hubbub.audio import Recording
from hubbub.audio.channel import TELEPHONE_RATE, resample, reverberate, telephone
from hubbub.base.units import RATE, Array

Random = np.random.Generator

SUNG_PROGRAMS = (52, 53, 54, 85, 91)  # General MIDI's choirs and voices
INSTRUMENTS = [program for program in range(120) if program not in SUNG_PROGRAMS]
TUNE_SECONDS = 8


def play_tunes(soundfont: Path, random: Random) -> list[Array]:
    """A random tune on each instrument. A solo instrument is the music that is most like a voice."""
    track = mido.MidiTrack()
    for program in INSTRUMENTS:
        track.append(mido.Message("program_change", program=program))
        note, beat, left = int(random.integers(40, 78)), int(random.integers(100, 400)), 960 * TUNE_SECONDS
        while left > 0:
            note = int(np.clip(note + random.integers(-5, 6), 34, 90))
            length, rest = beat * int(random.choice([1, 1, 2, 3])), beat * int(random.random() < 0.2)
            chord = [note, note + 4, note + 7][: 1 if random.random() < 0.8 else 3]
            track.append(mido.Message("control_change", control=1, value=int(random.integers(128)), time=rest))
            track += [mido.Message("note_on", note=n, velocity=int(random.integers(60, 127))) for n in chord]
            track += [mido.Message("note_off", note=n, time=length * (n == note)) for n in chord]
            left -= length + rest
    with tempfile.TemporaryDirectory() as folder:
        score, audio = Path(folder, "tunes.mid"), Path(folder, "tunes.wav")
        mido.MidiFile(tracks=[track]).save(score)
        subprocess.run(["fluidsynth", "-niq", "-r", str(RATE), "-F", audio, soundfont, score], check=True)
        return np.array_split(Recording(audio).read(), len(INSTRUMENTS))


def signal_tone(length: int, random: Random) -> Array:
    """A sweep, a siren, a two-tone horn, or beeps, with or without overtones and a second tone."""
    time = np.arange(length) / RATE
    cycle = time * np.exp(random.uniform(-2.5, 2)) + random.random()
    steps = random.random(64)[cycle.astype(int) % 64]
    shapes = [time / time[-1], cycle % 1, np.sin(np.pi * cycle) ** 2, cycle % 1 > 0.5, steps, 0 * time]
    course = shapes[random.integers(len(shapes))]
    first, last = np.exp(random.uniform(np.log(70), np.log(4000), 2))
    last = last if random.random() < 0.5 else first * random.uniform(0.6, 1.7)
    hertz = first + (last - first) * course if random.random() < 0.5 else first * (last / first) ** course
    phase, fall = 2 * np.pi * np.cumsum(hertz) / RATE, random.uniform(0.5, 2.5)
    overtones = range(1, random.choice([2, 2, 4, 8, 16]), random.choice([1, 2]))
    tone = sum(np.sin(n * phase) * (n * hertz < RATE / 2) / n**fall for n in overtones)
    tone = tone + np.sin(phase * random.uniform(1.1, 2.4)) * (random.random() < 0.2)
    if random.random() < 0.45:
        tone = tone * (square(2 * np.pi * time * random.uniform(0.7, 8), random.uniform(0.2, 0.8)) > 0)
    return tone.astype(np.float32)


def synthesised_tune(length: int, random: Random) -> Array:
    """One to three voices of a synthesiser, with slides, vibrato and notes that are plucked, held or swell."""
    time, total = np.arange(length) / RATE, np.zeros(length)
    fall, tempo = random.uniform(0.4, 2), random.uniform(1.2, 8)
    for _ in range(random.choice([1, 1, 2, 3])):
        beats = time * tempo * random.choice([1, 1, 0.5]) + random.random()
        notes = np.exp(random.uniform(np.log(80), np.log(600))) * 2 ** (random.integers(13, size=64) / 12)
        hertz = uniform_filter1d(notes[beats.astype(int)], random.choice([1, 1, 300, 1000]))
        hertz *= 1 + random.choice([0, 0.005, 0.02]) * np.sin(2 * np.pi * random.uniform(4, 7) * time)
        within = beats % 1
        shapes = [
            np.exp(-random.uniform(1, 6) * within),
            np.sin(np.pi * within) ** random.uniform(0.3, 2),
            within < 0.8,
        ]
        orders = np.arange(1, 1 + min(random.integers(3, 30), int(RATE / 2 / hertz.max())))
        cycle = np.sin(2 * np.pi * np.outer(np.arange(512) / 512, orders)) @ (
            random.lognormal(0, random.choice([0, 0.7]), len(orders)) / orders**fall
        )
        wave = np.interp(np.cumsum(hertz) / RATE % 1, np.arange(512) / 512, cycle)
        total += (
            wave * shapes[random.integers(3)] * (random.random(64) < 0.9)[beats.astype(int)] * random.uniform(0.3, 1)
        )
    return total


def random_room(random: Random) -> Array:
    seconds = random.uniform(0.15, 1.2)
    tail = random.standard_normal(round(seconds * RATE)) * 10 ** np.linspace(0, -3, round(seconds * RATE))
    return np.r_[1, tail / np.linalg.norm(tail) * random.uniform(0.2, 2)]


def random_noise(length: int, random: Random) -> Array:
    """Hiss or rumble, which may swell or rattle."""
    noise = lfilter([1], [1, -random.uniform(-0.5, 0.99)], random.standard_normal(length))
    knots = random.standard_normal(random.choice([2, 8, 60])) * random.uniform(0, 1.2)
    return noise * np.exp(np.interp(np.linspace(0, 1, length), np.linspace(0, 1, len(knots)), knots))


def at_level(samples: Array, level_db: float) -> Array:
    return samples * (10 ** (level_db / 20) / (samples.std() + 1e-9))


@dataclass(frozen=True)
class Sources:
    speech: Sequence[Array]
    music: Sequence[Array]
    tunes: Sequence[Array]

    def scene(self, length: int, has_speech: bool, random: Random) -> tuple[Array, Array]:
        """The samples, and the speech in them alone."""
        kind = random.choice(["speech", "speech", "bed", "bed", "cut"]) if has_speech else "music"
        speech = np.zeros(length) if kind == "music" else self._speech(length, random)
        music = np.zeros(length) if kind == "speech" else at_level(self._music(length, random), random.uniform(-15, 7))
        if kind == "cut":
            before = (np.arange(length) < random.uniform(0.15, 0.85) * length) ^ (random.random() < 0.5)
            speech, music = speech * before, music * ~before
        samples = speech + music
        if random.random() < 0.4:
            samples = reverberate(samples, random_room(random))
        level = 20 * np.log10(samples.std() + 1e-9) - (random.uniform(-4, 25) if random.random() < 0.5 else 70)
        samples = samples + at_level(random_noise(length, random), level)
        if random.random() < 0.2:
            samples = np.resize(resample(telephone(samples), TELEPHONE_RATE, RATE), length)
        return at_level(samples, -26).astype(np.float32), speech

    def _speech(self, length: int, random: Random) -> Array:
        """One talker, at times only for a word, or with a second one."""
        speech = at_level(_stretch(self.speech, length, random), 0)
        if length > RATE and random.random() < 0.25:
            start = random.integers(length - RATE // 2)
            speech[:start] = speech[start + random.integers(RATE // 3, RATE) :] = 0
        if random.random() < 0.15:
            speech += at_level(_stretch(self.speech, length, random), random.uniform(-10, 0))
        return speech

    def _music(self, length: int, random: Random) -> Array:
        if random.random() < 0.3:
            return (signal_tone if random.random() < 0.5 else synthesised_tune)(length, random)
        music = at_level(_stretch(self.music if random.random() < 0.65 else self.tunes, length, random), 0)
        lead = at_level(_stretch(self.tunes, length, random), random.uniform(-5, 10))
        return music + lead * (random.random() < 0.2)


def _stretch(recordings: Sequence[Array], length: int, random: Random) -> Array:
    """From a random place of a random recording, played at a random speed."""
    samples, speed = recordings[random.integers(len(recordings))], random.integers(65, 135)
    needed = length * speed // 100
    stretch = np.resize(samples[random.integers(max(1, len(samples) - needed)) :], needed)
    return np.resize(resample(stretch, RATE * speed // 100, RATE), length)
