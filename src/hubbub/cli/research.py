"""embed and score."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.options import AsJson, Channel, Noises, Scheduler, Seed
from hubbub.cli.output import notice, print_json, progress, say
from hubbub.lab.defaults import TARGET_PRIOR

if TYPE_CHECKING:
    from hubbub.lab.research.scoring import TrialScores

EmbeddingEngine = Annotated[
    str | None, typer.Option("--engine", metavar="ENGINE", help="campplus (the default), builtin or an .onnx file.")
]


def embed(
    paths: Annotated[
        list[str], typer.Argument(metavar="FILE_OR_FOLDER...", help="Recordings, folders of them, or a Kaldi wav.scp.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="OUT.npz, or OUT.ark, which gets OUT.scp beside it.")
    ],
    engine: EmbeddingEngine = None,
    channel: Channel = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a speaker embedding for each recording.

    Each is a vector of length 1. Its key is the file's name, its path below the folder, or its id in the wav.scp.
    A file that cannot be read is named and passed over, and the exit status is then 2.
    """
    from hubbub.base.outputs import protect
    from hubbub.lab.research.archives import archive_files, write_embeddings
    from hubbub.lab.research.embedding import Embedder
    from hubbub.lab.research.keys import keyed_recordings, wav_scp_at
    from hubbub.lab.systems import engine_for

    written = archive_files(output)
    protect([*paths, *(wav_scp_at(Path(path)) for path in paths)], *written)
    recordings = keyed_recordings(paths, channel=channel)
    opened = engine_for(engine)
    with progress("Embedding") as advance:
        embedder = Embedder(opened, scheduler, on_progress=advance)
        write_embeddings(output, embedder.stream(recordings))
    done = len(recordings) - len(embedder.failed)
    say(f"Embedded {done} of {len(recordings)} with {opened.spec}, in {' and '.join(map(str, written))}.")
    if embedder.failed:
        raise typer.Exit(2)


def score(
    trials: Annotated[
        Path, typer.Argument(metavar="TRIALS", help='Lines such as "1 a.wav b.wav", "a b target" or "a b".')
    ],
    root: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FOLDER",
            help="Where the list's paths start, or the wav.scp that has its ids; by default, the list's folder."
            " May be repeated.",
        ),
    ] = None,
    engine: EmbeddingEngine = None,
    as_json: AsJson = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Save the scores, in Kaldi's form or as .csv.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="PNG", help="Draw the DET curve, as PNG, SVG or PDF.")] = None,
    noise: Noises = None,
    snr: Annotated[float | None, typer.Option(metavar="DB", help="Add the noise to every file at this SNR.")] = None,
    seed: Seed = 0,
    target_prior: Annotated[
        float, typer.Option(metavar="SHARE", help="The share of target trials that minDCF assumes.")
    ] = TARGET_PRIOR,
    channel: Channel = None,
    scheduler: Scheduler = None,
) -> None:
    """Score a list of trials, and give its EER and minDCF.

    A score is the cosine between two embeddings. A list without labels gets its scores alone. A file that cannot be
    read is named and its trials are left out, and the exit status is then 2.
    """
    from hubbub.lab.research import scoring

    with progress("Embedding") as advance:
        scores = scoring.score(
            trials,
            root=root or (),
            engine=engine,
            noise=noise or (),
            snr=snr,
            seed=seed,
            target_prior=target_prior,
            channel=channel,
            output=output,
            plot=plot,
            scheduler=scheduler,
            on_progress=advance,
        )
    if as_json:
        for trial in scores:
            print_json(trial._asdict())
        print_json(scores.summary())
    elif scores.detection:
        _print_rates(scores)
    elif not output:
        scores.write(sys.stdout)
    _print_notices(scores, kept=bool(as_json or output))
    if scores.failed:
        raise typer.Exit(2)


def _print_rates(scores: "TrialScores") -> None:
    summary = scores.summary()
    say(f"{summary['trials']} trials, {summary['targets']} of them targets, scored with {scores.engine}")
    say(f"EER     {scores.eer:.2f} %")
    say(f"minDCF  {scores.min_dcf:.4f}, at a target prior of {scores.target_prior:g}")


def _print_notices(scores: "TrialScores", kept: bool) -> None:
    if unscored := scores.summary()["unscored"]:
        notice(f"{unscored} of the {len(scores)} trials have no score, and count in no error rate.")
    if scores.is_target is not None and not scores.detection:
        notice("There is no EER, as that needs scores for both target and nontarget trials.")
    if scores.detection and not kept:
        notice("For each trial's score, add --json or -o FILE.")
