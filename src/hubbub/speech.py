"""Where the speech is and how noisy it is, by the mask network."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import TypeVar

import numpy as np
import onnxruntime

from hubbub.features import kaldi
from hubbub.network import DATA, open_network
from hubbub.parallel import in_parallel
from hubbub.units import FRAME_RATE, RATE, Array, Decibels, Seconds

Item = TypeVar("Item")

WINDOW_FRAMES = 400  # the mask was trained on 1 to 4 s, each window less its own mean
OVERLAP = kaldi.LENGTH - kaldi.HOP
MARGIN_FRAMES = 20
PIECE_FRAMES = 250
MOST_PIECES = 64
HIGHEST_SNR = 50.0
# Turns the pre-emphasised band powers back into the waveform's.
DEEMPHASIS = (1 / np.abs(1 - kaldi.PREEMPHASIS * np.exp(-2j * np.pi * kaldi.CENTRES / RATE)) ** 2).astype(np.float32)
BAND_GAIN = 256 * float(np.square(kaldi.BANKS["povey"].window).sum())
"""What the de-emphasised bands of one frame add up to, for a waveform of power 1."""


@dataclass(frozen=True, eq=False)
class Frames:
    """Analysed audio, one row per 10 ms."""

    samples: Array  # [frames, 160]: the middle of each frame
    power: Array  # [frames, 80]
    share: Array  # [frames, 80]: how much of each power is speech
    speaking: Array  # [frames], bool

    def __len__(self) -> int:
        return len(self.speaking)

    def __getitem__(self, rows: slice | Array) -> "Frames":
        return Frames(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def join(parts: Sequence["Frames"]) -> "Frames":
        if len(parts) == 1:
            return parts[0]
        return Frames(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Frames)))

    @property
    def speech_seconds(self) -> Seconds:
        return int(self.speaking.sum()) / FRAME_RATE

    def near_speech(self, margin: int = MARGIN_FRAMES) -> Array:
        """Which frames are speech or lie within `margin` frames of it. Digital silence never does."""
        if not len(self):
            return self.speaking
        nearby = np.convolve(self.speaking, np.ones(2 * margin + 1))[margin : margin + len(self)]
        return (nearby > 0) & _audible(self.power)


@dataclass(frozen=True, eq=False)
class Quality:
    """Sums over frames, from which the measures of a recording follow. Those of two parts add up."""

    speech_seconds: Seconds
    clear_seconds: Seconds  # each frame of speech counted by the share of its bands that is speech
    speech_power: Array  # [80]
    noise_power: Array  # [80]

    @staticmethod
    def none() -> "Quality":
        return Quality(0, 0, np.zeros(kaldi.BANDS), np.zeros(kaldi.BANDS))

    @staticmethod
    def of(frames: Frames) -> "Quality":
        speech = np.einsum("tb,tb->b", frames.power, frames.share).astype(float)
        noise = np.einsum("tb,tb->b", frames.power, 1 - frames.share).astype(float)
        clear = float(frames.share.mean(1) @ frames.speaking) / FRAME_RATE
        speech, noise = speech * DEEMPHASIS, noise * DEEMPHASIS
        noise[0] = max(noise[0], _rumble(frames.samples))
        return Quality(frames.speech_seconds, clear, speech, noise)

    def __add__(self, other: "Quality") -> "Quality":
        return Quality(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))

    @property
    def snr_db(self) -> Decibels | None:
        if not self.speech_seconds:
            return None
        ratio = self.speech_power.sum() / max(self.noise_power.sum(), 1e-30)
        return min(HIGHEST_SNR, float(10 * np.log10(max(ratio, 1e-5))))

    @property
    def clarity(self) -> float:
        """From 0 to 1. Unlike the SNR, it tells rumble below the voice from hiss all over it."""
        return self.clear_seconds / self.speech_seconds if self.speech_seconds else 0

    @property
    def drowned(self) -> bool:
        return is_drowned(self.snr_db or 0, self.clarity)


def is_drowned(snr_db: Decibels, clarity: float) -> bool:
    """Babble alone reads as unclear speech at about -6 dB, so audio this bad may hold no one speaker at all."""
    return snr_db < -4.5 and clarity < 0.5


@dataclass(frozen=True, eq=False)
class Speech:
    """A recording without its long pauses, in pieces of a few seconds: all of them, or an even sample of them."""

    pieces: list[Frames]
    quality: Quality  # of the whole recording


def find_speech(blocks: Iterable[Array], assume_speech: bool = False) -> Speech:
    """Analyse 16 kHz audio of any length in bounded memory."""
    quality = Quality.none()

    def measured(piece: Frames) -> Frames:
        nonlocal quality
        quality += Quality.of(piece)
        return piece

    stream = analyse_stream(blocks)
    if assume_speech:
        stream = (replace(window, speaking=_audible(window.power)) for window in stream)
    pieces = even_sample(map(measured, _pieces(stream)))
    return Speech(pieces, quality)


def even_sample(items: Iterable[Item]) -> list[Item]:
    """All of a short stream; of a long one, 32 to 64 items evenly spaced."""
    kept, stride = [], 1
    for index, item in enumerate(items):
        if index % stride == 0:
            kept.append(item)
        if len(kept) > MOST_PIECES:
            kept, stride = kept[::2], stride * 2
    return kept


def _pieces(stream: Iterable[Frames]) -> Iterator[Frames]:
    """A short remainder joins the piece before it."""
    full: list[Frames] = []
    growing: list[Frames] = []
    for window in stream:
        if window.speaking.any():
            growing.append(window[window.near_speech()])
        if sum(map(len, growing)) >= PIECE_FRAMES:
            if full:
                yield Frames.join(full)
            full, growing = growing, []
    if full or growing:
        yield Frames.join(full + growing)


@cache
def _mask() -> onnxruntime.InferenceSession:
    return open_network(DATA / "speech_mask.onnx")


def _audible(power: Array) -> Array:
    level = power.sum(1)
    return level > max(1e-26, 1e-9 * level.max(initial=0))


def _rumble(samples: Array) -> float:
    """The power from 2 to 55 Hz, on the scale of the band powers, which miss most of it. A car's noise lies there."""
    if not len(samples):
        return 0
    slow = samples.reshape(-1, 8) @ np.full(8, 1 / 8, np.float32)
    hertz = np.fft.rfftfreq(len(slow), 8 / RATE)
    spectrum = np.fft.rfft((slow - slow.mean()) / len(slow))[(hertz >= 2) & (hertz < 55)]
    return 2 * float(np.square(np.abs(spectrum)).sum()) * len(samples) * BAND_GAIN


