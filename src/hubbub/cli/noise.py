"""noise and mix."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hubbub.base.outputs import protect, replacing
from hubbub.cli.options import AsJson, GalleryPath, Plot, Rule, Seed, Telephone, optional_gallery, parse_snrs
from hubbub.cli.output import complain, decibels, notice, print_json, print_table, progress, say
from hubbub.errors import AudioError

if TYPE_CHECKING:
    from hubbub.noise.report import NoiseReport


def noise(
    paths: Annotated[list[str], typer.Argument(metavar="FILE...", help="Recordings of noise, or folders of them.")],
    as_json: AsJson = False,
    speech: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A corpus, for the Bhattacharyya distance between speakers.")
    ] = None,
    plot: Plot = None,
    snr: Annotated[str, typer.Option(help="The SNRs to give errors and distances for.")] = "20,15,10,5,0",
    error: Annotated[float, typer.Option(help="Give the SNR needed for this error: 0.1 is 10 %.")] = 0.1,
    whole: Annotated[bool, typer.Option("--whole", help="Speech in it is part of the noise, as a TV's is.")] = False,
    gallery: GalleryPath = None,
) -> None:
    """How bad is this noise for identifying speakers? Several noises come out worst first."""
    from hubbub.audio import Recording
    from hubbub.corpus import expand
    from hubbub.noise.report import NoiseAnalyst

    files, reports = list(expand(paths)), []
    with optional_gallery(gallery) as opened, progress("Measuring") as advance:
        if plot:
            from hubbub.base.figures import check_picture

            check_picture(plot)
            protect([*files, opened.path], plot)
        analyse = NoiseAnalyst(opened, speech, parse_snrs(snr), error)
        for done, file in enumerate(files, 1):
            try:
                reports.append(analyse(Recording(file), whole))
            except AudioError as fault:
                complain(str(fault))
            advance(done, len(files))
    reports.sort(key=lambda report: -report.masking)
    if as_json:
        for report in reports:
            print_json(report.to_dict())
    elif reports:
        _print_reports(reports)
    if plot and reports:
        from hubbub.noise.picture import draw_noises

        draw_noises(reports, plot)
    if len(reports) < len(files):
        raise typer.Exit(2)


def mix(
    speech: str,
    noise: Annotated[str, typer.Argument(help="A recording, or white or pink.")],
    snr: Annotated[float, typer.Option(metavar="DB", help="The signal-to-noise ratio.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .wav (32-bit float), .flac or .aiff file.")],
    rule: Rule = "segment",
    room: Annotated[str | None, typer.Option(metavar="FILE", help="An impulse response for the speech.")] = None,
    telephone: Telephone = False,
    start: Annotated[float, typer.Option(help="FlacWriter the speech from this second.")] = 0,
    end: Annotated[float | None, typer.Option(help="FlacWriter the speech up to this second.")] = None,
    seed: Seed = 0,
) -> None:
    """Add noise to speech at an exact SNR. The mix is mono, at the speech's own rate, and never clips."""
    from hubbub.audio import Recording, mixing
    from hubbub.audio.encode import encode

    protect([speech, noise, room], output)
    clip = Recording(speech, start=start, end=end)
    mixture = mixing.mix(clip, noise, snr, rule=rule, room=room, telephone=telephone, seed=seed)
    samples, rate = mixture.samples, mixture.rate
    del mixture  # its two parts would double the memory
    with replacing(output) as draft:
        draft.write_bytes(encode(samples, rate, output.suffix))
    notice(f"Wrote {output}: {len(samples) / rate:.1f} s at {snr:g} dB SNR.")


def _print_reports(reports: Sequence["NoiseReport"]) -> None:
    from hubbub.noise.report import snr_label

    names = [Path(report.file).name for report in reports]
    names = names if len(set(names)) == len(names) else [report.file for report in reports]
    named, first = list(zip(names, reports, strict=True)), reports[0]
    header = ("Noise", ">Covers", ">Kurtosis", "Class", ">Level", ">Flatness", ">Swing", ">In speech band")
    print_table(header, [[name, *_character(report)] for name, report in named])
    say("Covers: the share of a voice that it masks at 0 dB SNR. Swing: its level's deviation; under 1 dB is steady.")
    say()
    snrs = [f">{snr_label(snr)} dB".replace("clean dB", "Clean") for snr in first.errors]
    rows = [
        [name, *(f"{100 * error:.0f} %" for error in report.errors.values()), decibels(report.snr_needed_db) or "none"]
        for name, report in named
    ]
    print_table(("Names missed", *snrs, f">SNR for {100 * first.wanted_error:g} %"), rows)
    say(f"On 3 s clips; {first.basis}.")
    for form, title in enumerate(("Distance, amplitudes", "Distance, cepstra") if first.distances else ()):
        say()
        print_table((title, *snrs), [[name, *(f"{d[form]:.4f}" for d in r.distances.values())] for name, r in named])
    for name, report in named:
        if report.snr_db is not None:
            measured = "its noise was measured between the words" if report.between_words else "it has no pauses"
            say(
                f"{name} has speech at {decibels(report.snr_db)} SNR; {measured}. If that speech is noise, add --whole."
            )


def _character(report: "NoiseReport") -> list[str]:
    measures = report.measures
    return [
        *(f"{100 * report.masking:.0f} %", f"{report.kurtosis:.2f}", report.kurtosis_class),
        *(f"{measures.level_db:.0f} dBFS", f"{measures.flatness:.2f}", f"{measures.fluctuation_db:.1f} dB"),
        f"{100 * measures.speech_band_share:.0f} %",
    ]
