"""calibrate."""

from pathlib import Path
from typing import Annotated

import typer

from hubbub.cli.options import CORPORA, EngineName, GalleryPath, Noises, open_gallery
from hubbub.cli.output import print_table, progress, say
from hubbub.errors import InputError


def calibrate(
    corpus: Annotated[Path | None, typer.Argument(help=CORPORA)] = None,
    noise: Noises = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped calibration.")] = False,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Fit the decision to your own site or model, and store it in the gallery.

    It needs 8 or more speakers with two or more recordings each; they need not be enrolled. Give --noise recordings of
    the site's own noise, if you have them.
    """
    from hubbub.audio.mixing import Noise
    from hubbub.corpus import expand, read_corpus
    from hubbub.lab.calibration import own_site

    if bool(corpus) == reset:
        raise InputError("Give a corpus to calibrate on, or --reset")
    with open_gallery(gallery, create=bool(engine), engine=engine) as opened:
        if corpus is None:
            opened.set_calibration(None)
            say("The gallery has no calibration of its own now.")
            return
        noises = [Noise.load(file) for file in expand(noise or ())]
        with progress("Calibrating") as advance:
            fitted = own_site.calibrate(opened.recogniser().engine, read_corpus(corpus), noises, advance)
        opened.set_calibration(fitted.calibration)
    rows = [
        (when, *((f"{100 * e.strangers_named:.1f} %", f"{100 * e.missed:.1f} %") if e else ("names nobody", "100 %")))
        for when, e in (("Before", fitted.before), ("After", fitted.after))
    ]
    print_table(("Held-out speakers", ">Strangers named (aim: 1 %)", ">Names missed"), rows)
    say(f"From {fitted.probes} clips of {fitted.speakers} speakers: 0.6 to 30 s, clean and down to 0 dB.")
    say("The gallery now uses it; `hubbub calibrate --reset` undoes that.")
