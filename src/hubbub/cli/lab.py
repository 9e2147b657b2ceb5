"""evaluate, reproduce and calibrate."""

from pathlib import Path
from typing import Annotated

import typer

from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.cli.options import (
    CORPORA,
    ENGINES,
    FalseAccept,
    Noises,
    Rule,
    Scheduler,
    Seed,
    Telephone,
    parse_snrs,
)
from hubbub.cli.output import notice, print_table, progress, say

Corpus = Annotated[Path, typer.Argument(help=CORPORA)]
Engines = Annotated[list[str] | None, typer.Option("--engine", help=f"{ENGINES}. May be repeated.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FOLDER", help="An interrupted run resumes from it.")]


def evaluate(
    corpus: Corpus,
    output: Output,
    noise: Noises = None,
    snr: Annotated[str | None, typer.Option(help="By default clean,20,10,0; without --noise, clean.")] = None,
    engine: Engines = None,
    enrol_seconds: Annotated[float, typer.Option(help="Of audio per speaker.")] = 24,
    probe_seconds: Annotated[float, typer.Option(help="Where no recording is this long, whole ones serve.")] = 3,
    probes: Annotated[int, typer.Option(help="The most per speaker, of each kind.")] = 6,
    strangers: Annotated[float, typer.Option(help="The share of speakers left unenrolled.", show_default="1/3")] = 1
    / 3,
    room: Annotated[list[str] | None, typer.Option(help="Impulse responses that the probes take in turn.")] = None,
    telephone: Telephone = False,
    enrolment: Annotated[str, typer.Option(help="clean; matched to each noise and SNR; or multi, in all.")] = "clean",
    rule: Rule = "segment",
    false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Measure how each noise and SNR hurts each engine, and write a report."""
    from hubbub.lab import evaluation
    from hubbub.lab.experiment import Settings
    from hubbub.lab.report.records import engine_label
    from hubbub.noise.report import snr_label

    with progress("Evaluating") as advance:
        run = evaluation.evaluate(
            corpus,
            noise=noise or (),
            snr=parse_snrs(snr or ("clean,20,10,0" if noise else "clean")),
            engine=engine or Settings.engine,
            room=room or (),
            output=output,
            scheduler=scheduler,
            on_progress=advance,
            enrol_seconds=enrol_seconds,
            probe_seconds=probe_seconds,
            probes=probes,
            strangers=strangers,
            telephone=telephone,
            enrolment=enrolment,
            rule=rule,
            false_accept=false_accept,
            seed=seed,
        )
    for speaker, reason in run.scores.plan.left_out:
        notice(f"Left out, {speaker}: {reason}.")
    rows = [
        [engine_label(row.engine, run.scores.engines), row.session, snr_label(row.condition.snr_db)]
        + [f"{row.metrics[name]:.1f}" for name in ("error", "missed", "strangers_named", "eer")]
        for row in run.rows
        if row.condition in run.scores.pooled
    ]
    print_table(("Engine", "Session", ">SNR", ">Error, %", ">Missed, %", ">Strangers named, %", ">EER, %"), rows)
    say(f"The report is {output / 'report.html'}")


def reproduce(
    paper: Annotated[str, typer.Argument(metavar="santana|openshaw")],
    corpus: Corpus,
    output: Output,
    noise: Noises = None,
    engine: Engines = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Run a paper's experiments, and test each of its findings.

    Beside the paper's recogniser run builtin and CAM++, or those given with --engine.
    """
    from hubbub.lab import papers

    with progress("Reproducing") as advance:
        options = {"noise": noise or (), "engine": engine or ()}
        findings = papers.reproduce(
            paper, corpus, output=output, seed=seed, scheduler=scheduler, on_progress=advance, **options
        )
    print_table(("The paper finds", "Here", "Evidence"), findings)
    say(f"The report is {output / 'report.html'}")
