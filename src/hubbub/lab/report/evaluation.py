"""The files that `hubbub evaluate` writes."""

from dataclasses import asdict
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from hubbub.lab.conditions import CLEAN, Condition
from hubbub.lab.experiment import Experiment
from hubbub.lab.metrics import Detection, Estimate
from hubbub.lab.report import charts
from hubbub.lab.report.noises import describe_noises
from hubbub.lab.report.page import Picture, Section, Table, write_page, write_table
from hubbub.lab.report.records import (
    condition_cells,
    corpus_section,
    engine_label,
    estimate_cells,
    settings_section,
    write_trials,
)
from hubbub.lab.scores import METRICS
from hubbub.noise import kurtosis_class
from hubbub.noise.report import snr_label

SESSIONS = {"same": "the session of enrolment", "cross": "other sessions"}
HEADINGS = ("Error", "Missed", "Strangers named", "Missed at the rate", "EER", "minDCF", "Cllr")


def write_evaluation(experiment: Experiment, folder: Path) -> None:
    report = _Report(experiment)
    report.write_tables(folder)
    options = asdict(experiment.settings)
    corpus = options.pop("corpus")
    sections = [
        corpus_section(experiment.scores.plan),
        report.summary(),
        report.against_snr(),
        *[report.by_noise()] * bool(experiment.scores.noises),
        *[report.differences()] * (len(report.labels) > 1),
        report.detection(),
        report.confusions(),
        *([report.noises()] if experiment.scores.noises else []),
        settings_section(folder, ["evaluate", corpus], options, experiment.scores.engines),
    ]
    write_page(folder, f"Speaker identification on {Path(corpus).absolute().name}", sections)


