"""identify, verify and compare."""

import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.base.text import write_csv
from hubbub.cli.options import (
    AsJson,
    Channel,
    EngineName,
    FalseAccept,
    GalleryPath,
    Word,
    at_most_one,
    open_gallery,
    optional_gallery,
)
from hubbub.cli.output import (
    OUTCOME_STYLES,
    Cell,
    answer_cell,
    clock,
    complain,
    decibels,
    notice,
    percent,
    print_json,
    print_table,
    progress,
    say,
)

if TYPE_CHECKING:
    from hubbub.results import Result, VoiceHeard

CSV_COLUMNS = ("file", "outcome", "speaker", "confidence", "speech_seconds", "snr_db", "threshold", "several_voices")


def identify(
    paths: Annotated[list[str], typer.Argument(metavar="FILE_OR_FOLDER...", help="Recordings; - is standard input.")],
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="A table for spreadsheets.")] = False,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many candidates to give.")] = 3,
    closed_set: Annotated[bool, typer.Option("--closed-set", help="Nobody is a stranger: name the best.")] = False,
    false_accept: FalseAccept = None,
    channel: Channel = None,
    word: Word = None,
    gallery: GalleryPath = None,
) -> None:
    """Say who is speaking in each recording, or "unknown".

    A name needs a score above the threshold. The score is calibrated so that about 1 % of strangers get above 0, which
    is the default threshold for up to 50 speakers. Confidence is the probability that the best candidate is the
    speaker, at even odds that the speaker is enrolled.
    """
    from hubbub.audio import Recording
    from hubbub.corpus import expand

    at_most_one(json=as_json, csv=as_csv)
    files, failed = list(expand(paths)), []
    sources = [Recording(sys.stdin.buffer, name="-") if file == "-" else file for file in files]
    streaming = (as_json or as_csv) and sys.stdout.isatty()

    def watched(results: Iterable["Result"]) -> Iterator["Result"]:
        with progress("Identifying", show=len(files) > 8 and not streaming) as advance:
            for done, result in enumerate(results, 1):
                advance(done, len(files))
                if result.outcome == "error":
                    failed.append(result)
                    complain(result.reason or "")
                _notice_several(result)
                yield result

    with open_gallery(gallery) as opened:
        recogniser = opened.recogniser(word)
        if recogniser.names and recogniser.obstacle and not closed_set:
            notice(f"Nobody will be named, as {recogniser.obstacle}.")
        answers = opened.identify_many(
            sources, top=top, closed_set=closed_set, false_accept=false_accept, word=word, channel=channel
        )
        results = watched(answers)
        if as_json:
            for result in results:
                print_json(result.to_dict())
        elif as_csv:
            _print_csv(results, min(top, max(1, len(recogniser))))
        else:
            _print_table(list(results))
    if failed:
        raise typer.Exit(2)


def verify(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Who it claims to be.")],
    file: Annotated[str, typer.Argument(metavar="FILE", help="The recording.")],
    as_json: AsJson = False,
    false_accept: FalseAccept = None,
    channel: Channel = None,
    word: Word = None,
    gallery: GalleryPath = None,
) -> None:
    """Is this NAME speaking? Exits with 0 if so, 1 if not.

    About 1 % of strangers who claim the name score above 0, the default threshold. Replayed and cloned voices are not
    detected.
    """
    with open_gallery(gallery) as opened:
        result, name = (
            opened.verify(name, file, false_accept=false_accept, word=word, channel=channel),
            opened.spelling(name),
        )
    _conclude(result, as_json, f"Accepted as {name}", f"Not accepted as {name}")


