"""The kinds of figure that reports use."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from hubbub.base import figures
from hubbub.base.units import Array
from hubbub.features.pictures import draw_spectrogram, draw_spectrum
from hubbub.lab.metrics import Detection, Estimate
from hubbub.noise.measures import HERTZ, Measures

DET_TICKS = (0.1, 0.5, 2, 5, 10, 20, 40, 60, 80)

Lines = Mapping[str, Sequence[Estimate]]


@figures.styled()
def curves(panels: Mapping[str, Lines], ticks: Sequence[str], xlabel: str, ylabel: str = "Error, %") -> Any:
    """In each panel, lines with their intervals over the same ticks. A label keeps its look in every panel."""
    figure, axes = figures.panels(len(panels), sharey=True)
    labels, drawn = list(dict.fromkeys(label for lines in panels.values() for label in lines)), {}
    for panel, (title, lines) in zip(axes, panels.items(), strict=True):
        for label, estimates in lines.items():
            look = figures.look(labels.index(label))
            (drawn[label],) = panel.plot([estimate.value for estimate in estimates], marker="o", ms=3, **look)
            low, high = zip(*(estimate.interval for estimate in estimates), strict=True)
            panel.fill_between(
                range(len(ticks)), low, high, color=look["color"], alpha=0.3 / (1 + len(lines)) ** 0.7, lw=0
            )
        panel.set_xticks(range(len(ticks)), ticks)
        panel.set(title=title, xlabel=xlabel, ylabel=ylabel)
        panel.grid(alpha=0.25)
    axes[0].set_ylim(bottom=0)
    figures.add_legend(figure, drawn)
    return figure


@figures.styled()
def det_curves(panels: Mapping[str, Mapping[str, Detection]]) -> Any:
    figure, axes = figures.panels(len(panels), size=(3.7, 3.5))
    drawn = {}
    for panel, (title, lines) in zip(axes, panels.items(), strict=True):
        _det_axes(panel, title, DET_TICKS)
        for index, (label, detection) in enumerate(lines.items()):
            (drawn[label],) = panel.plot(*_det_points(detection, DET_TICKS), **figures.look(index))
    figures.add_legend(figure, drawn)
    return figure


@figures.styled()
def det_curve(detection: Detection, title: str) -> Any:
    """One curve, with a dot at its equal error rate. Long lists of trials reach lower rates than a study does."""
    figure, (panel,) = figures.panels(1, size=(3.8, 4.8))
    ticks, equal = (0.01, *DET_TICKS), detection.equal_error_rate()
    _det_axes(panel, title, ticks)
    panel.plot(*_det_points(detection, ticks), **figures.look(0))
    panel.plot(*_deviates([equal, equal], ticks), "o", color=figures.COLOURS[1], clip_on=False)
    return figure


def _det_axes(panel: Any, title: str, ticks: Sequence[float]) -> None:
    places, labels = ndtri(np.array(ticks) / 100), [f"{tick:g}" for tick in ticks]
    panel.set_xticks(places, labels)
    panel.set_yticks(places, labels)
    limits = places[0] - 0.12, places[-1]
    panel.set(title=title, xlabel="False accepts, %", ylabel="Misses, %", xlim=limits, ylim=limits)
    panel.grid(alpha=0.25)


def _det_points(detection: Detection, ticks: Sequence[float]) -> Array:
    return _deviates([detection.false_accepts[0], detection.misses[0]], ticks)


def _deviates(rates: Sequence[Array], ticks: Sequence[float]) -> Array:
    """On the normal deviate scale. Rates below the first tick lie just under it."""
    return ndtri(np.nan_to_num(rates, nan=1).clip(0.008 * ticks[0], 0.999))


@figures.styled()
def spectra(measures: Mapping[str, Measures], notes: Mapping[str, str]) -> Any:
    figure, axes = figures.panels(len(measures), columns=4, size=(2.6, 2.1), sharey=True)
    for panel, (name, measured) in zip(axes, measures.items(), strict=True):
        draw_spectrum(panel, HERTZ, measured.spectrum_db)
        panel.set(title=f"{name[:30]}\n{notes.get(name, '')}".strip(), ylim=(-100, -5))
    return figure


@figures.styled()
def spectrograms(clips: Mapping[str, Array]) -> Any:
    figure, axes = figures.panels(len(clips), size=(3.4, 2.2))
    for panel, (title, samples) in zip(axes, clips.items(), strict=True):
        draw_spectrogram(panel, samples)
        panel.set_title(title)
    return figure
