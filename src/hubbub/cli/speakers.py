"""speakers, and what can be done to them."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hubbub.base.text import printable
from hubbub.cli.enrolling import advise, show_enrolments
from hubbub.cli.options import AsJson, EngineName, GalleryPath, open_gallery
from hubbub.cli.output import notice, print_json, print_table, progress, say
from hubbub.errors import InputError

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def speakers(context: typer.Context, as_json: AsJson = False, gallery: GalleryPath = None) -> None:
    """List the enrolled speakers; or rename, remove, export or import them."""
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


def _chosen(context: typer.Context, gallery: Path | None) -> Path | None:
    """--gallery may stand before or after the subcommand, and in either place outranks the environment."""
    source = context.get_parameter_source("gallery")
    if source and source.name == "COMMANDLINE":
        return gallery
    return Path(path) if context.parent and (path := context.parent.params["gallery"]) else None


@app.command()
def rename(context: typer.Context, old: str, new: str, gallery: GalleryPath = None) -> None:
    """Give a speaker another name."""
    with open_gallery(_chosen(context, gallery)) as opened:
        opened.rename(old, new)
        say(f"{old} is now {opened.spelling(new)}.")


@app.command()
def remove(
    context: typer.Context,
    name: str,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    gallery: GalleryPath = None,
) -> None:
    """Erase a speaker, with all their audio."""
    with open_gallery(_chosen(context, gallery)) as opened:
        name = opened.spelling(name)
        if not (yes or sys.stdin.isatty()):
            raise InputError(f"Erasing {name} cannot be undone", "Add --yes to go ahead")
        if not yes:
            typer.confirm(printable(f"Erase {name} and all their audio?"), abort=True, err=True)
        opened.remove(name)
    say(f"Erased {name}.")


@app.command()
def export(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="A new file, which is itself a gallery.")],
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="By default, everyone.")] = None,
    gallery: GalleryPath = None,
) -> None:
    """Copy speakers and their audio to a file."""
    with open_gallery(_chosen(context, gallery)) as opened:
        exported = opened.export_speakers(file, names or ())
    say(f"Exported {exported[0] if len(exported) == 1 else f'{len(exported)} speakers'} to {file}.")


@app.command("import")
def import_(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="An export or another gallery, of any engine.")],
    engine: EngineName = None,
    as_json: AsJson = False,
    gallery: GalleryPath = None,
) -> None:
    """Enrol everyone in a file. A name that is here already gains the recordings."""
    with (
        open_gallery(_chosen(context, gallery), create=True, engine=engine) as opened,
        progress("Importing") as advance,
    ):
        enrolments = opened.import_speakers(file, on_progress=advance)
    show_enrolments(enrolments, as_json)