def compare(
    first: Annotated[str, typer.Argument(metavar="FILE", help="One recording.")],
    second: Annotated[str, typer.Argument(metavar="OTHER_FILE", help="The other.")],
    as_json: AsJson = False,
    false_accept: FalseAccept = None,
    channel: Channel = None,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Do two recordings hold the same voice? Exits with 0 if so, 1 if not.

    It needs no gallery; if there is one, its false-accept rate serves, and so do its engine and calibration unless
    --engine is given.
    """
    from hubbub.audio import Recording
    from hubbub.recognition import comparison

    with optional_gallery(gallery) as opened:
        recogniser = None if engine else opened.recogniser()
        false_accept = opened.false_accept if false_accept is None else false_accept
    recordings = [Recording(file, channel=channel) for file in (first, second)]
    if recogniser is not None and recogniser.engine.embeds:
        result = comparison.compare_with(recogniser.engine, recogniser.calibration, recordings, false_accept)
    else:
        result = comparison.compare(*recordings, engine=engine, false_accept=false_accept)
    _conclude(result, as_json, "The same voice", "Not shown to be the same voice")


def _conclude(result: "Result", as_json: bool, yes: str, no: str) -> None:
    _notice_several(result)
    if as_json:
        print_json(result.to_dict() | {"accepted": result.accepted})
    else:
        say(f"{yes}, with a confidence of {percent(result.confidence)}." if result else f"{no}: {result.reason}.")
        if result.threshold is not None and result.confidence is not None:
            score = f"Score {result.candidates[0].score:.1f} against a threshold of {result.threshold:.1f}"
            say(f"{score}, on {result.speech_seconds:.1f} s of speech at {decibels(result.snr_db)} SNR.")
        if result.advice:
            say(_sentence(result.advice))
    raise typer.Exit(0 if result else 1)


def _notice_several(result: "Result") -> None:
    if result.several_voices:
        notice(f"{result.file} holds several voices; `hubbub timeline` tells who spoke when.")


def _print_table(results: list["Result"]) -> None:
    """The advice follows the table, each piece of it once."""
    header = ("File", "Speaker", ">Confidence", ">Speech", ">SNR", "Candidates and scores")
    print_table(header, [row for result in results for row in (_row(result), *map(_voice_row, result.voices[1:]))])
    advised: dict[str, list[str]] = {}
    for result in results:
        if result.advice:
            advised.setdefault(result.advice, []).append(result.file)
    if advised:
        say()
    for advice, (file, *others) in advised.items():
        say(f"{file}{f' and {len(others)} more' if others else ''}: {_sentence(advice)}")


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].removesuffix('.')}."


def _voice_row(voice: "VoiceHeard") -> list[Cell]:
    speaker = (voice.speaker, OUTCOME_STYLES["match"]) if voice.speaker else ("unknown", OUTCOME_STYLES["unknown"])
    confidence = percent(voice.confidence) if voice.speaker else ""
    return [
        ("  also heard", "dim"),
        speaker,
        confidence,
        f"{voice.seconds:.1f} s",
        "",
        f"from {clock(voice.start or 0)}",
    ]


def _row(result: "Result") -> list[Cell]:
    """A miss shows no confidence: it is the best candidate's, and would read as that of "unknown"."""
    details = ", ".join(f"{candidate.speaker} {candidate.score:.1f}" for candidate in result.candidates)
    if result.reason and result.outcome != "no_speech":
        details = f"nearest: {details}; {result.reason}" if details else result.reason
    speech = f"{result.speech_seconds:.1f} s" if result.speech_seconds else ""
    confidence = percent(result.confidence) if result else ""
    return [result.file, answer_cell(result), confidence, speech, decibels(result.snr_db), details]


def _print_csv(results: Iterable["Result"], top: int) -> None:
    def row(result: "Result") -> list[object]:
        candidates = [cell for candidate in result.candidates for cell in (candidate.speaker, candidate.score)]
        return [
            *(getattr(result, key) for key in CSV_COLUMNS),
            result.reason,
            *(candidates + [None] * 2 * top)[: 2 * top],
        ]

    ranks = [f"{column}_{rank}" for rank in range(1, top + 1) for column in ("candidate", "score")]
    write_csv(sys.stdout, [*CSV_COLUMNS, "reason", *ranks], map(row, results))
