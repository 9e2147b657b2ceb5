"""timeline."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.base.outputs import protect
from hubbub.cli.options import (
    AsJson,
    Channel,
    EngineName,
    FalseAccept,
    Force,
    GalleryPath,
    Plot,
    Scheduler,
    at_most_one,
    open_gallery,
    optional_gallery,
)
from hubbub.cli.output import complain, notice, progress
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.audio import Recording
    from hubbub.timeline.archive import Archive
    from hubbub.timeline.scoring import Reference

Paths = Annotated[list[str], typer.Argument(metavar="FILE_OR_FOLDER...", help="Recordings; - is standard input.")]
Speakers = Annotated[
    str | None, typer.Option("--speakers", metavar="N", help="How many speak in each recording, or a range: 2-4.")
]
TranscriptOption = Annotated[
    str | None,
    typer.Option(
        "--transcript",
        metavar="FILE",
        help="Put names on this SRT, WebVTT or Whisper JSON. For many recordings, give the folder that holds their"
        " transcripts, or write 'beside'; 'srt', 'vtt' or 'json' takes only that kind.",
    ),
]
FormatName = Annotated[
    str | None,
    typer.Option("--format", metavar="NAME", help="text, json, csv, rttm, srt, vtt, audacity, elan or textgrid."),
]
Output = Annotated[
    str | None,
    typer.Option(
        "--output", "-o", metavar="PATH", help="A file, whose extension tells the format; or a folder, for a file each."
    ),
]
Only = Annotated[str | None, typer.Option("--only", metavar="WHO", help="Show this name or label alone.")]
Extract = Annotated[
    Path | None, typer.Option("--extract", metavar="WAV", help="With --only: write all that they say, as WAV or FLAC.")
]
Enroll = Annotated[
    list[str] | None,
    typer.Option(
        "--enroll",
        metavar='"unknown 1=NAME"',
        help='Enrol a voice by its label, or by a time at which it speaks: "1:23=NAME". May be repeated.',
    ),
]
Keep = Annotated[
    Path | None,
    typer.Option("--keep", metavar="FOLDER", help="Save each analysis here, and reuse it. It describes the voices."),
]
ReferenceOption = Annotated[
    Path | None, typer.Option("--reference", metavar="RTTM", help="Give the diarisation error against these turns.")
]
Collar = Annotated[
    float,
    typer.Option(
        "--collar", min=0, max=10, metavar="SECONDS", help="With --reference: forgive this around each change."
    ),
]


def timeline(
    paths: Paths,
    speakers: Speakers = None,
    transcript: TranscriptOption = None,
    as_json: AsJson = False,
    rttm: Annotated[bool, typer.Option("--rttm", help="RTTM, for scoring tools.")] = False,
    srt: Annotated[bool, typer.Option("--srt", help="Subtitles.")] = False,
    format: FormatName = None,
    output: Output = None,
    plot: Plot = None,
    only: Only = None,
    extract: Extract = None,
    enroll: Enroll = None,
    force: Force = False,
    keep: Keep = None,
    reference: ReferenceOption = None,
    collar: Collar = 0,
    channel: Channel = None,
    scheduler: Scheduler = None,
    false_accept: FalseAccept = None,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Say who spoke when, in one recording or in many.

    Voices that are not enrolled are "unknown 1", "unknown 2" and so on. A stranger has one label in all the recordings,
    and a label that has been shown never passes to another voice.
    """
    from hubbub.audio import Recording
    from hubbub.cli.timeline_enrolment import Request, enroll_voices
    from hubbub.cli.timeline_output import Destination, show_archive, show_errors
    from hubbub.timeline.archive import Archive, recordings_in

    at_most_one(json=as_json, rttm=rttm, srt=srt, format=format)
    at_most_one(reference=reference, only=only)
    sources = [Recording(sys.stdin.buffer, name="-") if path == "-" else path for path in paths]
    recordings = recordings_in(sources, channel)
    requests = [Request.parse(text) for text in enroll or ()]
    format = "json" if as_json else "rttm" if rttm else "srt" if srt else format
    output = None if output == "-" else output
    destination = Destination.of(output, format, recordings)
    add_transcripts, transcript_files = _transcripts(transcript, recordings)
    _check_plot(plot, recordings)
    _check_extract(extract, only)
    truth = _reference(reference, recordings) if reference else None

    with open_gallery(gallery, create=True, engine=engine) if requests else optional_gallery(gallery, engine) as opened:
        inputs = [*(recording.label for recording in recordings), *transcript_files, reference, opened.path]
        protect(inputs, plot, extract, *destination.paths)

        @cache
        def analyse() -> Archive:
            with progress("Analysing") as advance:
                archive = Archive.of(
                    recordings,
                    opened.namer(false_accept),
                    speakers=speakers,
                    keep=keep,
                    scheduler=scheduler,
                    on_progress=advance,
                    final=not requests,
                )
            for error in archive.errors:
                complain(str(error))
            if not archive.timelines:
                raise typer.Exit(2)
            return archive

        if requests:
            enroll_voices(
                opened, recordings, requests, analyse, false_accept=false_accept, force=force, as_json=as_json
            )
            if not (output or plot or extract or truth):
                return
        analysed = opened.relabel(analyse(), false_accept=false_accept) if requests else analyse()
    found = add_transcripts(analysed)
    for error in found.errors[len(analysed.errors) :]:
        complain(str(error))
    shown = found.only(only) if only else found
    destination.write(shown)
    if truth:
        show_errors(truth.score(shown.timelines, collar), as_json)
    elif format and not (output or requests):
        sys.stdout.write(shown.export(format))
    elif not requests:
        show_archive(shown, with_turns=not output)
    for silent in (each.recording.label for each in found.timelines if not each.turns):
        notice(f"No speech was found in {silent}.")
    _write_media(shown, plot, extract, only)
    if found.errors:
        raise typer.Exit(2)


