"""Until the gallery calls `Timeline.of` itself."""

from hubbub.audio import Recording
from hubbub.recognition.recogniser import Recogniser
from hubbub.timeline.naming import Namer
from hubbub.timeline.numbering import Numbering
from hubbub.timeline.timeline import Timeline


def diarise(recording: Recording, recogniser: Recogniser, false_accept: float) -> Timeline:
    return Timeline.of(recording, Namer(recogniser, false_accept, Numbering(None)))
