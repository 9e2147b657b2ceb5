"""Santana, Zão and Coelho: GMMs of MFCC in noise, and whether a noise's kurtosis tells its harm."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from hubbub.audio.mixing import SnrRule, mix_samples
from hubbub.lab import metrics
from hubbub.lab.conditions import ALL, CLEAN, Condition, Mixer, conditions_for
from hubbub.lab.grid import Cell
from hubbub.lab.metrics import Estimate
from hubbub.lab.papers.findings import Finding, Job, across, judge, untested
from hubbub.lab.report import charts
from hubbub.lab.report.noises import describe_noises
from hubbub.lab.report.page import Picture, Section, Table, write_table
from hubbub.lab.report.records import condition_cells, corpus_section, engine_label, estimate_cells, write_trials
from hubbub.lab.trials import make_plan
from hubbub.noise import kurtosis_class

TITLE = "Santana, Zão and Coelho reproduced"
SNRS = (10, 15, 20)
PLAIN, DELTAS = "gmm", "gmm:deltas=2"
CLASSES = ("sub-gaussian", "gaussian", "super-gaussian")
CLEAN_ACCURACY, CLEAN_DISTANCE = 93.89, 0.0326
# The paper's accuracies with MFCC and with deltas, its kurtosis, and its distances.
PAPER = {
    "volvo|car": ("Volvo", (26.19, 40.79, 60.87), (31.03, 47.86, 66.98), 3.445, (0.0298, 0.0297, 0.0304)),
    "factory": ("Factory", (17.06, 38.10, 60.63), (19.52, 40.56, 62.78), 3.097, (0.0278, 0.0283, 0.0292)),
    "m109": ("M109", (10.87, 30.87, 54.76), (12.14, 32.14, 57.22), 2.959, (0.0263, 0.0268, 0.0279)),
    "white": ("White", (10.56, 28.49, 57.14), (10.79, 27.86, 55.00), 2.984, (0.0256, 0.0268, 0.0280)),
    "destroyer[a-z]*": ("Destroyer", (5.16, 15.95, 40.48), (5.56, 17.62, 45.32), 2.870, (0.0261, 0.0270, 0.0284)),
}
MEANS = {PLAIN: (13.97, 30.84, 54.78), DELTAS: (15.81, 33.21, 57.46)}


def reproduce(job: Job) -> tuple[list[Finding], list[Section]]:
    study = _Study(job)
    study.write_results()
    remark = (
        "The paper enrols 630 TIMIT speakers on about 24 s and tests each twice on about 3 s of the same session. Here"
        f" they enrol on {study.enrolled_seconds:.1f} s on average; fewer speakers make the task easier. The paper's"
        " deltas have no stated width, and ours span 2 frames. Its covariances may be full, and ours are diagonal."
    )
    findings = [*study.on_noise(), *study.on_deltas(), *study.on_kurtosis(), *study.on_distance()]
    return findings, [corpus_section(study.scores.plan, remark), study.accuracies(), study.classes(), study.figures()]


class _Study:
    def __init__(self, job: Job) -> None:
        plan = make_plan(job.entries, enrol_seconds=24, probe_seconds=3, probes=2, strangers=0, seed=job.seed)
        self.job, self.noises = job, list(job.noises)
        self.mixer = Mixer.load(job.noises, [], plan.rates(), False, SnrRule.SEGMENT, job.seed)
        engines = list(dict.fromkeys([PLAIN, DELTAS, *job.engines]))
        cells = [Cell(e, condition) for condition in conditions_for(job.noises, [CLEAN.snr_db, *SNRS]) for e in engines]
        self.scores = job.run(plan, self.mixer, cells)
        self.session = self.scores.sessions[0]
        self.facts = describe_noises(self.mixer, self.scores.plan, SNRS)
        self.labels = {e: engine_label(e, engines) for e in engines} | {PLAIN: "GMM, MFCC", DELTAS: "GMM, with deltas"}
        self.paper = {job.noise_like(pattern) or f"{row[0]} (absent)": row for pattern, row in PAPER.items()}
        seconds = [(entry.end or 0) - entry.start for own in plan.enrolment.values() for entry in own]
        self.enrolled_seconds = sum(seconds) / len(plan.enrolment)

    def accuracy(self, engine: str, condition: Condition, session: str = "") -> Estimate:
        error = self.scores.error(engine, condition, session or self.session)
        return replace(error, draws=100 - error.draws)

    def mean(self, engine: str, noises: Sequence[str], snrs: Sequence[float] = SNRS, session: str = "") -> Estimate:
        return across(np.mean, (self.accuracy(engine, Condition(n, snr), session) for n in noises for snr in snrs))

    def papers(self, engine: str, condition: Condition) -> float | None:
        if condition == CLEAN or engine not in MEANS:
            return CLEAN_ACCURACY if engine == PLAIN else None
        if condition.noise == ALL:
            return MEANS[engine][SNRS.index(condition.snr_db)]
        row = self.paper.get(condition.noise)
        return row and (row[1] if engine == PLAIN else row[2])[SNRS.index(condition.snr_db)]

    def distance(self, condition: Condition, form: int = 0) -> Estimate:
        pairs = self.facts.distances[condition][form]
        return Estimate(metrics.rate(pairs, metrics.resample(len(pairs), self.job.seed)))

    def write_results(self) -> None:
        rows = (
            [
                *(engine, *condition_cells(condition), session, self.scores.count(engine, condition, session)),
                *estimate_cells(self.accuracy(engine, condition, session)),
                self.papers(engine, condition) if session == "same" else None,
            ]
            for engine in self.labels
            for session in self.scores.sessions
            for condition in dict.fromkeys(self.scores.pooled + self.scores.conditions)
        )
        header = ("engine", "noise", "snr", "session", "probes", "accuracy", "accuracy_low", "accuracy_high", "paper")
        write_table(self.job.folder / "results.csv", header, rows)
        write_trials(self.job.folder, {"": self.scores}, self.mixer)

    def on_noise(self) -> Iterator[Finding]:
        loss = self.accuracy(PLAIN, CLEAN) - self.mean(PLAIN, self.noises)
        yield judge("1. Noise is ruinous", "points lost from clean to the mean of 10 to 20 dB", loss, above=20)
        claim = "1. Noises at one SNR differ by up to 30 points"
        if len(self.noises) < 2:
            yield untested(claim, "there is only one noise")
            return
        spreads = [across(np.ptp, (self.mean(PLAIN, [noise], [snr]) for noise in self.noises)) for snr in SNRS]
        yield judge(claim, "the widest gap between two noises, in points", across(np.max, spreads), above=20)

    def on_deltas(self) -> Iterator[Finding]:
        gain = self.mean(DELTAS, self.noises) - self.mean(PLAIN, self.noises)
        yield judge("2. Deltas help on average", "points gained (paper: 2.3)", gain, above=0)
        claim = "2. Deltas do not help in white noise"
        if white := self.job.noise_like("white"):
            yield judge(
                claim, "points gained (paper: -0.8)", self.mean(DELTAS, [white]) - self.mean(PLAIN, [white]), below=0
            )
        else:
            yield untested(claim, "no noise is called white")

    def on_kurtosis(self) -> Iterator[Finding]:
        members = [[n for n in self.noises if kurtosis_class(self.facts.kurtosis[n]) == name] for name in CLASSES]
        claim = "3. Noises of one kurtosis class give similar accuracy"
        if spreads := [across(np.ptp, (self.mean(PLAIN, [n]) for n in own)) for own in members if len(own) > 1]:
            yield judge(
                claim, "the widest gap within a class, in points (paper: 6.5)", across(np.max, spreads), below=10
            )
        else:
            yield untested(claim, "no class has two noises")
        claim = "3. A higher class gives a higher accuracy"
        if steps := [self.mean(PLAIN, high) - self.mean(PLAIN, low) for low, high in pairwise(filter(None, members))]:
            yield judge(claim, "the least step up between classes, in points", across(np.min, steps), above=0)
        else:
            yield untested(claim, "all noises are of one class")
        claim = "3. Destroyer, the sub-Gaussian noise, is the worst"
        destroyer = self.job.noise_like("destroyer[a-z]*")
        if destroyer and (others := [self.mean(PLAIN, [n]) for n in self.noises if n != destroyer]):
            yield judge(
                claim, "points below the next worst", across(np.min, others) - self.mean(PLAIN, [destroyer]), above=0
            )
        else:
            yield untested(claim, "it needs a noise called destroyer, and another")

    def on_distance(self) -> Iterator[Finding]:
        conditions = conditions_for(self.noises, SNRS)
        accuracies = np.array([self.accuracy(PLAIN, condition).draws for condition in conditions]).T
        for form, name in enumerate(("amplitudes", "cepstra")):
            distances = [self.distance(condition, form) for condition in conditions]
            fall = self.distance(CLEAN, form) - across(np.max, distances)
            yield judge(f"4. Every noise lowers the distance (of {name})", "the least fall", fall, above=0)
            correlation = Estimate(metrics.rank_correlation(np.array([d.draws for d in distances]).T, accuracies))
            yield judge(f"4. Accuracy follows the distance (of {name})", "rank correlation", correlation, above=0)

    def accuracies(self) -> Section:
        def cells(engine: str, noise: str) -> Iterator[str]:
            for condition in (Condition(noise, snr) for snr in SNRS):
                present = noise in (*self.noises, ALL)
                yield f"{self.accuracy(engine, condition):.1f}" if present else ""
                yield from [_number(self.papers(engine, condition), 2)] * (engine in MEANS)

        overview = [
            [
                label,
                session,
                f"{self.accuracy(e, CLEAN, session):.1f}",
                f"{self.mean(e, self.noises, session=session):.1f}",
            ]
            for session in self.scores.sessions
            for e, label in self.labels.items()
        ]
        paper = [
            ["The paper, MFCC", "same", f"{CLEAN_ACCURACY}", "33.20"],
            ["The paper, with deltas", "same", "", "35.49"],
        ]
        tables = [Table("Accuracy, %", ("Engine", "Session", "Clean", "Mean of 10 to 20 dB"), paper + overview, 2)]
        for engine, label in self.labels.items():
            header = [text for snr in SNRS for text in (f"{snr} dB", "Paper")[: 1 + (engine in MEANS)]]
            noises = [*dict.fromkeys([*self.paper, *self.noises] if engine in MEANS else self.noises), ALL]
            rows = [["Mean" if noise == ALL else noise, *cells(engine, noise)] for noise in noises]
            tables.append(Table(f"{label}: accuracy in %, {self.session} session", ("Noise", *header), rows))
        return Section("Accuracy", parts=tables)

    def classes(self) -> Section:
        rows = []
        for noise in dict.fromkeys([*self.paper, *self.noises]):
            theirs, ours = self.paper.get(noise), self.facts.kurtosis.get(noise)
            row = [noise, kurtosis_class(ours) if ours else "", _number(ours, 3), _number(theirs and theirs[3], 3)]
            for position, snr in enumerate(SNRS):
                forms = [self.distance(Condition(noise, snr), form).value if ours else None for form in (0, 1)]
                row += [_number(forms[0], 4), _number(theirs and theirs[4][position], 4), _number(forms[1], 3)]
            rows.append(row)
        header = [text for snr in SNRS for text in (f"Amplitudes, {snr} dB", "Paper", "Cepstra")]
        text = (
            f"The distance is the mean over pairs of {len(self.facts.utterances)} speakers, and its intervals resample"
            f" those pairs. Without noise it is {self.distance(CLEAN).value:.4f} for amplitudes (paper:"
            f" {CLEAN_DISTANCE}) and {self.distance(CLEAN, 1).value:.3f} for cepstra."
        )
        return Section(
            "Kurtosis and distance", text, [Table("", ("Noise", "Class", "Kurtosis", "Paper", *header), rows, 2)]
        )

    def figures(self) -> Section:
        utterance = self.facts.utterances[0]
        clips = {
            f"{noise}, 10 dB": mix_samples(utterance, self.mixer.noise(noise), 10).samples for noise in self.noises[:14]
        }
        panels = {
            label: {noise: [self.accuracy(engine, Condition(noise, snr)) for snr in SNRS] for noise in self.noises}
            for engine, label in self.labels.items()
        }
        curves = charts.curves(panels, [str(snr) for snr in SNRS], "SNR, dB", "Accuracy, %")
        spectrograms = charts.spectrograms({"clean": utterance} | clips)
        pictures = [
            Picture("accuracy", "Accuracy against SNR", curves),
            Picture("spectrograms", "One utterance", spectrograms),
        ]
        return Section("Figures", parts=pictures)


def _number(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"
