"""The mask network, which tells which frames hold speech, and what share of each band's power is speech."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cache

import numpy as np

from hubbub.base.folders import DATA
from hubbub.base.networks import Network, open_prepared
from hubbub.base.parallel import in_parallel
from hubbub.base.units import FRAME_RATE, Array, Seconds
from hubbub.features import kaldi

WINDOW_FRAMES = 400  # the mask was trained on 1 to 4 s, each window less its own mean
OVERLAP = kaldi.LENGTH - kaldi.HOP
MARGIN_FRAMES = 20
GATE_STEP = 4  # frames for each decision of the music gate
POSSIBLE_ODDS = -1
SURE_ODDS = ((60, 200), (-5, 3))  # by the window's length in frames: a lone word gives the gate little to go on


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
        return (nearby > 0) & audible_frames(self.power)


@cache
def _network(name: str) -> Network:
    return open_prepared(DATA / f"{name}.onnx")


def audible_frames(power: Array) -> Array:
    level = power.sum(1)
    return level > max(1e-26, 1e-9 * level.max(initial=0))


def analyse(samples: Array) -> Frames:
    """Run the mask on one window of at most 4 s."""
    power = kaldi.BANKS["povey"](samples)
    share, speaking = np.zeros_like(power), np.zeros(len(power), bool)
    audible = audible_frames(power)  # digital silence would drag the mean far from anything in training
    if audible.sum() >= 2:
        share[audible], spoken, features = run_mask(power[audible])
        speaking[audible] = spoken & _is_voice(features)[: len(spoken)] if spoken.any() else False
    middles = samples[OVERLAP // 2 :][: len(power) * kaldi.HOP].reshape(-1, kaldi.HOP)
    return Frames(middles, power, share, speaking)


def run_mask(power: Array) -> tuple[Array, Array, Array]:
    """Each band's share of speech, which frames sound like speech, and the music gate's input, [features, steps]."""
    log = kaldi.levelled_log(power)
    log -= log.mean(0)
    share_logits, speaking_logits, hidden = _network("speech_mask").run(None, {"x": log[None]})
    features = np.vstack([hidden[0, :, ::GATE_STEP], log[::GATE_STEP].T])
    return 0.5 + 0.5 * np.tanh(0.5 * share_logits[0]), speaking_logits[0] > 0, features


def _is_voice(features: Array) -> Array:
    """For each frame, whether what sounds like speech there is no instrument or signal tone.

    Music often leaves the gate in doubt, but within a phrase of speech it is nearly always sure at some point.
    """
    odds = _network("music_gate").run(None, {"x": features[None]})[0][0]
    sure = np.interp(GATE_STEP * len(odds), *SURE_ODDS)
    is_possible = odds > min(POSSIBLE_ODDS, sure)
    stretch = np.cumsum(~is_possible)
    return np.repeat(is_possible & (np.bincount(stretch, odds > sure) > 0)[stretch], GATE_STEP)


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
