"""Openshaw, Mason and Oglesby: codebooks of MFCC and PLP for each word, in noise, and the spectral offset."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

import numpy as np

from hubbub.audio.mixing import SnrRule
from hubbub.corpus import Entry
from hubbub.engines import open_engine
from hubbub.errors import InputError
from hubbub.lab.conditions import ALL, CLEAN, Condition, Mixer, conditions_for
from hubbub.lab.grid import Cell
from hubbub.lab.metrics import Estimate
from hubbub.lab.papers.findings import Finding, Job, across, judge, untested
from hubbub.lab.report import charts
from hubbub.lab.report.noises import describe_noises
from hubbub.lab.report.page import Picture, Section, Table, write_table
from hubbub.lab.report.records import condition_cells, corpus_section, engine_label, estimate_cells, write_trials
from hubbub.lab.trials import Plan, Probe, group
from hubbub.noise.snr import snr_label

TITLE = "Openshaw, Mason and Oglesby reproduced"
REPETITIONS, SET_1, SET_2 = 25, 3, 10
SIZES = (1, 2, 4, 8, 16, 32)
SNRS = (30, 20, 14, 8, 2)
OFFSETS = (0, 10, 100, 1000, 10_000)
FEATURES = ("mfcc", "plp")
ROLES = {"white": "white", "keys": "keys?|keyboard|typing", "tv": "tv|television", "car": "car|volvo"}


@cache
def vq(features: str = "mfcc", size: int = 8, offset: int = 0) -> str:
    return open_engine(f"vq:features={features},size={size},offset={offset}").spec


def reproduce(job: Job) -> tuple[list[Finding], list[Section]]:
    study = _Study(job)
    study.write_results()
    findings = [*study.on_size(), *study.on_snr(), *study.on_noises(), *study.on_features(), *study.on_offset()]
    return findings, [corpus_section(study.sets[1].plan, study.remark), study.tables(), study.figures()]


def make_plans(entries: Sequence[Entry]) -> tuple[Plan, Plan, str]:
    """Set 1, set 2, and how they compare with the paper's. Repetitions count in the order of the corpus."""
    if not all(entry.word for entry in entries):
        cause = "This paper's recogniser is text-dependent, and the corpus does not say which word each recording holds"
        raise InputError(cause, "Name the files word_speaker_repetition.wav, or give a CSV with a word column")
    tokens = {speaker: group(own, "word") for speaker, own in group(entries, "speaker").items()}
    words = {entry.word for entry in entries}
    usual = int(min(REPETITIONS, np.median([len(own) for by_word in tokens.values() for own in by_word.values()])))
    if usual < 3:
        raise InputError(f"Each speaker must say each word at least 3 times, and most say it {usual}")
    second = max(2, round(SET_2 * usual / REPETITIONS))
    first = max(1, round(SET_1 * usual / REPETITIONS))
    lacking = [speaker for speaker, own in tokens.items() if any(len(own.get(word, ())) <= second for word in words)]
    left_out = [(speaker, f"says some word fewer than {second + 1} times") for speaker in lacking]
    lists = [own for speaker, by_word in tokens.items() if speaker not in lacking for own in by_word.values()]
    probes = [
        Probe(entry, "same" if entry.session in {e.session for e in own[:second]} else "cross")
        for own in lists
        for entry in own[second:REPETITIONS]
        if entry.file not in {e.file for e in own[:second]}
    ]
    if not probes:
        raise InputError("All repetitions of a word lie in one file, and enrolment and test never share one")
    plans = [Plan(group((e for own in lists for e in own[:n]), "speaker"), probes, left_out) for n in (first, second)]
    remark = (
        f"The paper has 20 men and {REPETITIONS} repetitions over five sessions: {SET_1} train set 1, {SET_2} train set"
        f" 2, and 15 from later sessions test. Here each word has {usual} repetitions, so {first} and {second} train"
        f" and {usual - second} test{'' if usual == REPETITIONS else ': the split is scaled'}."
    )
    if all(probe.kind == "same" for probe in probes):
        remark += " The corpus marks no later sessions, so the test is easier than the paper's."
    return plans[0], plans[1], remark


