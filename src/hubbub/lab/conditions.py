"""The noises of an experiment, and the conditions that they make."""

import math
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from hubbub.audio import Audio, Recording
from hubbub.audio.mixing import Noise, SnrRule, mix_samples
from hubbub.base.limits import WIDEST_SNR
from hubbub.base.units import RATE, Array, Decibels
from hubbub.corpus import expand
from hubbub.errors import AudioError, InputError
from hubbub.noise.snr import snr_label

PathText: TypeAlias = str | os.PathLike[str]


class Condition(NamedTuple):
    noise: str
    snr_db: Decibels

    def __str__(self) -> str:
        return "clean" if self == CLEAN else f"{self.noise}, {snr_label(self.snr_db)} dB"


CLEAN = Condition("none", math.inf)
ALL = "all"  # stands for every noise together


def conditions_for(noises: Iterable[str], snrs: Sequence[Decibels]) -> list[Condition]:
    if not all(abs(snr) <= WIDEST_SNR or snr == math.inf for snr in snrs):
        raise InputError(f"Each SNR must be clean or lie within ±{WIDEST_SNR} dB")
    noisy = [Condition(noise, snr) for noise in noises for snr in snrs if snr < math.inf]
    if not noisy and any(snr < math.inf for snr in snrs):
        raise InputError("An SNR other than clean needs a noise", "Give --noise a file, a folder, white or pink")
    return [CLEAN] * (math.inf in snrs) + noisy


def several(paths: PathText | Iterable[PathText]) -> tuple[str, ...]:
    return tuple(os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths))


def name_files(paths: Iterable[PathText]) -> dict[str, str]:
    """Each file by its stem, or by more of its path where stems clash."""
    files = list(dict.fromkeys(expand(paths)))
    for label in (lambda file: Path(file).stem, lambda file: Path(file).name):
        if len({*map(label, files), ALL, CLEAN.noise}) == len(files) + 2:
            return {label(file): file for file in files}
    return {file: file for file in files}


@dataclass(eq=False)
class Decoded:
    """A recording that is decoded once, however many conditions it meets."""

    recording: Recording
    _audio: tuple[Array, int] | None = None

    def read(self) -> tuple[Array, int]:
        """Its samples, at its own rate."""
        if self._audio is None:
            rate = self.recording.own_rate()
            self._audio = self.recording.read(rate), rate
        return self._audio


@dataclass(frozen=True, eq=False)
class Mixer:
    """Mixes exactly as `hubbub mix` does, at each clip's own rate."""

    noises: dict[str, str]  # the file of each
    rooms: list[str]
    telephone: bool
    rule: SnrRule
    seed: int
    _noises: dict[tuple[str, int], Noise]
    _rooms: dict[tuple[str, int], Array]

    @staticmethod
    def load(
        noises: dict[str, str], rooms: list[str], rates: Iterable[int], telephone: bool, rule: SnrRule, seed: int
    ) -> "Mixer":
        rates = {*rates, RATE}
        loaded = {(name, rate): Noise.load(file, rate) for name, file in noises.items() for rate in rates}
        if silent := [noise.name for noise in loaded.values() if not noise.samples.std()]:
            raise AudioError(f"{silent[0]}: it is silent, so no gain gives the SNR")
        responses = {(room, rate): Recording(room).read(rate) for room in rooms for rate in rates}
        return Mixer(noises, rooms, telephone, rule, seed, loaded, responses)

    def noise(self, name: str) -> Noise:
        return self._noises[name, RATE]

    def room_for(self, probe: int) -> str:
        return self.rooms[probe % len(self.rooms)] if self.rooms else ""

    def seed_for(self, clip: int | str, condition: Condition) -> int:
        """A clip meets the same stretch of a noise at every SNR, so that SNRs are compared in pairs."""
        return zlib.crc32(ascii((self.seed, clip, condition.noise)).encode())

    def mix(self, clip: Decoded, label: int | str, condition: Condition, room: str = "") -> Recording:
        if condition == CLEAN and not (room or self.telephone):
            return clip.recording
        samples, rate = clip.read()
        return mix_samples(
            samples,
            self._noises[condition.noise, rate] if condition != CLEAN and samples.any() else None,
            condition.snr_db,
            rate=rate,
            rule=self.rule,
            room=self._rooms.get((room, rate)),
            telephone=self.telephone,
            seed=self.seed_for(label, condition),
        ).recording


@dataclass(frozen=True, eq=False)
class AddedNoise:
    """One SNR for many recordings. The key of each picks one of the noises, and the stretch of it."""

    mixer: Mixer
    conditions: list[Condition]

    @staticmethod
    def load(noises: Iterable[PathText], snr: Decibels, seed: int, recordings: Iterable[Recording]) -> "AddedNoise":
        files, rates = name_files(noises), set()
        conditions = conditions_for(files, [snr])
        for recording in recordings:
            with suppress(AudioError):  # it is reported when it is read
                rates.add(recording.own_rate())
        return AddedNoise(Mixer.load(files, [], rates, False, SnrRule.SEGMENT, seed), conditions)

    def on(self, recording: Recording, key: str) -> Audio:
        choice = np.random.default_rng(self.mixer.seed_for(key, CLEAN)).integers(len(self.conditions))
        return _Noisy(recording, self.mixer, key, self.conditions[choice])


class _Noisy(NamedTuple):
    recording: Recording
    mixer: Mixer
    key: str
    condition: Condition

    @property
    def label(self) -> str:
        return self.recording.label

    def blocks(self) -> Iterator[Array]:
        return self.mixer.mix(Decoded(self.recording), self.key, self.condition).blocks()
