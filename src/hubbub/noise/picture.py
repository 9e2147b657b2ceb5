"""Noise reports as a picture."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hubbub.audio.channel import TELEPHONE_BAND
from hubbub.base import figures
from hubbub.base.text import printable
from hubbub.base.units import RATE
from hubbub.features.pictures import draw_spectrogram, draw_spectrum
from hubbub.noise.forecast import SEARCHED_SNRS, percent
from hubbub.noise.measures import HERTZ
from hubbub.noise.report import NoiseReport

MOST_ROWS = 30


@figures.styled()
def draw_noises(reports: Sequence[NoiseReport], path: Path) -> None:
    """For each noise a row: the names missed, its spectrum, its spectrogram, and its amplitudes against a Gaussian."""
    reports, drawers = reports[:MOST_ROWS], (_draw_errors, _draw_spectrum, _draw_spectrogram, _draw_amplitudes)
    figure, axes = figures.panels(len(drawers) * len(reports), len(drawers), size=(3.3, 2.4))
    for position, panel in enumerate(axes):
        row, column = divmod(position, len(drawers))
        drawers[column](panel, reports[row])
    figures.save(figure, path)


def _draw_errors(panel: Any, report: NoiseReport) -> None:
    for index, reading in enumerate(report.readings):
        percents = [100 * reading.forecast.errors[snr] for snr in SEARCHED_SNRS]
        panel.plot(SEARCHED_SNRS, percents, label=reading.reading_label, **figures.look(index))
    panel.axhline(100 * report.errors[math.inf], color="grey", ls=":", lw=1)
    panel.set(title=printable(Path(report.file).name)[:40], xlim=(30, -10), ylim=(0, 100))
    panel.set(xlabel="SNR, dB", ylabel="Names missed, %")
    if report.other_reading:
        panel.legend()


def _draw_spectrum(panel: Any, report: NoiseReport) -> None:
    draw_spectrum(panel, HERTZ, report.measures.spectrum_db)
    panel.axvspan(*TELEPHONE_BAND, color="#009e73", alpha=0.1, lw=0)
    panel.set(title=f"Covers {percent(report.masking)} of a voice at 0 dB", ylim=(-100, -10))


def _draw_spectrogram(panel: Any, report: NoiseReport) -> None:
    draw_spectrogram(panel, report.samples[: 10 * RATE])
    panel.set_title("Between the words" if report.between_words else "Spectrogram")


def _draw_amplitudes(panel: Any, report: NoiseReport) -> None:
    standard, edges = (report.samples - report.samples.mean()) / report.samples.std(), np.linspace(-6, 6, 121)
    density = np.histogram(standard, edges)[0] / len(standard) / (edges[1] - edges[0])
    panel.stairs(density, edges, fill=True, alpha=0.6)
    panel.plot(edges, np.exp(-(edges**2) / 2) / np.sqrt(2 * np.pi), "k--", lw=1, label="Gaussian")
    panel.set(yscale="log", ylim=(1e-5, 10), xlabel="Amplitude, in standard deviations", ylabel="Density")
    panel.set_yticks([1e-4, 1e-2, 1], ["0.0001", "0.01", "1"])
    panel.set_title(f"Kurtosis {report.kurtosis:.2f}, {report.kurtosis_class}")
    panel.legend(loc="upper right")
