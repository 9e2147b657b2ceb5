"""calibrate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.cli.options import CORPORA, Channel, EngineName, GalleryPath, Noises, open_gallery
from hubbub.cli.output import notice, print_table, progress, say
from hubbub.errors import InputError

if TYPE_CHECKING:
    from hubbub.lab.calibration.own_site import Calibrated

Corpus = Annotated[
    Path | None, typer.Argument(metavar="[CORPUS]", help=f"{CORPORA} By default, the gallery's own recordings.")
]
Strangers = Annotated[
    list[str] | None,
    typer.Option(
        "--strangers",
        metavar="FILE_OR_FOLDER",
        help="Visitors or the television: anyone who must get no name. May be repeated.",
    ),
]


def calibrate(
    corpus: Corpus = None,
    strangers: Strangers = None,
    noise: Noises = None,
    reset: Annotated[bool, typer.Option("--reset", help="Go back to the shipped calibration.")] = False,
    channel: Channel = None,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Fit the decision to your own home, site or model.

    It takes three voices or more, and stores the result in the gallery. With fewer than eight speakers it only moves
    the threshold. Give --noise recordings of the site's own noise, if you have them.
    """
    from hubbub.audio import Recording
    from hubbub.audio.mixing import Noise
    from hubbub.corpus import expand, read_corpus
    from hubbub.lab.calibration import own_site, site_audio

    if reset and (corpus or strangers or noise):
        raise InputError("--reset takes no recordings", "Give either of them alone")
    with open_gallery(gallery, create=bool(engine), engine=engine) as opened:
        if reset:
            opened.set_calibration(None)
            say("The gallery has no calibration of its own now.")
            return
        recogniser = opened.recogniser()
        noises = [Noise.load(file) for file in expand(noise or ())]
        speakers = site_audio.of_corpus(read_corpus(corpus, channel)) if corpus else site_audio.of_gallery(opened)
        recordings = (Recording(file, channel=channel) for file in expand(strangers or ()))
        visitors, left_out = site_audio.of_visitors(recordings, recogniser)
        for line in left_out:
            notice(line)
        with progress("Calibrating") as advance:
            fitted = own_site.calibrate(recogniser.engine, speakers, visitors, noises, advance)
        opened.set_calibration(fitted.calibration)
    _report(fitted)


def _report(fitted: "Calibrated") -> None:
    from hubbub.lab.calibration.own_site import LEAST_TO_LOWER

    rows = [
        (when, *((f"{100 * e.strangers_named:.1f} %", f"{100 * e.missed:.1f} %") if e else ("names nobody", "100 %")))
        for when, e in (("Before", fitted.before), ("After", fitted.after))
    ]
    print_table(("Held-out voices", ">Strangers named (aim: 1 %)", ">Names missed"), rows)
    voices = "voice" if fitted.visitors == 1 else "voices"
    who = f"{fitted.speakers} speakers" + (f" and {fitted.visitors} other {voices}" if fitted.visitors else "")
    say(f"From {fitted.probes} clips of {who}: 0.6 to 30 s, clean and down to 0 dB.")
    if fitted.shift:
        say(f"The score that a name takes is now {abs(fitted.shift):.1f} {'higher' if fitted.shift > 0 else 'lower'}.")
    elif fitted.shift is not None:
        say("The shipped threshold suits these voices, and stays.")
    if fitted.speakers + fitted.visitors < LEAST_TO_LOWER:
        say(
            f"So few voices cannot show how a look-alike would score, so the threshold is lowered only with"
            f" {LEAST_TO_LOWER} or more. Add visitors or the television with --strangers."
        )
    if not fitted.has_other_sessions:
        say("No clip is known to be from another day or place, where more names will be missed.")
    say("The gallery now uses this calibration; `hubbub calibrate --reset` undoes that.")
