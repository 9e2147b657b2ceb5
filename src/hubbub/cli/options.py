"""Options that several commands share."""

import math
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.errors import GalleryError, InputError

if TYPE_CHECKING:
    from hubbub.gallery import Gallery

ENGINES = "campplus, builtin, gmm, vq or an .onnx file; options follow a colon, as in vq:features=plp,size=16"

GalleryPath = Annotated[
    Path | None,
    typer.Option(
        "--gallery", metavar="FILE", help="The gallery; by default $HUBBUB_GALLERY, or one in your data folder."
    ),
]
EngineName = Annotated[str | None, typer.Option("--engine", metavar="ENGINE", help=f"{ENGINES}.")]
AsJson = Annotated[bool, typer.Option("--json", help="One JSON object per line.")]
FalseAccept = Annotated[
    float | None,
    typer.Option(
        "--false-accept",
        metavar="RATE",
        help="The share of strangers that may get a name: 0.01 is 1 %, the default unless the gallery stores another.",
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Go ahead even if it sounds like someone else.")]
Word = Annotated[str | None, typer.Option("--word", metavar="WORD", help="The word spoken, for the engine vq.")]
Device = Annotated[
    str | None, typer.Option("--device", metavar="DEVICE", help="The microphone's number, or a part of its name.")
]
Plot = Annotated[Path | None, typer.Option("--plot", metavar="PNG", help="Also draw it, as PNG, SVG or PDF.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Telephone = Annotated[bool, typer.Option("--telephone", help="Pass all audio through the telephone band, at 8 kHz.")]
Rule = Annotated[
    str,
    typer.Option(
        "--rule",
        help="The SNR compares the clip with the noise added to it (segment), the clip with the whole noise recording"
        " (long-term), or the speech without its pauses with the noise added (active).",
    ),
]
CORPORA = "Speaker folders, a CSV, LibriSpeech, TIMIT, word_speaker_repetition files or a Kaldi data folder."
Noises = Annotated[
    list[str] | None, typer.Option("--noise", metavar="FILE_OR_FOLDER", help="Or white or pink. May be repeated.")
]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Channel = Annotated[
    int | None, typer.Option("--channel", min=1, metavar="N", help="Use this channel or track alone; 1 is the first.")
]


def default_gallery() -> Path:
    if chosen := os.environ.get("HUBBUB_GALLERY"):
        return Path(chosen).expanduser()
    from platformdirs import user_data_path

    return user_data_path("hubbub", appauthor=False) / "gallery.db"


def open_gallery(path: Path | None, *, create: bool = False, engine: str | None = None) -> "Gallery":
    from hubbub.gallery import Gallery

    if not (path or create or default_gallery().exists()):
        cause = f"Nobody is enrolled yet: there is no gallery at {default_gallery()}"
        raise GalleryError(cause, "Start with: hubbub enroll NAME FILE")
    return Gallery(path or default_gallery(), engine=engine, create=create)


def optional_gallery(path: Path | None, engine: str | None = None) -> "Gallery":
    """For commands that also work with nobody enrolled. A path that was given as --gallery must still exist."""
    return open_gallery(path, create=not path, engine=engine)


def at_most_one(**flags: object) -> None:
    if len(given := [f"--{name}" for name, value in flags.items() if value]) > 1:
        raise InputError(f"{' and '.join(given)} cannot be combined", "Choose one")


def parse_snrs(text: str) -> list[float]:
    """From "clean,20,10,0"; clean is an infinite SNR."""
    snrs = []
    for part in filter(None, (part.strip().removesuffix("db") for part in text.lower().split(","))):
        try:
            snrs.append(math.inf if part == "clean" else float(part))
        except ValueError:
            raise InputError(f"{part!r} is not an SNR", "Write them as in: clean,20,10,0") from None
    if not snrs:
        raise InputError("No SNR was given", "Write them as in: clean,20,10,0")
    return list(dict.fromkeys(snrs))
