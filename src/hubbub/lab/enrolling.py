"""One speaker's voiceprints for every cell of an experiment, made by the gallery's own rule."""

from itertools import cycle
from typing import NamedTuple, TypeAlias

from hubbub.gallery.enrolment import voiceprints_for_each
from hubbub.lab.conditions import CLEAN, Condition, Decoded
from hubbub.lab.grid import Cell, Clip, Setup
from hubbub.lab.systems import preprocessed
from hubbub.recognition.voiceprints import Voiceprint

Voiceprints: TypeAlias = list[Voiceprint]


class Speaker(NamedTuple):
    voiceprints: dict[Cell, Voiceprints]  # by engine and condition of enrolment
    kept: list[int]  # the numbers of the clips that served


def enrol(setup: Setup, clips: list[Clip]) -> Speaker:
    """Nothing at all, if any engine in any condition has nothing to go on."""
    voiceprints, kept = _enrol_in_each_cell(setup, clips)
    if not all(kept):
        return Speaker({}, [])
    by_all, by_any = set.intersection(*kept), set.union(*kept)
    if setup.same_clips and setup.style == "clean" and by_all != by_any:
        return enrol(setup, [clip for clip in clips if clip.number in by_all])
    return Speaker(voiceprints, sorted(by_any))


def _enrol_in_each_cell(setup: Setup, clips: list[Clip]) -> tuple[dict[Cell, Voiceprints], list[set[int]]]:
    voiceprints, kept = {}, []
    sources = {clip.number: Decoded(clip.recording) for clip in clips}
    cells = [Cell(name, setup.enrolled_in(condition)) for name, condition in setup.cells]
    for condition, preprocess, names in setup.groups(cells):
        copies = [(clip, own) for clip in clips for own in [condition, *_extra_conditions(setup, clip.number)]]
        mixed = [setup.mixer.mix(sources[n], f"{entry.speaker} {n}", own) for (n, entry, _), own in copies]
        recordings = [
            (preprocessed(audio, preprocess), clip.entry.word) for audio, (clip, _) in zip(mixed, copies, strict=True)
        ]
        engines = [setup.systems[name].engine for name in names]
        for name, enrolled in zip(names, voiceprints_for_each(engines, recordings), strict=True):
            voiceprints[Cell(name, condition)] = enrolled.voiceprints
            kept.append({copies[position][0].number for position in enrolled.kept})
    return voiceprints, kept


def _extra_conditions(setup: Setup, clip: int) -> list[Condition]:
    """Multi-condition enrolment adds a copy of each clip in each noise, going through the SNRs in turn."""
    noisy = {cell.condition for cell in setup.cells if cell.condition != CLEAN and setup.style == "multi"}
    snrs = sorted({condition.snr_db for condition in noisy})
    turn = clip % max(1, len(snrs))
    noises = sorted({condition.noise for condition in noisy})
    return [Condition(noise, snr) for noise, snr in zip(noises, cycle(snrs[turn:] + snrs[:turn]))]
