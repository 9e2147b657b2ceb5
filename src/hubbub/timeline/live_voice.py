"""One voice of a live stream: the evidence for its name, and its turns that have not been reported yet."""

from dataclasses import dataclass, field

import numpy as np

from hubbub.base.units import Array, Seconds, Span
from hubbub.engines import Engine
from hubbub.engines.utterance import Utterance
from hubbub.recognition.recogniser import Recogniser
from hubbub.results import Result
from hubbub.speech.mask import Frames
from hubbub.speech.pieces import Speech
from hubbub.speech.quality import Quality

MOST_ROWS = 3000  # of a description that is not an embedding
LENIENCE = 20  # a name is kept for as long as it would be given at this many times the false-accept rate
LONGEST_PAUSE: Seconds = 0.1


@dataclass(frozen=True, eq=False)
class Evidence:
    """What an engine has made of a voice's speech so far. It keeps only the latest piece of the audio."""

    description: Array | None = None
    speech: Speech = field(default_factory=lambda: Speech([], Quality.none()))

    def with_frames(self, frames: Frames, engine: Engine) -> "Evidence":
        if frames.speech_seconds < engine.least_seconds:
            return self
        piece = frames[frames.near_speech()]
        return self.joined(Evidence(engine.describe(piece), Speech([piece], Quality.of(piece))), engine)

    def joined(self, other: "Evidence", engine: Engine) -> "Evidence":
        if self.description is None or other.description is None:
            return other if self.description is None else self
        rows = np.concatenate([self.description, other.description])
        rows = rows.sum(0, keepdims=True) if engine.embeds else rows[:: -(-len(rows) // MOST_ROWS)]
        return Evidence(rows, Speech(other.speech.pieces, self.speech.quality + other.speech.quality))

    @property
    def utterance(self) -> Utterance:
        if self.description is None:
            return Utterance(None, self.speech.quality)
        return Utterance.described(self.description, self.speech)


@dataclass(eq=False)
class LiveVoice:
    past: Evidence = field(default_factory=Evidence)
    """From the audio that has left the tracker's view."""
    evidence: Evidence = field(default_factory=Evidence)
    """The same, with what is still in view."""
    match: Result | None = None
    unknown_label: str | None = None
    last_heard: Seconds = 0
    unreported: list[Span] = field(default_factory=list)

    @property
    def label(self) -> str | None:
        return self.match.speaker if self.match else self.unknown_label

    def name(self, recogniser: Recogniser, false_accept: float) -> None:
        """A name once earned is lost only when all the speech together tells clearly against it."""
        utterance = self.evidence.utterance
        result = recogniser.identify(utterance, top=1, false_accept=false_accept)
        if self.match and not result:
            lenient = recogniser.identify(utterance, top=1, false_accept=min(0.5, LENIENCE * false_accept))
            result = lenient if lenient.speaker == self.match.speaker else result
        self.match = result if result else None

    def add_span(self, start: Seconds, end: Seconds) -> None:
        if self.unreported and start - self.unreported[-1][1] < LONGEST_PAUSE:
            start = self.unreported.pop()[0]
        self.unreported.append((start, end))
