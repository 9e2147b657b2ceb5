"""speakers, and what can be done to them."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.base.text import printable
from hubbub.cli.enrolling import advise, show_enrolments
from hubbub.cli.options import AsJson, EngineName, Force, GalleryPath, open_gallery
from hubbub.cli.output import notice, print_json, print_table, progress, say
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.gallery import Gallery

Name = Annotated[str, typer.Argument(metavar="NAME", help="An enrolled speaker.")]

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def speakers(context: typer.Context, as_json: AsJson = False, gallery: GalleryPath = None) -> None:
    """List the enrolled speakers, or change, export or import them."""
    if context.invoked_subcommand:
        return
    with open_gallery(gallery) as opened:
        enrolled = opened.speakers()
        engine = opened.engine if enrolled else None
    if engine is None:
        notice("Nobody is enrolled.")
        return
    if as_json:
        for speaker in enrolled:
            print_json(speaker.to_dict() | {"engine": engine})
        return
    columns = 4 if any(speaker.words for speaker in enrolled) else 3
    rows = [(s.name, str(s.clips), f"{s.speech_seconds:.1f} s", ", ".join(s.words))[:columns] for s in enrolled]
    print_table(("Speaker", ">Recordings", ">Speech", "Words")[:columns], rows)
    say(f"Engine: {engine}")
    advise(engine)


def _open(
    context: typer.Context, gallery: Path | None, *, create: bool = False, engine: str | None = None
) -> "Gallery":
    """--gallery may stand before or after the subcommand."""
    path = gallery or (context.parent and context.parent.params["gallery"])
    return open_gallery(Path(path) if path else None, create=create, engine=engine)


@app.command()
def recordings(context: typer.Context, name: Name, as_json: AsJson = False, gallery: GalleryPath = None) -> None:
    """List a speaker's recordings, oldest first, each with its number."""
    with _open(context, gallery) as opened:
        stored = opened.recordings(name)
    if as_json:
        for recording in stored:
            print_json(recording.to_dict())
        return
    columns = 4 if any(recording.word for recording in stored) else 3
    rows = [(str(r.id), f"{r.seconds:.1f} s", f"{r.speech_seconds:.1f} s", r.word)[:columns] for r in stored]
    print_table((">Recording", ">Length", ">Speech", "Word")[:columns], rows)


@app.command()
def rename(
    context: typer.Context,
    old: Name,
    new: Annotated[str, typer.Argument(metavar="NEW_NAME", help="A name that nobody else has.")],
    gallery: GalleryPath = None,
) -> None:
    """Give a speaker another name."""
    with _open(context, gallery) as opened:
        opened.rename(old, new)
        say(f"{old} is now {opened.spelling(new)}.")


@app.command()
def merge(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The name that goes.")],
    into: Annotated[str, typer.Argument(metavar="INTO", help="The speaker who gains its recordings.")],
    force: Force = False,
    gallery: GalleryPath = None,
) -> None:
    """Join two speakers who are one person."""
    with _open(context, gallery) as opened:
        name, into = opened.spelling(name), opened.spelling(into)
        opened.merge(name, into, force=force)
    say(f"The recordings of {name} now belong to {into}.")


@app.command()
def remove(
    context: typer.Context,
    name: Name,
    recording: Annotated[
        int | None, typer.Option(metavar="NUMBER", help="Only this recording; `speakers recordings` lists them.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    gallery: GalleryPath = None,
) -> None:
    """Erase a speaker with all their audio, or one recording."""
    with _open(context, gallery) as opened:
        name = opened.spelling(name)
        if recording is None:
            erased = f"{name} and all their audio"
            _confirm(erased, yes)
            opened.remove(name)
        else:
            erased = opened.recording(name, recording).label
            if len(opened.recordings(name)) == 1:
                erased = f"{name} and their only recording"
            _confirm(erased, yes)
            opened.remove_recording(name, recording)
    say(f"Erased {erased}.")


def _confirm(erased: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(f"Erasing {erased} cannot be undone", "Add --yes to go ahead")
    typer.confirm(printable(f"Erase {erased}?"), abort=True, err=True)


@app.command()
def export(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, which is itself a gallery.")],
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="By default, everyone.")] = None,
    gallery: GalleryPath = None,
) -> None:
    """Copy speakers and their audio to a file."""
    with _open(context, gallery) as opened:
        exported = opened.export_speakers(file, names or ())
    say(f"Exported {exported[0] if len(exported) == 1 else f'{len(exported)} speakers'} to {file}.")


@app.command("import")
def import_(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="An export or another gallery, of any engine.")],
    engine: EngineName = None,
    force: Force = False,
    as_json: AsJson = False,
    gallery: GalleryPath = None,
) -> None:
    """Enrol everyone in a file. A name that is here already gains the recordings, if the voice fits."""
    with (
        _open(context, gallery, create=True, engine=engine) as opened,
        progress("Importing") as advance,
    ):
        enrolments = opened.import_speakers(file, force=force, on_progress=advance)
    show_enrolments(enrolments, as_json)
