"""demo."""

from itertools import cycle
from typing import Annotated

import typer

from hubbub.cli.output import answer_cell, decibels, percent, print_table, say

NOISY = (("crowd", 10), ("white", 10), ("pink", 10), ("engine", 0), ("crowd", 0), ("engine", 0))
NEXT = """
Now with your own recordings:
  hubbub enroll Ana ana.m4a          10 s or more of each person
  hubbub identify kitchen.wav        who is speaking?
  hubbub timeline meeting.mp4        who spoke when?
  hubbub noise kitchen.wav           how bad is this noise?
  hubbub demo --serve                the same voices, in a web page"""


def demo(
    serve: Annotated[bool, typer.Option("--serve", help="Open the web page, with the demo's voices.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="With --serve; 0 takes a free one.")] = 0,
) -> None:
    """Enrol three synthetic voices in a temporary gallery, and identify them in noise."""
    from hubbub.audio import Recording
    from hubbub.audio.mixing import mix
    from hubbub.demo import ENROLLED, NOISES, STRANGER, clip, make_gallery

    with make_gallery() as gallery:
        if serve:
            from hubbub.cli.serve import run_server

            run_server(gallery, port=port, open_browser=True)
            return
        say(f"Enrolled {', '.join(ENROLLED)}: synthetic voices, some 13 s each. Now they say new sentences.")
        say()
        scenes = [(name, "none", Recording(clip(voice))) for name, voice in ENROLLED.items()]
        scenes += [
            (name, f"{noise}, {snr} dB", mix(clip(ENROLLED[name], 2), NOISES[noise], snr).recording)
            for name, (noise, snr) in zip(cycle(ENROLLED), NOISY)
        ]
        scenes += [("a stranger", "none", Recording(clip(STRANGER))), ("nobody", "engine", Recording(NOISES["engine"]))]
        results = gallery.identify_many(recording for *_, recording in scenes)
        rows = [
            (truth, noise, answer_cell(result), percent(result.confidence) if result else "", decibels(result.snr_db))
            for (truth, noise, _), result in zip(scenes, results, strict=True)
        ]
    print_table(("Who speaks", "Noise added", "hubbub says", ">Confidence", ">SNR heard"), rows)
    print(NEXT)
