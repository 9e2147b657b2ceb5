"""Enrol once, then put every probe through every condition and engine, on the code that `identify` runs."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import cycle
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from hubbub.audio import Recording
from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.base.units import Array
from hubbub.base.workers import Workers
from hubbub.corpus import Entry
from hubbub.engines import open_engine
from hubbub.engines.utterance import Utterance
from hubbub.gallery.flac import as_stored
from hubbub.lab.conditions import CLEAN, Condition, Mixer, Waveform
from hubbub.lab.journal import Journal
from hubbub.lab.trials import Plan
from hubbub.recognition.decision import decision_factors, shipped
from hubbub.recognition.portable import portable
from hubbub.recognition.recogniser import Recogniser
from hubbub.recognition.voiceprints import Voiceprint, voiceprints_of
from hubbub.results import Result
from hubbub.speech.pieces import find_speech
from hubbub.speech.profile import Profile

PROBES_PER_JOB = 12
IMPOSTOR_CLAIMS = 10  # per probe

EnrolmentStyle = Literal["clean", "matched", "multi"]


class Cell(NamedTuple):
    engine: str
    condition: Condition


class Trial(NamedTuple):
    """What `identify` and `verify` made of one probe in one cell."""

    probe: int
    outcome: str
    best: str | None
    score: float | None
    confidence: float | None
    snr_db: float | None
    claims: Sequence[tuple[str, float, float | None]]  # (claimed speaker, score, log odds)


@dataclass(frozen=True, eq=False)
class Setup:
    """All that a job needs. It holds no model, so that it can travel to a cluster."""

    cells: Sequence[Cell]
    mixer: Mixer
    style: EnrolmentStyle = "clean"
    false_accept: float = DEFAULT_FALSE_ACCEPT
    claims: bool = False

    def enrolled_in(self, condition: Condition) -> Condition:
        return condition if self.style == "matched" else CLEAN


Voiceprints = dict[Cell, dict[str, list[Voiceprint]]]  # by engine and condition of enrolment, then by speaker


def run(
    plan: Plan,
    setup: Setup,
    workers: Workers,
    journal_path: Path | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> tuple[Plan, dict[Cell, list[Trial]]]:
    """Returns the plan without the speakers who could not be enrolled, and each cell's trials."""
    _engine.cache_clear()  # a model's file may have changed since the last run
    journal, advance = Journal(journal_path, _signature(plan, setup)), on_progress or (lambda done, total: None)
    speakers, steps = list(plan.enrolment), len(plan.enrolment) + len(_jobs(plan))
    voiceprints: Voiceprints = defaultdict(dict)
    failed = []
    enrolled = workers.map(_enrol, setup, (_clips(plan.enrolment[name]) for name in speakers), _pack)
    for done, (name, own) in enumerate(zip(speakers, enrolled, strict=True), 1):
        for cell, values in own.items():
            voiceprints[cell][name] = values
        failed += [] if own else [name]
        advance(done, steps)
    plan = plan.without(failed, "too little speech to enrol")
    jobs = _jobs(plan)
    waiting = [number for number in range(len(jobs)) if number not in journal.done]

    def load(number: int) -> list[tuple[int, Entry, Recording]]:
        return [(i, *item) for i in jobs[number] for item in _clips([plan.probes[i].entry])]

    shared = _Enrolled(setup, dict(voiceprints), {})
    for number, result in zip(waiting, workers.map(_probe, shared, map(load, waiting), _pack), strict=True):
        journal.add(number, result)
        advance(len(speakers) + len(journal.done), steps)
    return plan, {
        cell: sorted(Trial(*trial) for number in range(len(jobs)) for trial in journal.done[number][position])
        for position, cell in enumerate(setup.cells)
    }


_engine = lru_cache(64)(open_engine)


def _clips(entries: Sequence[Entry]) -> list[tuple[Entry, Recording]]:
    return [(entry, entry.recording) for entry in entries]


def _pack(job: list[Any]) -> list[Any]:
    return [(*labels, portable(recording)) for *labels, recording in job]


def _jobs(plan: Plan) -> list[list[int]]:
    """The probes of one job are of one word, and so meet the same voiceprints."""
    by_word = defaultdict(list)
    for index, probe in enumerate(plan.probes):
        by_word[probe.entry.word].append(index)
    return [own[i : i + PROBES_PER_JOB] for own in by_word.values() for i in range(0, len(own), PROBES_PER_JOB)]


def _signature(plan: Plan, setup: Setup) -> str:
    mixer = setup.mixer
    files = sorted({*(entry.file for entry in plan.entries), *map(Path, [*mixer.noises.values(), *mixer.rooms])})
    stamps = [(status.st_size, status.st_mtime_ns) for status in (file.stat() for file in files if file.exists())]
    engines = [(engine.fingerprint, shipped(engine.family)) for engine in (_engine(c.engine) for c in setup.cells)]
    options = setup.style, setup.false_accept, setup.claims, mixer.telephone, mixer.rule, mixer.seed
    everything = plan, setup.cells, mixer.noises, mixer.rooms, options, stamps, engines
    return hashlib.sha256(ascii(everything).encode()).hexdigest()[:16]


