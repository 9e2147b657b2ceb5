"""Who is active is decided in steps of 40 ms. These functions work on arrays with one row for each step."""

import numpy as np

from hubbub.base.units import FRAME_RATE, Array

STEP = 4  # frames
STEP_RATE = FRAME_RATE // STEP


def per_step(values: Array) -> Array:
    """The mean of each step's frames. A last step that is not whole is dropped."""
    steps = len(values) // STEP
    return values[: steps * STEP].reshape(steps, STEP, *values.shape[1:]).mean(1, dtype=np.float32)


def frames_of(steps: Array) -> Array:
    return (STEP * steps[:, None] + np.arange(STEP)).ravel()


def smoothed(values: Array, width: int) -> Array:
    """Under a Hann window that reaches `width` steps to each side."""
    window = np.hanning(2 * width + 3)[1:-1]
    return np.convolve(values, window / window.sum())[width : width + len(values)]


def runs(active: Array) -> list[tuple[int, int]]:
    """The first and the end of each run of true values."""
    edges = np.flatnonzero(np.diff(active, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