class _Report:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.scores = experiment, experiment.scores
        self.labels = {spec: engine_label(spec, self.scores.engines) for spec in self.scores.engines}
        self.metrics = {row[:3]: row.metrics for row in experiment.rows}
        self.ticks = [snr_label(condition.snr_db) for condition in self.scores.pooled]

    def error(self, engine: str, condition: Condition, session: str) -> Estimate:
        return self.metrics[engine, condition, session]["error"]

    def errors(self, engine: str, noise: str, session: str) -> list[Estimate]:
        """In one noise, at each SNR."""
        return [
            self.error(engine, c if c == CLEAN else Condition(noise, c.snr_db), session) for c in self.scores.pooled
        ]

    def write_tables(self, folder: Path) -> None:
        columns = [f"{name}{part}" for name in METRICS for part in ("", "_low", "_high")]
        results = (
            [
                engine,
                *condition_cells(condition),
                session,
                probes,
                *(c for e in values.values() for c in estimate_cells(e)),
            ]
            for engine, condition, session, probes, values in self.experiment.rows
        )
        write_table(folder / "results.csv", ["engine", "noise", "snr", "session", "probes", *columns], results)
        differences = (
            [first, second, *condition_cells(condition), session]
            + [
                c
                for name in METRICS
                for c in estimate_cells(values[name] - self.metrics[second, condition, session][name])
            ]
            for first, second in combinations(self.labels, 2)
            for engine, condition, session, _, values in self.experiment.rows
            if engine == first
        )
        write_table(folder / "differences.csv", ["engine", "minus", "noise", "snr", "session", *columns], differences)
        claims = (
            [
                engine,
                *condition_cells(condition),
                trial.probe,
                self.scores.plan.probes[trial.probe].entry.speaker,
                *claim,
            ]
            for (engine, condition), trials in self.scores.trials.items()
            for trial in trials
            for claim in trial.claims
        )
        header = ["engine", "noise", "snr", "probe", "speaker", "claimed", "score", "log_odds"]
        write_table(folder / "claims.csv", header, claims)
        write_trials(folder, {"": self.scores}, self.experiment.mixer)

    def summary(self) -> Section:
        tables = [
            Table(
                f"Probes from {SESSIONS[session]}, over all noises",
                ("Engine", "SNR", *HEADINGS),
                [
                    [label, tick, *(f"{e:.{2 if name in ('min_dcf', 'cllr') else 1}f}" for name, e in values.items())]
                    for engine, label in self.labels.items()
                    for tick, condition in zip(self.ticks, self.scores.pooled, strict=True)
                    for values in [self.metrics[engine, condition, session]]
                ],
                labels=2,
            )
            for session in reversed(self.scores.sessions)
        ]
        meanings = " ".join(
            f"{h}: {text[0].lower()}{text[1:]}." for h, text in zip(HEADINGS, METRICS.values(), strict=True)
        )
        return Section("Summary", f"{meanings} The rate wanted is {self.experiment.settings.false_accept:.1%}.", tables)

    def against_snr(self) -> Section:
        overall = {
            f"Probes from {SESSIONS[session]}": {
                label: [self.error(engine, condition, session) for condition in self.scores.pooled]
                for engine, label in self.labels.items()
            }
            for session in self.scores.sessions
        }
        pictures = [Picture("error", "Over all noises", charts.curves(overall, self.ticks, "SNR, dB"))]
        for session in self.scores.sessions if len(self.scores.noises) > 1 else ():
            panels = {
                label: {noise: self.errors(engine, noise, session) for noise in self.scores.noises}
                for engine, label in self.labels.items()
            }
            caption = f"In each noise, probes from {SESSIONS[session]}"
            pictures.append(Picture(f"error-by-noise-{session}", caption, charts.curves(panels, self.ticks, "SNR, dB")))
        return Section("Error against SNR", parts=pictures)

    def by_noise(self) -> Section:
        tables = [
            Table(
                f"{label}: error in %, probes from {SESSIONS[session]}",
                ("Noise", *self.ticks),
                [[noise, *(f"{e:.1f}" for e in self.errors(engine, noise, session))] for noise in self.scores.noises],
            )
            for engine, label in self.labels.items()
            for session in self.scores.sessions
        ]
        return Section("Noise × SNR", parts=tables)

    def differences(self) -> Section:
        rows = [
            [f"{self.labels[first]} − {self.labels[second]}", SESSIONS[session]]
            + [f"{self.error(first, c, session) - self.error(second, c, session):+.1f}" for c in self.scores.pooled]
            for first, second in combinations(self.labels, 2)
            for session in self.scores.sessions
        ]
        text = "On the same probes and the same resamples. An interval that holds 0 does not tell the engines apart."
        return Section(
            "Paired differences", text, [Table("Error, in points", ("Engines", "Probes from", *self.ticks), rows, 2)]
        )

    def detection(self) -> Section:
        session = self.scores.sessions[-1]

        def curve(engine: str, condition: Condition) -> Detection:
            scores, _, true, _ = self.scores.claims(engine, condition, session)
            return Detection.of(scores, true)

        panels = {
            label: {
                f"{tick} dB".replace("clean dB", "clean"): curve(engine, c)
                for tick, c in zip(self.ticks, self.scores.pooled, strict=True)
            }
            for engine, label in self.labels.items()
        }
        caption = f"Verification over all noises, probes from {SESSIONS[session]}. Rates under 0.1 % lie on the edge."
        return Section("DET curves", parts=[Picture("det", caption, charts.det_curves(panels))])

    def confusions(self) -> Section:
        rows = [
            [label, speaker, other, f"{count} of {total}"]
            for engine, label in self.labels.items()
            for speaker, other, count, total in islice(self.scores.confusions(engine), 5)
        ]
        table = Table("Over all conditions", ("Engine", "Speaker", "Taken for", "Trials"), rows, 3)
        return Section(
            "Most confused speakers", "" if rows else "Nobody was taken for anyone else.", [table] * bool(rows)
        )

    def noises(self) -> Section:
        snr, session = self.scores.pooled[-1].snr_db, self.scores.sessions[-1]
        facts = describe_noises(self.experiment.mixer, self.scores.plan, [snr])
        errors = {
            n: [self.error(engine, Condition(n, snr), session) for engine in self.labels] for n in self.scores.noises
        }
        worst_first = sorted(errors, key=lambda noise: -np.mean([error.value for error in errors[noise]]))
        rows = [
            [
                noise,
                kurtosis_class(facts.kurtosis[noise]),
                f"{facts.kurtosis[noise]:.2f}",
                f"{facts.measures[noise].masking():.0%}",
            ]
            + [f"{form.mean():.4f}" for form in facts.distances[Condition(noise, snr)]]
            + [f"{error:.1f}" for error in errors[noise]]
            for noise in worst_first
        ]
        header = (
            "Noise",
            "Class",
            "Kurtosis",
            "Covers",
            "Distance, amplitudes",
            "Distance, cepstra",
            *self.labels.values(),
        )
        clean = " and ".join(f"{form.mean():.4f}" for form in facts.distances[CLEAN])
        caption = f"Distances and errors (%) at {snr:g} dB, worst first. Without noise the distances are {clean}."
        notes = {noise: "error " + " / ".join(f"{e.value:.0f}" for e in errors[noise]) + " %" for noise in worst_first}
        figure = charts.spectra({noise: facts.measures[noise] for noise in worst_first}, notes)
        text = "Covers: the share of a voice that the noise masks at 0 dB. Distance: Bhattacharyya's, between speakers."
        return Section(
            "The noises",
            text,
            [Table(caption, header, rows, 2), Picture("spectra", "Spectra, with each engine's error", figure)],
        )