def _enrol(setup: Setup, recordings: list[tuple[Entry, Recording]]) -> dict[Cell, list[Voiceprint]]:
    """One speaker's voiceprints; none at all if any engine in any condition has nothing to go on."""
    clips = [(entry, Waveform.read(recording)) for entry, recording in recordings]
    wanted = defaultdict(set)
    for engine, condition in setup.cells:
        wanted[setup.enrolled_in(condition)].add(engine)
    voiceprints = {}
    for condition, engines in wanted.items():
        speeches = [
            (entry.word, find_speech(as_stored(setup.mixer.play(clip, f"{entry.speaker} {n}", heard_in).blocks())))
            for n, (entry, clip) in enumerate(clips)
            for heard_in in [condition, *_extra_conditions(setup, n)]
        ]
        for spec in engines:
            voices = [(word, Utterance.of(s, _engine(spec))) for word, s in speeches if not s.quality.drowned]
            if not (own := voiceprints_of(_engine(spec), voices)):
                return {}
            voiceprints[Cell(spec, condition)] = own
    return voiceprints


def _extra_conditions(setup: Setup, clip: int) -> list[Condition]:
    """Multi-condition enrolment adds a copy of each clip in each noise, going through the SNRs in turn."""
    noisy = {cell.condition for cell in setup.cells if cell.condition != CLEAN and setup.style == "multi"}
    snrs = sorted({condition.snr_db for condition in noisy})
    turn = clip % max(1, len(snrs))
    noises = sorted({condition.noise for condition in noisy})
    return [Condition(noise, snr) for noise, snr in zip(noises, cycle(snrs[turn:] + snrs[:turn]))]


class _Enrolled(NamedTuple):
    setup: Setup
    voiceprints: Voiceprints
    recognisers: dict[tuple[Cell, str], Recogniser]  # made where they are first needed

    def recogniser(self, cell: Cell, word: str) -> Recogniser:
        engine = _engine(cell.engine)
        key = Cell(cell.engine, self.setup.enrolled_in(cell.condition)), word if engine.by_word else ""
        if key not in self.recognisers:
            self.recognisers[key] = Recogniser.of(engine, shipped(engine.family), self.voiceprints[key[0]], key[1])
        return self.recognisers[key]

    def __reduce__(self) -> Any:
        return _Enrolled, (self.setup, self.voiceprints, {})


def _probe(enrolled: _Enrolled, job: list[tuple[int, Entry, Recording]]) -> list[list[Trial]]:
    probes = [(i, entry, Waveform.read(recording)) for i, entry, recording in job]
    setup, mixer, trials = enrolled.setup, enrolled.setup.mixer, {}
    for condition in dict.fromkeys(cell.condition for cell in setup.cells):
        speeches = [find_speech(mixer.play(clip, i, condition, mixer.room_for(i)).blocks()) for i, _, clip in probes]
        for cell in (cell for cell in setup.cells if cell.condition == condition):
            recogniser = enrolled.recogniser(cell, probes[0][1].word)
            voices = {
                i: Utterance.of(speech, recogniser.engine) for (i, _, _), speech in zip(probes, speeches, strict=True)
            }
            trials[cell] = _judge(recogniser, voices, {i: entry.speaker for i, entry, _ in probes}, setup)
    return [trials[cell] for cell in setup.cells]


def _judge(recogniser: Recogniser, voices: dict[int, Utterance], speakers: dict[int, str], setup: Setup) -> list[Trial]:
    scores = {
        i: recogniser.scores(v.description) for i, v in voices.items() if v.description is not None and recogniser.names
    }
    results: dict[int, Result] = {i: recogniser.identify(voice) for i, voice in voices.items() if i not in scores}
    if scores:
        profiles = Profile.stack(voices[i].profile for i in scores)
        decided = recogniser.decide(np.array(list(scores.values())), profiles, top=1, false_accept=setup.false_accept)
        results |= zip(scores, decided, strict=True)
    trials = []
    for i, result in results.items():
        best, score = (result.candidates[0].speaker, result.candidates[0].score) if i in scores else (None, None)
        claims = (
            _claims(recogniser, scores[i], voices[i].profile, speakers[i], i) if setup.claims and i in scores else []
        )
        trials.append(Trial(i, str(result.outcome), best, score, result.confidence, result.snr_db, claims))
    return trials


def _claims(
    recogniser: Recogniser, scores: Array, profile: Profile, speaker: str, seed: int
) -> list[tuple[str, float, float | None]]:
    """The true claim, and some false ones. For those, an enrolled speaker is first taken out, to be a stranger."""
    own = recogniser.names.index(speaker) if speaker in recogniser.names else -1
    others = np.flatnonzero(np.arange(len(recogniser)) != own)
    impostors = np.random.default_rng(seed).permutation(len(others))[:IMPOSTOR_CLAIMS]
    claims: list[tuple[str, float, float | None]] = []
    for members, chosen in ((np.arange(len(recogniser)), np.array([own] * (own >= 0), int)), (others, impostors)):
        values, odds = scores[members[chosen]], [None] * len(chosen)
        if len(chosen) and recogniser.calibration and not recogniser.obstacle:
            rows, probes = np.tile(scores[members], (len(chosen), 1)), Profile.stack([profile] * len(chosen))
            factors, _ = decision_factors(
                rows, chosen, probes, recogniser.profiles[members[chosen]], recogniser.likeness
            )
            values, log_odds = recogniser.calibration.claim.judge(factors)
            odds = log_odds.round(3).tolist()
        claims += [
            (recogniser.names[m], round(float(v), 3), o) for m, v, o in zip(members[chosen], values, odds, strict=True)
        ]
    return claims
