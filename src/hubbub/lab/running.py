"""Enrol once, then put every probe through every condition and engine, on the code that `identify` runs."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hubbub import __version__
from hubbub.base.progress import Progress
from hubbub.base.workers import Workers
from hubbub.lab.conditions import Decoded
from hubbub.lab.enrolling import Voiceprints, enrol
from hubbub.lab.grid import Cell, Clip, Setup, pack
from hubbub.lab.journal import Journal
from hubbub.lab.systems import preprocessed
from hubbub.lab.trials import Plan
from hubbub.recognition.analysis import Analysis
from hubbub.recognition.decision import shipped
from hubbub.recognition.recogniser import Recogniser

PROBES_PER_JOB = 12
FALSE_CLAIMS = 30  # per probe, at most


class Claim(NamedTuple):
    """What `verify` says to one name."""

    claimed: str
    score: float
    log_odds: float | None
    accepted: bool


class Trial(NamedTuple):
    """What `identify` and `verify` made of one probe in one cell."""

    probe: int
    outcome: str
    best: str | None
    score: float | None
    confidence: float | None
    snr_db: float | None
    has_rival: bool  # another voice holds so much of it that every claim is refused
    claims: Sequence[Claim]


def run(
    plan: Plan, setup: Setup, workers: Workers, journal_path: Path | None = None, on_progress: Progress | None = None
) -> tuple[Plan, dict[Cell, list[Trial]]]:
    """Returns the plan without the clips and the speakers that could not be enrolled, and each cell's trials."""
    journal, advance = Journal(journal_path, _signature(plan, setup)), on_progress or (lambda done, total: None)
    speakers, planned = len(plan.enrolment), len(_jobs(plan))
    plan, voiceprints = _enrol_all(plan, setup, workers, lambda done, _: advance(done, speakers + planned))
    jobs = _jobs(plan)
    waiting = [number for number in range(len(jobs)) if number not in journal.done]
    clips = ([Clip.of(i, plan.probes[i].entry) for i in jobs[number]] for number in waiting)
    galleries = _Galleries(setup, voiceprints, any(probe.kind == "stranger" for probe in plan.probes), {})
    for number, result in zip(waiting, workers.map(_probe, galleries, clips, pack), strict=True):
        journal.add(number, result)
        advance(speakers + len(journal.done), speakers + len(jobs))
    return plan, {
        cell: sorted(_restored(trial) for number in range(len(jobs)) for trial in journal.done[number][position])
        for position, cell in enumerate(setup.cells)
    }


def _enrol_all(
    plan: Plan, setup: Setup, workers: Workers, on_progress: Progress
) -> tuple[Plan, dict[Cell, dict[str, Voiceprints]]]:
    voiceprints: dict[Cell, dict[str, Voiceprints]] = defaultdict(dict)
    kept, left_out = {}, list(plan.left_out)
    clips = ([Clip.of(*numbered) for numbered in enumerate(entries)] for entries in plan.enrolment.values())
    for (name, entries), speaker in zip(plan.enrolment.items(), workers.map(enrol, setup, clips, pack), strict=True):
        for cell, own in speaker.voiceprints.items():
            voiceprints[cell][name] = own
        kept[name] = [entries[number] for number in speaker.kept]
        if kept[name] and (refused := [entry.file.name for entry in entries if entry not in kept[name]]):
            left_out.append((name, f"{len(refused)} of {len(entries)} clips cannot be enrolled, such as {refused[0]}"))
        on_progress(len(kept), len(plan.enrolment))
    failed = [name for name, entries in kept.items() if not entries]
    plan = replace(plan, enrolment=kept, left_out=left_out)
    return plan.without(failed, "no clip can be enrolled"), dict(voiceprints)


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
    engines = [(system.fingerprint, shipped(system.engine.family)) for system in setup.systems.values()]
    options = setup.style, setup.false_accept, setup.claims, setup.same_clips, mixer.telephone, mixer.rule, mixer.seed
    everything = __version__, plan, setup.cells, mixer.noises, mixer.rooms, options, stamps, engines
    return hashlib.sha256(ascii(everything).encode()).hexdigest()[:16]


