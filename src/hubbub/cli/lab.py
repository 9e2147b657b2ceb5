"""evaluate and reproduce."""

from pathlib import Path
from typing import Annotated

import typer

from hubbub.base.limits import DEFAULT_FALSE_ACCEPT
from hubbub.cli.options import (
    CORPORA,
    ENGINES,
    Channel,
    FalseAccept,
    Noises,
    Rule,
    Scheduler,
    Seed,
    Telephone,
    parse_snrs,
)
from hubbub.cli.output import notice, print_table, progress, say
from hubbub.lab import defaults

Corpus = Annotated[Path, typer.Argument(metavar="CORPUS", help=CORPORA)]
Engines = Annotated[list[str] | None, typer.Option("--engine", metavar="ENGINE", help=f"{ENGINES}. May be repeated.")]
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FOLDER", help="For the report; an interrupted run resumes from it.")
]


def evaluate(
    corpus: Corpus,
    output: Output,
    noise: Noises = None,
    snr: Annotated[
        str | None, typer.Option(metavar="LIST", help="In dB. By default clean,20,10,0; without --noise, clean.")
    ] = None,
    engine: Engines = None,
    enrol_seconds: Annotated[
        float, typer.Option(help="How much audio each speaker enrols on.")
    ] = defaults.ENROL_SECONDS,
    probe_seconds: Annotated[
        float, typer.Option(help="The length of a test clip. Where no recording is this long, whole ones serve.")
    ] = defaults.PROBE_SECONDS,
    probes: Annotated[
        int, typer.Option(metavar="N", help="The most test clips per speaker, of each kind.")
    ] = defaults.PROBES,
    strangers: Annotated[
        float,
        typer.Option(
            metavar="SHARE", help="The share of speakers left unenrolled; by default a third.", show_default=False
        ),
    ] = defaults.STRANGERS,
    room: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE_OR_FOLDER", help="Impulse responses that the test clips take in turn."),
    ] = None,
    telephone: Telephone = False,
    enrolment: Annotated[
        str, typer.Option(metavar="STYLE", help="clean; matched to each noise and SNR; or multi, in all of them.")
    ] = "clean",
    rule: Rule = "segment",
    false_accept: FalseAccept = DEFAULT_FALSE_ACCEPT,
    channel: Channel = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Measure how each noise and SNR hurts each engine, in a report."""
    from hubbub.lab import evaluation
    from hubbub.lab.report.losses import Losses
    from hubbub.lab.report.records import engine_label
    from hubbub.noise.snr import snr_label

    with progress("Evaluating") as advance:
        run = evaluation.evaluate(
            corpus,
            noise=noise or (),
            snr=None if snr is None else parse_snrs(snr),
            engine=engine or defaults.ENGINE,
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
            false_accept=DEFAULT_FALSE_ACCEPT if false_accept is None else false_accept,
            channel=channel,
            seed=seed,
        )
    for speaker, reason in run.scores.plan.left_out:
        notice(f"Left out, {speaker}: {reason}.")
    rows = [
        [engine_label(row.engine, run.scores.engines), row.session, snr_label(row.condition.snr_db)]
        + [f"{row.metrics[name]:.1f}" for name in ("missed", "strangers_named", "error", "eer")]
        for row in run.rows
        if row.condition in run.scores.pooled
    ]
    print_table(("Engine", "Session", ">SNR", ">Missed, %", ">Strangers named, %", ">Error, %", ">EER, %"), rows)
    say(Losses(run).finding())
    say(f"The report is {output / 'report.html'}")


def reproduce(
    paper: Annotated[str, typer.Argument(metavar="PAPER", help="santana or openshaw.")],
    corpus: Corpus,
    output: Output,
    noise: Noises = None,
    engine: Engines = None,
    channel: Channel = None,
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Run a paper's experiments, and test each of its findings.

    The engines builtin and campplus, or those given with --engine, run beside the paper's own recogniser.
    """
    from hubbub.lab import papers
    from hubbub.lab.papers.findings import tally

    with progress("Reproducing") as advance:
        findings = papers.reproduce(
            paper,
            corpus,
            noise=noise or (),
            output=output,
            engine=engine or (),
            channel=channel,
            seed=seed,
            scheduler=scheduler,
            on_progress=advance,
        )
    print_table(("The paper finds", "Here", "Evidence"), findings)
    say(tally(findings))
    say(f"The report is {output / 'report.html'}")
