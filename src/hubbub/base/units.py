"""The vocabulary that every module shares."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Seconds: TypeAlias = float
Decibels: TypeAlias = float
Span: TypeAlias = tuple[Seconds, Seconds]
"""The start and the end of a stretch of a recording."""

RATE = 16_000
"""Samples per second of all audio inside hubbub."""

FRAME_RATE = 100
"""Analysis frames per second."""
