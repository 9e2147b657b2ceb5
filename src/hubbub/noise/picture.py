"""Noise reports as a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hubbub.base import figures
from hubbub.base.text import printable
from hubbub.base.units import RATE
from hubbub.features.pictures import draw_spectrogram, draw_spectrum
from hubbub.noise.measures import HERTZ
from hubbub.noise.report import NoiseReport

MOST_ROWS = 30


@figures.styled()
def draw_noises(reports: Sequence[NoiseReport], path: Path) -> None:
    """For each noise a row: its spectrum, its spectrogram, and its amplitudes against a Gaussian."""
    reports = reports[:MOST_ROWS]
    figure, axes = figures.panels(3 * len(reports), size=(3.6, 2.4))
    for row, report in enumerate(reports):
        spectrum, spectrogram, amplitudes = axes[3 * row : 3 * row + 3]
        draw_spectrum(spectrum, HERTZ, report.measures.spectrum_db)
        spectrum.axvspan(300, 3400, color="#009e73", alpha=0.1, lw=0)
        name = printable(Path(report.file).name)[:40]
        spectrum.set(title=f"{name}: covers {report.masking:.0%} of a voice at 0 dB", ylim=(-100, -10))
        draw_spectrogram(spectrogram, report.samples[: 10 * RATE])
        spectrogram.set_title("Between the words" if report.between_words else "Spectrogram")
        standard, x = (report.samples - report.samples.mean()) / report.samples.std(), np.linspace(-6, 6, 121)
        amplitudes.stairs(np.histogram(standard, x)[0] / len(standard) / (x[1] - x[0]), x, fill=True, alpha=0.6)
        amplitudes.plot(x, np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi), "k--", lw=1, label="Gaussian")
        amplitudes.set(yscale="log", ylim=(1e-5, 10), xlabel="Amplitude, in standard deviations", ylabel="Density")
        amplitudes.set_yticks([1e-4, 1e-2, 1], ["0.0001", "0.01", "1"])
        amplitudes.set_title(f"Kurtosis {report.kurtosis:.2f}, {report.kurtosis_class}")
        amplitudes.legend(loc="upper right")
    figures.save(figure, path)
