"""enroll, engine and false-accept."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.options import ENGINES, AsJson, Channel, Device, EngineName, GalleryPath, Word, open_gallery
from hubbub.cli.output import complain, decibels, notice, print_json, print_table, progress, say
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.audio import Recording
    from hubbub.gallery import Gallery
    from hubbub.results import Enrolment


def enroll(
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Whose voice it is.")] = None,
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE...", help="Recordings or folders of them.")] = None,
    corpus: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER_OR_CSV", help="<speaker>/<audio> folders, or a CSV of speaker,file."),
    ] = None,
    record: Annotated[bool, typer.Option("--record", help="Record until there is enough speech.")] = False,
    device: Device = None,
    channel: Channel = None,
    force: Annotated[
        bool,
        typer.Option("--force", help="Enrol what sounds like someone else; of several voices, the one heard most."),
    ] = False,
    engine: EngineName = None,
    word: Word = None,
    as_json: AsJson = False,
    gallery: GalleryPath = None,
) -> None:
    """Add a speaker to the gallery, or more recordings to a speaker.

    Ask each person first: a voice is biometric data, and the gallery keeps the audio.
    """
    from hubbub.base import names
    from hubbub.corpus import expand

    if bool(corpus) == (name is not None) or (name is not None and bool(files) == record):
        raise InputError("Say what to enrol", "Use: enroll NAME FILE..., enroll NAME --record, or enroll --from FOLDER")
    with open_gallery(gallery, create=True, engine=engine) as opened:
        if corpus:
            with progress("Enrolling") as advance:
                enrolments = opened.enroll_from(corpus, word=word, channel=channel, force=force, on_progress=advance)
        else:
            name = names.tidy(name or "")
            sources = expand(files) if files else [_record(opened, name, device, channel, word)]
            enrolments = [opened.enroll(name, *sources, word=word, channel=None if record else channel, force=force)]
    show_enrolments(enrolments, as_json)


def engine(
    name: Annotated[str | None, typer.Argument(metavar="[ENGINE]", help=f"{ENGINES}.")] = None,
    gallery: GalleryPath = None,
) -> None:
    """Show the gallery's engine, or switch to another.

    A switch makes every voiceprint again from the stored audio. Where there is no gallery, it makes an empty one.
    """
    with open_gallery(gallery, create=bool(name)) as opened:
        if name:
            with progress("Rebuilding") as advance:
                opened.switch_engine(name, on_progress=advance)
        say(opened.engine)
        if not name:
            advise(opened.engine)


def false_accept(
    rate: Annotated[float | None, typer.Argument(metavar="[RATE]", help="From 1e-9 to 0.5; 0.01 is 1 %.")] = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the default.")] = False,
    gallery: GalleryPath = None,
) -> None:
    """Show or set the share of strangers that may get a name.

    A higher rate misses fewer of the people who are enrolled. The gallery stores it, and it applies wherever
    --false-accept is not given, also in a server that is running.
    """
    if reset and rate is not None:
        raise InputError("Give a rate or --reset, not both")
    with open_gallery(gallery) as opened:
        if reset or rate is not None:
            opened.set_false_accept(rate)
        say(f"{opened.false_accept:g}")
        notice(f"About {100 * opened.false_accept:g} % of strangers may get a name.")


def advise(spec: str) -> None:
    from hubbub.engines import advice

    if better := advice(spec):
        notice(better)


def show_enrolments(enrolments: Sequence["Enrolment"], as_json: bool) -> None:
    """Exits with 2 if a recording was passed over."""
    done = [enrolment for enrolment in enrolments if enrolment.clips]
    if as_json:
        for enrolment in enrolments:
            print_json(enrolment.to_dict())
    elif done:
        print_table(("Speaker", ">Recordings", ">Speech added", ">Lowest SNR", ">Speech in all"), map(_row, done))
    for enrolment in enrolments:
        if again := [clip.file for clip in enrolment.clips if not clip.added]:
            notice(f"{enrolment.speaker} has {again[0] if len(again) == 1 else f'{len(again)} of these'} already.")
        for warning in enrolment.warnings:
            notice(f"Warning: {warning}")
        for error in enrolment.errors:
            complain(error)
    if any(enrolment.errors for enrolment in enrolments):
        raise typer.Exit(2)


def _row(enrolment: "Enrolment") -> list[str]:
    added = [clip for clip in enrolment.clips if clip.added]
    return [
        enrolment.speaker,
        str(len(added)),
        f"{sum(clip.speech_seconds for clip in added):.1f} s",
        decibels(min((clip.snr_db or 0 for clip in added), default=None)),
        f"{enrolment.speech_seconds:.1f} s",
    ]


def _record(gallery: "Gallery", name: str, device: str | None, channel: int | None, word: str | None) -> "Recording":
    from hubbub.audio.microphone import microphone_blocks
    from hubbub.gallery.microphone import record_enough
    from hubbub.gallery.notices import ENOUGH_SECONDS

    gallery.recogniser()  # whatever is wrong with the gallery should show before anyone has spoken
    wanted = 2 if word else 1.5 * ENOUGH_SECONDS
    notice(f"Recording {name}. {f'Say {word!r} a few times' if word else 'Talk as you usually do'}; Ctrl-C cancels.")
    with progress("Speech so far") as advance:
        return record_enough(microphone_blocks(device, channel), wanted, advance)
