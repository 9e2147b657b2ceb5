"""What hubbub's figures share. Importing this needs the extra `lab`."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from hubbub.errors import InputError, require
from hubbub.features.spectra import FilterBank
from hubbub.outputs import replacing
from hubbub.units import RATE, Array

matplotlib = require("matplotlib", "lab")
Figure: Any = require("matplotlib.figure", "lab").Figure

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#555555", "#8c564b", "#aaaa33")
STYLE = {
    "text.parse_math": False,  # names stay text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
}


def styled() -> Any:
    """Draw within this context, or decorate the drawing function with it."""
    return matplotlib.rc_context(STYLE)


def look(index: int) -> dict[str, str]:
    """For the line with this number."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": ("-", "--", ":", "-.")[index // len(COLOURS) % 4]}


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.7, 2.9), **shared: Any
) -> tuple[Any, list[Any]]:
    columns = min(count, columns)
    rows = -(-count // columns)
    figure = Figure(figsize=(size[0] * columns + 1.2, size[1] * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def add_legend(figure: Any, lines: dict[str, Any]) -> None:
    """Labels are passed outright, as matplotlib would hide one that starts with an underscore."""
    legend = figure.legend(lines.values(), ["-"] * len(lines), loc="outside right upper", ncols=1 + len(lines) // 25)
    for text, label in zip(legend.get_texts(), lines, strict=True):
        text.set_text(label)


def draw_spectrogram(axes: Any, samples: Array) -> None:
    power = FilterBank(np.hanning(400), max(80, len(samples) // 800), np.eye(257, dtype=np.float32))(samples)
    levels = 10 * np.log10(np.vstack([power, np.zeros((1, 257))]).T + 1e-20)
    extent, top = (0, len(samples) / RATE, 0, RATE / 2000), levels.max()
    axes.imshow(levels, origin="lower", aspect="auto", extent=extent, vmin=top - 80, vmax=top, cmap="magma")
    axes.set(xlabel="Seconds", ylabel="kHz")


def draw_spectrum(axes: Any, hertz: Array, levels_db: Array) -> None:
    axes.plot(hertz, levels_db, linewidth=1.2, **look(0))
    axes.set(xscale="log", xlabel="Hz", ylabel="dB per Hz, of the total", xlim=(hertz[0], hertz[-1]))
    axes.set_xticks([30, 100, 300, 1000, 3000, 8000], ["30", "100", "300", "1k", "3k", "8k"])
    axes.xaxis.set_minor_locator(matplotlib.ticker.NullLocator())


def check_picture(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"A picture cannot be written as {path.name}", "End its name in .png, .svg or .pdf")


def rendered(figure: Any, kind: str = "png") -> bytes:
    file = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support|constrained_layout")
        figure.savefig(file, format=kind, dpi=110)
    return file.getvalue()


def save(figure: Any, path: Path) -> None:
    check_picture(path)
    with replacing(path) as draft:
        draft.write_bytes(rendered(figure, path.suffix[1:].lower()))