def analyse(samples: Array) -> Frames:
    """Run the mask on one window of at most 4 s."""
    power = kaldi.BANKS["povey"](samples)
    share, speaking = np.zeros_like(power), np.zeros(len(power), bool)
    audible = _audible(power)  # digital silence would drag the mean far from anything in training
    if audible.sum() >= 2:
        log = kaldi.levelled_log(power[audible])
        share_logits, speaking_logits = _mask().run(None, {"x": (log - log.mean(0))[None]})
        share[audible] = 0.5 + 0.5 * np.tanh(0.5 * share_logits[0])
        speaking[audible] = speaking_logits[0] > 0
    middles = samples[OVERLAP // 2 :][: len(power) * kaldi.HOP].reshape(-1, kaldi.HOP)
    return Frames(middles, power, share, speaking)


def windows(blocks: Iterable[Array]) -> Iterator[Array]:
    """Cut a stream into windows whose frames follow on without a gap. The last two share what is left evenly."""
    step = WINDOW_FRAMES * kaldi.HOP
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) > 2 * step + OVERLAP:
            yield held[: step + OVERLAP]
            held = held[step:]
    count = (len(held) - OVERLAP) // kaldi.HOP
    if count > WINDOW_FRAMES:
        half = count // 2 * kaldi.HOP
        yield held[: half + OVERLAP]
        held = held[half:]
    yield held


def analyse_stream(blocks: Iterable[Array]) -> Iterator[Frames]:
    return in_parallel(analyse, windows(blocks))
