"""noise and mix."""

from pathlib import Path
from typing import Annotated

import typer

from hubbub.base.outputs import protect, replacing
from hubbub.cli.options import (
    AsJson,
    Channel,
    EngineName,
    GalleryPath,
    Plot,
    Rule,
    Seed,
    Telephone,
    optional_gallery,
    parse_snrs,
)
from hubbub.cli.output import complain, notice, print_json, progress
from hubbub.errors import AudioError


def noise(
    paths: Annotated[list[str], typer.Argument(metavar="FILE...", help="Recordings of noise, or folders of them.")],
    room: Annotated[
        str | None, typer.Option(metavar="FILE", help="The room's impulse response, or speech recorded in it.")
    ] = None,
    telephone: Annotated[bool, typer.Option("--telephone", help="People will be heard over the telephone.")] = False,
    clip_seconds: Annotated[float, typer.Option(metavar="SECONDS", help="How long people will speak.")] = 3,
    whole: Annotated[bool, typer.Option("--whole", help="All speech in it is noise, as a television's is.")] = False,
    signal: Annotated[bool, typer.Option("--signal", help="Its main voice is the speaker, and not noise.")] = False,
    snr: Annotated[str, typer.Option(metavar="DB,...", help="The SNRs to give errors for.")] = "20,15,10,5,0",
    error: Annotated[float, typer.Option(metavar="RATE", help="Give the SNR for this error: 0.1 is 10 %.")] = 0.1,
    speech: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A corpus, for the Bhattacharyya distance between speakers.")
    ] = None,
    as_json: AsJson = False,
    plot: Plot = None,
    channel: Channel = None,
    engine: EngineName = None,
    gallery: GalleryPath = None,
) -> None:
    """Foretell how many names a noise, a room or a line will cost.

    Several noises come out worst first. With --engine, the errors are those typical of that engine, and not the
    gallery's.
    """
    from hubbub.audio import Recording
    from hubbub.cli.noise_tables import print_reports
    from hubbub.corpus import expand
    from hubbub.gallery import Gallery
    from hubbub.noise.place import Place
    from hubbub.noise.report import NoiseAnalyst, worst_first
    from hubbub.noise.room import Room

    recordings, reports = {file: Recording(file, channel=channel) for file in expand(paths)}, []
    place = Place(Room.read(recordings.get(room) or Recording(room)) if room else None, telephone, clip_seconds)
    with optional_gallery(gallery) as stored, progress("Measuring") as advance:
        if plot:
            from hubbub.base.figures import check_picture

            check_picture(plot)
            protect([*recordings, room, stored.path], plot)
        chosen = Gallery(None, engine=engine) if engine else stored
        analyst = NoiseAnalyst(
            chosen, place, speech=speech, snrs=parse_snrs(snr), wanted_error=error, whole=whole, signal=signal
        )
        for done, recording in enumerate(recordings.values(), 1):
            try:
                reports.append(analyst(recording))
            except AudioError as fault:
                complain(str(fault))
            advance(done, len(recordings))
    reports = worst_first(reports)
    if as_json:
        for report in reports:
            print_json(report.to_dict())
    elif reports:
        print_reports(reports)
    if plot and reports:
        from hubbub.noise.picture import draw_noises

        draw_noises(reports, plot)
    if len(reports) < len(recordings):
        raise typer.Exit(2)


def mix(
    speech: Annotated[str, typer.Argument(metavar="SPEECH", help="A recording of speech.")],
    noise: Annotated[str, typer.Argument(metavar="NOISE", help="A recording, or white or pink.")],
    snr: Annotated[float, typer.Option(metavar="DB", help="The signal-to-noise ratio.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .wav, .flac or .aiff file.")],
    rule: Rule = "segment",
    room: Annotated[str | None, typer.Option(metavar="FILE", help="An impulse response for the speech.")] = None,
    telephone: Telephone = False,
    start: Annotated[float, typer.Option(metavar="SECONDS", help="Take the speech from this second.")] = 0,
    end: Annotated[float | None, typer.Option(metavar="SECONDS", help="Take the speech up to this second.")] = None,
    seed: Seed = 0,
    channel: Channel = None,
) -> None:
    """Add noise to speech at an exact SNR.

    The mix is mono, at the speech's own rate, and never clips. --channel picks one of the speech's channels.
    """
    from hubbub.audio import Recording, mixing
    from hubbub.audio.encode import encode

    protect([speech, noise, room], output)
    clip = Recording(speech, start=start, end=end, channel=channel)
    mixture = mixing.mix(clip, noise, snr, rule=rule, room=room, telephone=telephone, seed=seed)
    samples, rate = mixture.samples, mixture.rate
    del mixture  # its two parts would double the memory
    with replacing(output) as draft:
        draft.write_bytes(encode(samples, rate, output.suffix))
    notice(f"Wrote {output}: {len(samples) / rate:.1f} s at {snr:g} dB SNR.")
