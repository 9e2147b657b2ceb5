"""The files that `hubbub evaluate` writes."""

import math
from dataclasses import asdict
from itertools import combinations, islice
from pathlib import Path

from hubbub.lab.conditions import ALL, CLEAN, Condition
from hubbub.lab.experiment import Experiment
from hubbub.lab.metrics import Detection, Estimate
from hubbub.lab.report import charts
from hubbub.lab.report.losses import Losses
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
from hubbub.lab.running import Claim
from hubbub.lab.scores import METRICS
from hubbub.noise import kurtosis_class
from hubbub.noise.snr import snr_label

SESSIONS = {"same": "the session of enrolment", "cross": "other sessions"}
HEADINGS = ("Error", "Missed", "Strangers named", "Missed at the rate", "EER", "minDCF", "Cllr")


def write_evaluation(experiment: Experiment, folder: Path) -> None:
    report = _Report(experiment)
    report.write_tables(folder)
    options = asdict(experiment.settings)
    corpus = options.pop("corpus")
    scores = experiment.scores
    sections = [
        report.against_snr(),
        *([report.noises(), report.by_noise()] if scores.noises else []),
        report.all_metrics(),
        *([report.differences()] if len(scores.engines) > 1 else []),
        report.detection(),
        report.confusions(),
        corpus_section(scores.plan),
        settings_section(folder, ["evaluate", corpus], options, experiment.systems),
    ]
    write_page(folder, f"Speaker identification on {Path(corpus).absolute().name}", report.losses.finding(), sections)


class _Report:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.scores, self.losses = experiment, experiment.scores, Losses(experiment)
        self.labels = {spec: engine_label(spec, self.scores.engines) for spec in self.scores.engines}
        self.metrics = self.losses.metrics
        self.ticks = [snr_label(condition.snr_db) for condition in self.scores.pooled]

    def pooled(self, metric: str, engine: str, session: str) -> list[Estimate]:
        """Over all noises, at each SNR."""
        return [self.metrics[engine, condition, session][metric] for condition in self.scores.pooled]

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
        header = ["engine", "noise", "snr", "probe", "speaker", *Claim._fields]
        write_table(folder / "claims.csv", header, claims)
        write_trials(folder, {"": self.scores}, self.experiment.mixer)

    def all_metrics(self) -> Section:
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
        meanings = " ".join(f"{heading} is {text}." for heading, text in zip(HEADINGS, METRICS.values(), strict=True))
        wanted = f"The wanted share of strangers is {100 * self.experiment.settings.false_accept:g} %."
        return Section("All metrics", f"{meanings} {wanted}", tables)

    def against_snr(self) -> Section:
        losses, engines, sessions = self.losses, self.scores.engines, self.scores.sessions[::-1]
        overall = {
            f"Missed: probes from {SESSIONS[session]}": {
                losses.label(engine): losses.against_snr(engine, ALL, session) for engine in engines
            }
            for session in sessions
        }
        named = {losses.label(engine): self.pooled("strangers_named", engine, losses.session) for engine in engines}
        if named := {label: line for label, line in named.items() if not math.isnan(line[0].value)}:
            overall["Strangers named"] = named
        pictures = [Picture("missed", "Over all noises", charts.curves(overall, self.ticks, "SNR, dB", "% of probes"))]
        noises = losses.worst_first(*engines)
        for session in sessions if len(noises) > 1 else ():
            panels = {losses.label(e): {n: losses.against_snr(e, n, session) for n in noises} for e in engines}
            figure = charts.curves(panels, self.ticks, "SNR, dB", "Missed, %")
            caption = f"In each noise, worst first; probes from {SESSIONS[session]}"
            pictures.append(Picture(f"missed-by-noise-{session}", caption, figure))
        text = "A probe is missed if its speaker is enrolled and it does not get their name."
        if not all(map(self.scores.has_threshold, engines)):
            text += (
                " An engine that has no calibration, or too few speakers for it, has no threshold of its own. It is"
                " shown at the best threshold for these strangers, or with none, and both flatter it."
            )
        return Section("Names missed", text, pictures)

    def by_noise(self) -> Section:
        tables = [
            Table(
                f"{self.losses.label(engine)}: missed in %, probes from {SESSIONS[session]}, worst noise first",
                ("Noise", *self.ticks),
                [
                    [noise, *(f"{loss:.1f}" for loss in self.losses.against_snr(engine, noise, session))]
                    for noise in self.losses.worst_first(engine)
                ],
            )
            for engine in self.labels
            for session in reversed(self.scores.sessions)
        ]
        return Section("Noise × SNR", parts=tables)

    def differences(self) -> Section:
        def row(first: str, second: str, session: str) -> list[str]:
            metric, remark = self.losses.measure(first, second)
            pairs = zip(self.pooled(metric, first, session), self.pooled(metric, second, session), strict=True)
            engines = f"{self.labels[first]} − {self.labels[second]}{remark.replace('at its', 'each at its')}"
            return [engines, SESSIONS[session], *(f"{one - other:+.1f}" for one, other in pairs)]

        rows = [row(*pair, session) for pair in combinations(self.labels, 2) for session in self.scores.sessions[::-1]]
        text = "On the same probes and the same resamples. An interval that holds 0 does not tell the engines apart."
        table = Table("Missed, in points", ("Engines", "Probes from", *self.ticks), rows, 2)
        return Section("Paired differences", text, [table])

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
        snr, worst_first = self.scores.pooled[-1].snr_db, self.losses.worst_first(*self.labels)
        facts = describe_noises(self.experiment.mixer, self.scores.plan, [snr])
        missed = {noise: [self.losses.at(e, Condition(noise, snr)) for e in self.labels] for noise in worst_first}
        rows = [
            [
                noise,
                kurtosis_class(facts.kurtosis[noise]),
                *(f"{loss:.1f}" for loss in missed[noise]),
                f"{facts.measures[noise].masking():.0%}",
                f"{facts.kurtosis[noise]:.2f}",
                *(f"{form.mean():.4f}" for form in facts.distances[Condition(noise, snr)]),
            ]
            for noise in worst_first
        ]
        engines = [f"Missed by {self.losses.label(engine)}, %" for engine in self.labels]
        header = ("Noise", "Class", *engines, "Covers", "Kurtosis", "Distance, amplitudes", "Distance, cepstra")
        table = Table(f"At {snr:g} dB, worst first; probes from {SESSIONS[self.losses.session]}", header, rows, 2)
        notes = {noise: f"missed {' / '.join(f'{e.value:.0f}' for e in own)} %" for noise, own in missed.items()}
        figure = charts.spectra({noise: facts.measures[noise] for noise in worst_first}, notes)
        clean = " and ".join(f"{form.mean():.4f}" for form in facts.distances[CLEAN])
        text = (
            "Covers is the share of a voice that the noise masks at 0 dB. The distances are Bhattacharyya's, between"
            f" speakers in that noise; without noise they are {clean}."
        )
        return Section("The noises", text, [table, Picture("spectra", "Spectra, with what each engine misses", figure)])