def _transcripts(
    option: str | None, recordings: Sequence["Recording"]
) -> tuple[Callable[["Archive"], "Archive"], list[Path]]:
    """What adds the transcripts to an archive, and their files. They are looked for before the long work begins."""
    if option is None:
        return lambda archive: archive, []
    from dataclasses import replace

    from hubbub.timeline.sidecars import TRANSCRIPT_SUFFIXES, find_transcripts
    from hubbub.timeline.transcripts import Transcript

    path, word = Path(option), option.lower().lstrip(".")
    if not path.is_dir() and (path.exists() or (word != "beside" and f".{word}" not in TRANSCRIPT_SUFFIXES)):
        if len(recordings) > 1:
            raise InputError(
                "Many recordings need a transcript each", "Write --transcript beside, or give their folder"
            )
        transcript = Transcript.read(path)
        return lambda archive: replace(archive, timelines=[archive.timelines[0].with_transcript(transcript)]), [path]
    folder, suffix = (path, None) if path.is_dir() else (None, None if word == "beside" else word)
    found = find_transcripts(recordings, folder, suffix)
    if not any(found):
        example = Path(recordings[0].label).stem
        raise InputError("No transcript was found", f"Name each as its recording, such as {example}.{suffix or 'srt'}")
    for recording, file in zip(recordings, found, strict=True):
        if not file:
            notice(f"{recording.label} has no transcript, so it gets turns alone.")
    return lambda archive: archive.with_transcripts(folder, suffix), list(filter(None, found))


def _check_plot(plot: Path | None, recordings: Sequence["Recording"]) -> None:
    if plot:
        from hubbub.base.figures import check_picture

        check_picture(plot)
        if len(recordings) > 1:
            raise InputError("--plot draws one recording", "Give a single file")


def _check_extract(extract: Path | None, only: str | None) -> None:
    if extract:
        from hubbub.audio.encode import check_format

        check_format(extract.suffix)
        if not only:
            raise InputError("--extract needs to know whose speech to write", "Add: --only NAME")


def _reference(path: Path, recordings: Sequence["Recording"]) -> "Reference":
    from hubbub.timeline.exports import rttm_ids
    from hubbub.timeline.scoring import Reference

    reference = Reference.read(path)
    reference.match(rttm_ids(recordings))
    return reference


def _write_media(archive: "Archive", plot: Path | None, extract: Path | None, only: str | None) -> None:
    if plot:
        from hubbub.timeline.picture import draw_timeline

        draw_timeline(archive.timelines[0], plot)
    if extract and only:
        archive.extract(only, extract)
