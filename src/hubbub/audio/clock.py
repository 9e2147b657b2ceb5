"""Where each decoded frame of a track belongs, given timestamps that may have gaps, restart or be nonsense."""

from hubbub.audio.blocks import Notify
from hubbub.base import limits
from hubbub.base.units import Seconds

RESTART_SECONDS = 1  # a step back by more than this is a joint, and not jitter


class Clock:
    """No audio is ever dropped: a frame that would overlap the one before it follows that one."""

    def __init__(self, origin: Seconds, declared_end: Seconds, jitter: Seconds, notify: Notify) -> None:
        """`declared_end` is 0 if the header does not give it. A gap within `jitter` is taken for rounding."""
        self.declared_seconds = max(0, declared_end - origin)
        self._origin, self._jitter = origin, jitter
        self.position: Seconds = 0
        """Where the audio so far ends."""
        self._latest = declared_end + RESTART_SECONDS if declared_end else float("inf")
        self._notify = notify
        self._offset = -origin
        self._losses: list[Seconds] = []  # since the last frame
        self._silence_left: Seconds = limits.MOST_GAP_HOURS * 3600

    def lose(self, seconds: Seconds) -> None:
        """Something could not be decoded. Its length is taken as `seconds` if the next frame has no timestamp."""
        self._losses.append(seconds)

    def place(self, timestamp: Seconds | None, seconds: Seconds) -> Seconds:
        """The silence that goes before the next frame."""
        gap = sum(self._losses) if timestamp is None else self._gap_before(timestamp)
        if gap > self._silence_left:
            self._notify(f"its times jump by {gap:.0f} s at {self.position:.1f} s, and that gap is left out")
            self._offset -= gap
            gap = 0
        elif self._losses and self.position:
            self._notify(f"it is damaged at {self.position:.1f} s; what cannot be decoded counts as silence")
        elif gap and self.position:
            span = f"from {self.position:.1f} to {self.position + gap:.1f} s"
            self._notify(f"it has a gap or is damaged {span}; that counts as silence")
        self._losses.clear()
        self._silence_left -= gap
        self.position += gap + seconds
        return gap

    def finish(self) -> None:
        reached = self.position + max(0, -self._offset - self._origin)  # with the gaps that were left out
        if reached < self.declared_seconds * 0.99 - 0.25:
            self._notify(f"it is cut off: it ends at {reached:.1f} s of {self.declared_seconds:.1f} s")
        elif len(self._losses) > 1:  # a single one is a tag, or the last frame
            self._notify(f"it is damaged: nothing can be decoded after {self.position:.1f} s")

    def _gap_before(self, timestamp: Seconds) -> Seconds:
        gap = timestamp + self._offset - self.position
        is_past_the_end = timestamp > self._latest
        if gap < -RESTART_SECONDS or (gap > self._jitter and is_past_the_end):
            self._offset -= gap
            return 0
        return gap if gap > (0 if self._losses else self._jitter) else 0
