"""Noise reports as text: the verdict on the worst noise, and then the figures for all."""

from collections.abc import Sequence
from pathlib import Path

from hubbub.cli.output import decibels, print_table, say
from hubbub.noise.forecast import percent
from hubbub.noise.report import NoiseReport
from hubbub.noise.snr import snr_label

Rows = Sequence[tuple[str, NoiseReport]]
"""Each reading with its label."""


def print_reports(reports: Sequence[NoiseReport]) -> None:
    names = [Path(report.file).name for report in reports]
    if len(set(names)) < len(names):
        names = [report.file for report in reports]
    rows = [row for name, report in zip(names, reports, strict=True) for row in _labelled(name, report)]
    for label, report in _labelled(names[0], reports[0]):
        say(f"{label}{' (the worst)' * (len(reports) > 1)}: {report.verdict}")
    say()
    _print_errors(rows)
    say()
    _print_character(rows)
    if reports[0].distances:
        _print_distances(rows)
    if notes := list(filter(None, map(_note, names, reports))):
        say()
        for note in notes:
            say(note)


def _labelled(name: str, report: NoiseReport) -> Rows:
    if not report.other_reading:
        return [(name, report)]
    return [(f"{name}, {own.reading_label}", own) for own in report.readings]


def _snr_headings(rows: Rows) -> list[str]:
    return [f">{snr_label(snr)} dB".replace("clean dB", "Clean") for snr in rows[0][1].errors]


def _print_errors(rows: Rows) -> None:
    """Where even clean speech misses more than is wanted, the last column tells what the noise adds."""
    first = rows[0][1]
    wanted = f"{100 * first.forecast.wanted_error:g}"
    needed = [report.snr_needed_db for _, report in rows]
    heading = f">SNR for {wanted} %"
    if all(snr is None for snr in needed):
        needed = [report.forecast.snr_for_added_error_db for _, report in rows]
        heading = f">SNR for {wanted} points more"
    cells = [
        [label, *map(percent, report.errors.values()), decibels(snr) or "none"]
        for (label, report), snr in zip(rows, needed, strict=True)
    ]
    print_table(("Names missed", *_snr_headings(rows), heading), cells)
    say(f"On {first.forecast.place.clip_seconds:g} s clips; {first.basis}.")
    if rooms := {decibels(room.reverberation_db) for _, report in rows if (room := report.forecast.place.room)}:
        say(f"Reverberation: {' and '.join(sorted(rooms))}. A furnished room has -22 to -9 dB, and a bare one about 0.")


def _print_character(rows: Rows) -> None:
    header = ("Noise", ">Covers", ">Kurtosis", "Class", ">Level", ">Flatness", ">Swing", ">In speech band")
    print_table(header, [[label, *_character(report)] for label, report in rows])
    say("Covers: the share of a voice that it masks at 0 dB SNR. Swing: its level's deviation; under 1 dB is steady.")


def _character(report: NoiseReport) -> list[str]:
    measures = report.measures
    return [
        percent(report.masking),
        f"{report.kurtosis:.2f}",
        report.kurtosis_class,
        f"{measures.level_db:.0f} dBFS",
        f"{measures.flatness:.2f}",
        f"{measures.fluctuation_db:.1f} dB",
        percent(measures.speech_band_share),
    ]


def _print_distances(rows: Rows) -> None:
    for form, title in (("amplitude", "Distance, amplitudes"), ("cepstral", "Distance, cepstra")):
        cells = [[label, *(f"{getattr(d, form):.4f}" for d in report.distances.values())] for label, report in rows]
        say()
        print_table((title, *_snr_headings(rows)), cells)


def _note(name: str, report: NoiseReport) -> str | None:
    if report.other_reading:
        return f"{name} has a voice that is not known. Add --whole if it is noise, or --signal if it is the speaker."
    return report.reading and f"{name}: {report.reading}"
