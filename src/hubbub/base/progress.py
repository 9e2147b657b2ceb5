"""How a long job tells of its progress."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], None]
"""Called with how many steps are done, and how many there are. An exception from it cancels the job."""