class _Study:
    def __init__(self, job: Job) -> None:
        first, second, self.remark = make_plans(job.entries)
        self.job, self.noises = job, list(job.noises)
        self.mixer = Mixer.load(job.noises, [], second.rates(), True, SnrRule.LONG_TERM, job.seed)
        self.role = {role: job.noise_like(pattern) for role, pattern in ROLES.items()}
        both = [
            *(Cell(vq(size=size), CLEAN) for size in SIZES),
            *self._cells([*(vq(offset=k) for k in OFFSETS), *job.engines], [CLEAN.snr_db, 14]),
        ]
        grid = [
            *self._cells([vq(kind, size) for kind in FEATURES for size in SIZES], [20]),
            *self._cells([vq(kind) for kind in FEATURES], [CLEAN.snr_db, *SNRS]),
        ]
        self.sets = {1: job.run(first, self.mixer, both + grid)}
        failed = sorted(set(first.enrolment) - set(self.sets[1].plan.enrolment))
        self.sets[2] = job.run(second.without(failed, "no clip can be enrolled"), self.mixer, both)
        self.words = list(dict.fromkeys(probe.entry.word for probe in first.probes))

    def _cells(self, engines: Sequence[str], snrs: Sequence[float]) -> list[Cell]:
        return [Cell(*pair) for pair in product(engines, conditions_for(self.noises, snrs))]

    def error(self, engine: str, noise: str | None = None, snr: float = CLEAN.snr_db, training: int = 1) -> Estimate:
        return self.sets[training].error(engine, CLEAN if snr == CLEAN.snr_db else Condition(noise or ALL, snr))

    def over_snrs(self, features: str, noise: str) -> Estimate:
        return across(np.mean, (self.error(vq(features), noise, snr) for snr in SNRS))

    def gain(self, noise: str, training: int) -> Estimate:
        """Of k = 1000, at 14 dB."""
        return self.error(vq(), noise, 14, training) - self.error(vq(offset=1000), noise, 14, training)

    def write_results(self) -> None:
        rows = (
            [
                training,
                engine,
                *condition_cells(condition),
                len(trials),
                *estimate_cells(scores.error(engine, condition)),
            ]
            for training, scores in self.sets.items()
            for (engine, condition), trials in scores.trials.items()
        )
        header = ("set", "engine", "noise", "snr", "probes", "error", "error_low", "error_high")
        write_table(self.job.folder / "results.csv", header, rows)
        write_trials(self.job.folder, {f"set {training}": scores for training, scores in self.sets.items()}, self.mixer)

    def on_size(self) -> Iterator[Finding]:
        further = self.error(vq()) - self.error(vq(size=SIZES[-1]))
        yield judge("1. Error levels off at 8 codewords", f"points gained from 8 to {SIZES[-1]}", further, below=3)
        leads = (self.error(vq(size=size)) - self.error(vq(size=size), training=2) for size in SIZES)
        yield judge("1. Set 2 always beats set 1", "its least lead, in points", across(np.min, leads), above=0)
        if len(self.words) < 2:
            yield untested("1. Words differ widely", "there is only one word")
            return
        spread = across(np.ptp, (self.sets[1].error(vq(), CLEAN, word=word) for word in self.words))
        yield judge("1. Words differ widely", "points from the best to the worst", spread, above=5)

    def on_snr(self) -> Iterator[Finding]:
        errors = np.array([self.error(vq(), ALL, snr).draws for snr in SNRS]).T
        falls, rises = np.mean(SNRS) - np.array(SNRS), errors - errors.mean(1, keepdims=True)
        with np.errstate(invalid="ignore"):
            correlation = Estimate(rises @ falls / np.linalg.norm(rises, axis=1) / np.linalg.norm(falls))
        yield judge("2. Error grows about linearly from 30 to 2 dB", "correlation with a line", correlation, above=0.95)
        yield judge("2. 30 dB already hurts", "points lost", self.error(vq(), ALL, 30) - self.error(vq()), above=0)

    def _two_lead(self, claim: str, values: dict[str, Estimate]) -> Finding:
        """That keys and white noise have the two highest values."""
        pair = [self.role["keys"], self.role["white"]]
        if not all(pair) or len(values) < 3:
            return untested(claim, "it needs noises called keys and white, and another")
        lesser = across(np.min, (value for noise, value in values.items() if noise in pair))
        next_one = across(np.max, (value for noise, value in values.items() if noise not in pair))
        return judge(claim, "points from the lesser of them down to the next noise", lesser - next_one, above=0)

    def on_noises(self) -> Iterator[Finding]:
        harms = {noise: self.over_snrs("mfcc", noise) for noise in self.noises}
        yield self._two_lead("3. Keys and white noise hurt most", harms)
        claim, tv = "3. Television is among the mildest", self.role["tv"]
        if tv and len(harms) > 2:
            median = across(np.median, (harm for noise, harm in harms.items() if noise != tv))
            yield judge(claim, "points below the median of the others", median - harms[tv], above=0)
        else:
            yield untested(claim, "it needs a noise called tv, and two others")

    def on_features(self) -> Iterator[Finding]:
        leads = {noise: self.over_snrs("plp", noise) - self.over_snrs("mfcc", noise) for noise in self.noises}
        white, keys = self.role["white"], self.role["keys"]
        claim, others = "4. MFCC beats PLP in every noise but white", [v for n, v in leads.items() if n != white]
        yield (
            judge(claim, "its least lead, in points", across(np.min, others), above=0)
            if others
            else untested(claim, "white is the only noise")
        )
        claim = "4. In white noise PLP is the better"
        yield (
            judge(claim, "MFCC's lead, in points", leads[white], below=0)
            if white
            else untested(claim, "no noise is called white")
        )
        claim = "4. PLP in keys at 20 dB errs over 70 %"
        yield (
            judge(claim, "error, %", self.error(vq("plp"), keys, 20), above=70)
            if keys
            else untested(claim, "no noise is called keys")
        )

    def on_offset(self) -> Iterator[Finding]:
        gains = {noise: self.gain(noise, training=2) for noise in self.noises}
        yield judge(
            "5. With set 2, k = 1000 gains over 20 % at 14 dB", "points, over all noises", self.gain(ALL, 2), above=20
        )
        yield self._two_lead("5. It gains most in white noise and keys", gains)
        cost = self.error(vq(offset=1000), training=2) - self.error(vq(), training=2)
        yield judge("5. It raises the clean error", "points (paper: 10)", cost, above=0)
        yield judge("5. It helps set 1 too", "points, over all noises", self.gain(ALL, 1), above=0)
        claim, car = "5. It helps in car noise", self.role["car"]
        yield (
            judge(claim, "points, with set 2", gains[car], above=0)
            if car
            else untested(claim, "no noise is called car or volvo")
        )

    def tables(self) -> Section:
        labels = {vq(): "VQ, MFCC", vq(offset=1000): "VQ, MFCC, k = 1000"}
        labels |= {engine: engine_label(engine, self.job.engines) for engine in self.job.engines}
        tables = [
            Table(
                f"Set {training}: error in %, clean and at 14 dB",
                ("Noise", *labels.values()),
                [["clean", *(f"{self.error(engine, training=training):.1f}" for engine in labels)]]
                + [
                    [n, *(f"{self.error(engine, n, 14, training):.1f}" for engine in labels)]
                    for n in (*self.noises, ALL)
                ],
            )
            for training in self.sets
        ]
        keys = self.role["keys"]
        stated = [
            ["Clean error, set 2, no offset", "4", f"{self.error(vq(), training=2):.1f}"],
            ["Clean error, set 2, k = 1000", "14", f"{self.error(vq(offset=1000), training=2):.1f}"],
            ["Gain of k = 1000 at 14 dB, set 2", "over 20", f"{self.gain(ALL, 2):.1f}"],
            ["PLP in keys at 20 dB", "over 70", f"{self.error(vq('plp'), keys, 20):.1f}" if keys else "untested"],
        ]
        text = (
            "All audio passes the telephone band. Neural engines enrol on all words at once and are not told the word;"
            " they call a token with under 0.3 s of speech too short, which counts as an error."
        )
        return Section(
            "Errors", text, [Table("The numbers that the paper states, %", ("", "Paper", "Here"), stated), *tables]
        )

    def figures(self) -> Section:
        sizes, snrs = [str(size) for size in SIZES], (CLEAN.snr_db, *SNRS)
        measures = describe_noises(self.mixer, self.sets[1].plan, []).measures
        by_size = {f"set {t}": [self.error(vq(size=size), training=t) for size in SIZES] for t in self.sets}
        by_word = {f"set {t}": [s.error(vq(), CLEAN, word=word) for word in self.words] for t, s in self.sets.items()}
        pictures = [
            Picture("figure-2", "Figure 2: the noises' spectra", charts.spectra(measures, {})),
            Picture(
                "figure-3a",
                "Figure 3: clean error against codebook size",
                charts.curves({"": by_size}, sizes, "Codewords"),
            ),
            Picture(
                "figure-3b",
                "Figure 3: clean error per word, at size 8",
                charts.curves({"": by_word}, self.words, "Word"),
            ),
        ]
        for number, kind in enumerate(FEATURES, 4):
            lines = {noise: [self.error(vq(kind, size), noise, 20) for size in SIZES] for noise in self.noises}
            caption = f"Figure {number}: {kind.upper()} against codebook size, at 20 dB"
            pictures.append(Picture(f"figure-{number}a", caption, charts.curves({"": lines}, sizes, "Codewords")))
            lines = {noise: [self.error(vq(kind), noise, snr) for snr in snrs] for noise in self.noises}
            figure = charts.curves({"": lines}, [snr_label(snr) for snr in snrs], "SNR, dB")
            pictures.append(
                Picture(f"figure-{number}b", f"Figure {number}: {kind.upper()} against SNR, at size 8", figure)
            )
        panels = {
            f"Set {t}": {noise: [self.error(vq(offset=k), noise, 14, t) for k in OFFSETS] for noise in self.noises}
            | {"clean": [self.error(vq(offset=k), training=t) for k in OFFSETS]}
            for t in self.sets
        }
        figure = charts.curves(panels, [str(offset) for offset in OFFSETS], "Offset k")
        return Section(
            "Figures", parts=[*pictures, Picture("figure-6", "Figure 6: against k, at 14 dB and clean", figure)]
        )
