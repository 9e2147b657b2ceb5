"""Who enrols, on which recordings, and what is left to probe with."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Literal, TypeVar

import numpy as np

from hubbub.base.parallel import in_parallel
from hubbub.base.units import Seconds
from hubbub.corpus import Entry
from hubbub.errors import AudioError, InputError

Item = TypeVar("Item")
Kind = Literal["same", "cross", "stranger"]
MOST_ENROLLED_SHARE = 0.8  # of the recordings of a speaker who has one session


@dataclass(frozen=True)
class Probe:
    entry: Entry
    kind: Kind  # from the session of enrolment, from another, or from someone who is not enrolled


@dataclass(frozen=True)
class Plan:
    enrolment: dict[str, list[Entry]]
    probes: list[Probe]
    left_out: list[tuple[str, str]]  # (speaker, reason)

    def __post_init__(self) -> None:
        if len(self.enrolment) < 2:
            reasons = "".join(f"; {speaker}: {reason}" for speaker, reason in self.left_out[:3])
            raise InputError(f"Fewer than two speakers can be enrolled{reasons}", "Give each at least two recordings")

    @property
    def entries(self) -> list[Entry]:
        return [*chain.from_iterable(self.enrolment.values()), *(probe.entry for probe in self.probes)]

    def rates(self) -> set[int]:
        return {entry.recording.own_rate() for entry in {entry.file: entry for entry in self.entries}.values()}

    def without(self, speakers: Sequence[str], reason: str) -> "Plan":
        enrolment = {name: own for name, own in self.enrolment.items() if name not in speakers}
        probes = [probe for probe in self.probes if probe.entry.speaker not in speakers]
        return Plan(enrolment, probes, [*self.left_out, *((name, reason) for name in speakers)])


@dataclass(frozen=True)
class Split:
    """One speaker's recordings. No file is on two sides, and every entry has its end."""

    speaker: str
    enrolment: list[Entry]
    same: list[Entry]
    cross: list[Entry]
    faults: list[str]


def group(entries: Iterable[Entry], field: str) -> dict[str, list[Entry]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[str(getattr(entry, field))].append(entry)
    return dict(groups)


def in_turn(lists: Iterable[Sequence[Item]]) -> list[Item]:
    """The first of each list, then the second of each, and so on."""
    return [item for item in chain.from_iterable(zip_longest(*lists)) if item is not None]


def length(entry: Entry) -> Seconds:
    return (entry.end or 0) - entry.start


def split_speakers(entries: Sequence[Entry], enrol_seconds: Seconds) -> list[Split]:
    return list(in_parallel(lambda own: _split(own, enrol_seconds), group(entries, "speaker").values()))


def make_plan(
    entries: Sequence[Entry],
    *,
    enrol_seconds: Seconds,
    probe_seconds: Seconds,
    probes: int,
    strangers: float,
    seed: int,
) -> Plan:
    """At most `probes` of each kind per speaker. Where none lasts `probe_seconds`, whole recordings serve."""
    splits = split_speakers(entries, enrol_seconds)
    left_out = [(split.speaker, f"a file was passed over: {fault}") for split in splits for fault in split.faults]
    left_out += [(split.speaker, "no readable recording") for split in splits if not split.enrolment]
    splits = [split for split in splits if split.enrolment]
    # Those who would give the fewest kinds of trial serve best as strangers.
    order = [splits[index] for index in np.random.default_rng(seed).permutation(len(splits))]
    order.sort(key=lambda split: (bool(split.cross), bool(split.same)))
    outsiders = {split.speaker for split in order[: min(int(strangers * len(splits) + 1e-9), max(0, len(splits) - 2))]}
    enrolment, chosen = {}, []
    for split in splits:
        sources: dict[Kind, list[Entry]] = {"same": split.same, "cross": split.cross}
        if split.speaker in outsiders:
            sources = {"stranger": in_turn([split.enrolment, split.same, split.cross])}
        elif split.same or split.cross:
            enrolment[split.speaker] = split.enrolment
        else:
            left_out.append((split.speaker, "only one recording, and enrolment and test never share one"))
        for kind, own in sources.items():
            chosen += [Probe(piece, kind) for piece in _cut(own, probe_seconds)[:probes]]
    return Plan(enrolment, chosen, left_out)


def _split(entries: list[Entry], enrol_seconds: Seconds) -> Split:
    timed, faults = [], []
    for entry in entries:
        try:
            if not (seconds := entry.recording.seconds()):
                raise AudioError(f"{entry.file}: it holds no audio")
            timed.append(replace(entry, end=round(entry.start + seconds, 7)))
        except AudioError as error:
            faults.append(error.cause)
    first, *others = sorted(group(timed, "session").values(), key=lambda own: -sum(map(length, own))) or [[]]
    files = list(group(in_turn(group(first, "word").values()), "file").values())
    most = len(files) if others else max(1, int(MOST_ENROLLED_SHARE * len(files)))
    enrolment, left = [], enrol_seconds
    for entry in chain.from_iterable(files[:most]):
        if left > min(0.5, enrol_seconds / 2):
            enrolment.append(replace(entry, end=round(entry.start + min(left, length(entry)), 7)))
            left -= length(entry)
    used = {entry.file for entry in enrolment}
    same, cross = ([e for e in own if e.file not in used] for own in (chain(*files), in_turn(others)))
    return Split(entries[0].speaker, enrolment, same, cross, faults)


def _cut(entries: list[Entry], seconds: Seconds) -> list[Entry]:
    """Pieces of the full length come first, and from each recording in turn."""
    pieces = [
        [
            replace(entry, start=round(entry.start + n * seconds, 7), end=round(entry.start + (n + 1) * seconds, 7))
            for n in range(int(length(entry) / seconds))
        ]
        for entry in entries
    ]
    return in_turn(pieces) or entries