def _restored(fields: Sequence[Any]) -> Trial:
    """The journal gives back lists."""
    trial = Trial(*fields)
    return trial._replace(claims=[Claim(*claim) for claim in trial.claims])


class _Galleries(NamedTuple):
    setup: Setup
    voiceprints: dict[Cell, dict[str, Voiceprints]]  # by engine and condition of enrolment, then by speaker
    has_strangers: bool
    recognisers: dict[tuple[Cell, str], Recogniser]  # made where they are first needed

    def recogniser(self, cell: Cell, word: str) -> Recogniser:
        engine = self.setup.systems[cell.engine].engine
        key = Cell(cell.engine, self.setup.enrolled_in(cell.condition)), word if engine.by_word else ""
        if key not in self.recognisers:
            self.recognisers[key] = Recogniser.of(engine, shipped(engine.family), self.voiceprints[key[0]], key[1])
        return self.recognisers[key]

    def __reduce__(self) -> Any:
        return _Galleries, (self.setup, self.voiceprints, self.has_strangers, {})


def _probe(galleries: _Galleries, clips: list[Clip]) -> list[list[Trial]]:
    """The trials of each cell."""
    setup, sources = galleries.setup, [Decoded(clip.recording) for clip in clips]
    trials: dict[Cell, list[Trial]] = defaultdict(list)
    for condition, preprocess, names in setup.groups(setup.cells):
        engines = [setup.systems[name].engine for name in names]
        for clip, source in zip(clips, sources, strict=True):
            mixed = setup.mixer.mix(source, clip.number, condition, setup.mixer.room_for(clip.number))
            analyses = Analysis.of_each(preprocessed(mixed, preprocess), engines)
            for name, analysis in zip(names, analyses, strict=True):
                trials[Cell(name, condition)].append(_trial(galleries, Cell(name, condition), clip, analysis))
    return [trials[cell] for cell in setup.cells]


def _trial(galleries: _Galleries, cell: Cell, clip: Clip, analysis: Analysis) -> Trial:
    setup, recogniser = galleries.setup, galleries.recogniser(cell, clip.entry.word)
    result = analysis.identify(recogniser, top=1, false_accept=setup.false_accept)
    best, score, claims = None, None, []
    if result.candidates:
        best, score = result.candidates[0].speaker, result.candidates[0].score
        if setup.claims:
            claimed = _claimed(recogniser.names, clip, galleries.has_strangers)
            claims = _claims(recogniser, analysis, claimed, setup.false_accept)
    outcome, has_rival = str(result.outcome), analysis.rival is not None
    return Trial(clip.number, outcome, best, score, result.confidence, result.snr_db, has_rival, claims)


def _claimed(names: Sequence[str], clip: Clip, has_strangers: bool) -> list[int]:
    """The positions of the true name and of some false ones.

    Strangers make the false claims, if there are any: those of the enrolled are too easily refused, as they are known.
    """
    own = [names.index(clip.entry.speaker)] if clip.entry.speaker in names else []
    if own and has_strangers:
        return own
    others = np.random.default_rng(clip.number).permutation(np.delete(np.arange(len(names)), own))
    return own + others[:FALSE_CLAIMS].tolist()


def _claims(recogniser: Recogniser, analysis: Analysis, claimed: list[int], false_accept: float) -> list[Claim]:
    same_row = np.zeros(len(claimed), int)
    scores, profiles = recogniser.score(analysis.utterance)[None], analysis.utterance.profile[None]
    judged = recogniser.judge_claims(scores[same_row], np.array(claimed), profiles[same_row], false_accept=false_accept)
    odds = [None] * len(claimed) if judged.log_odds is None else judged.log_odds.astype(float).round(3).tolist()
    return [
        Claim(recogniser.names[position], round(float(score), 3), log_odds, bool(accepted) and not analysis.rival)
        for position, score, log_odds, accepted in zip(claimed, judged.scores, odds, judged.accepted, strict=True)
    ]
