"""Spectra, drawn. Importing this needs the extra `lab`."""

from typing import Any

import numpy as np

from hubbub.base import figures
from hubbub.base.units import RATE, Array
from hubbub.features.spectra import FilterBank


def draw_spectrogram(axes: Any, samples: Array) -> None:
    power = FilterBank(np.hanning(400), max(80, len(samples) // 800), np.eye(257, dtype=np.float32))(samples)
    levels = 10 * np.log10(np.vstack([power, np.zeros((1, 257))]).T + 1e-20)
    extent, top = (0, len(samples) / RATE, 0, RATE / 2000), levels.max()
    axes.imshow(levels, origin="lower", aspect="auto", extent=extent, vmin=top - 80, vmax=top, cmap="magma")
    axes.set(xlabel="Seconds", ylabel="kHz")


def draw_spectrum(axes: Any, hertz: Array, levels_db: Array) -> None:
    axes.plot(hertz, levels_db, linewidth=1.2, **figures.look(0))
    axes.set(xscale="log", xlabel="Hz", ylabel="dB per Hz, of the total", xlim=(hertz[0], hertz[-1]))
    axes.set_xticks([30, 100, 300, 1000, 3000, 8000], ["30", "100", "300", "1k", "3k", "8k"])
    axes.xaxis.set_minor_locator(figures.matplotlib.ticker.NullLocator())
