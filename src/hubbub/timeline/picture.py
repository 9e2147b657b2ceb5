"""A timeline as a picture."""

from pathlib import Path

import numpy as np

from hubbub.base import figures
from hubbub.base.text import printable
from hubbub.timeline.timeline import Timeline
from hubbub.voices.diarisation import LEVEL_RATE

MOST_LANES = 40


@figures.styled()
def draw_timeline(timeline: Timeline, path: Path) -> None:
    """One lane per speaker, under the waveform."""
    times = dict(list(timeline.talk_time().items())[:MOST_LANES])
    lanes, per_unit = max(1, len(times)), 60 if timeline.seconds > 600 else 1
    figure = figures.Figure(figsize=(11, 1.9 + 0.35 * lanes), layout="constrained")
    wave, axes = figure.subplots(2, sharex=True, height_ratios=(3, lanes))
    levels = timeline.envelope(2000)
    wave.fill_between(np.linspace(0, timeline.seconds / per_unit, len(levels)), -levels, levels, color="#999", lw=0)
    wave.set(title=printable(Path(timeline.recording.label).name), yticks=[])
    for lane, speaker in enumerate(times):
        spans = [(t.start / per_unit, (t.end - t.start) / per_unit) for t in timeline.turns if t.speaker == speaker]
        axes.broken_barh(spans, (lane - 0.4, 0.8), color=figures.COLOURS[lane % len(figures.COLOURS)], lw=0)
    axes.set_yticks(range(len(times)), [f"{speaker[:40]} ({seconds:.0f} s)" for speaker, seconds in times.items()])
    end = max(timeline.seconds, 1 / LEVEL_RATE) / per_unit
    axes.set(xlim=(0, end), ylim=(lanes - 0.5, -0.5), xlabel="Minutes" if per_unit > 1 else "Seconds")
    figures.save(figure, path)
