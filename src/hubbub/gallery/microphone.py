"""Recording an enrolment from live audio."""

from collections.abc import Iterable

import numpy as np

from hubbub.audio import Recording
from hubbub.base.progress import Progress
from hubbub.base.units import FRAME_RATE, RATE, Array, Seconds
from hubbub.speech.mask import analyse
from hubbub.speech.quality import Quality

MOST_RECORDED_SECONDS, MOST_SILENT_SECONDS = 120, 20


def record_enough(blocks: Iterable[Array], wanted: Seconds, on_progress: Progress) -> Recording:
    """Read live audio until it holds `wanted` seconds of speech."""
    kept: list[Array] = []
    speech_seconds, seconds = 0.0, 0
    for block in blocks:
        kept.append(block)
        if sum(map(len, kept)) < (seconds + 1) * RATE:
            continue
        seconds, kept = seconds + 1, [np.concatenate(kept)]
        recent = analyse(kept[0][-3 * RATE :])[-FRAME_RATE:]
        speech_seconds += 0 if Quality.of(recent).drowned else recent.speech_seconds
        on_progress(round(100 * min(1, speech_seconds / wanted)), 100)
        if speech_seconds >= wanted or seconds >= (MOST_RECORDED_SECONDS if speech_seconds else MOST_SILENT_SECONDS):
            break
    return Recording(np.concatenate([np.zeros(0, np.float32), *kept]), RATE, name="the microphone's recording")
