import numpy as np
import pytest

from helpers import RATE
from hubbub import Recording
from hubbub.timeline.naming import Diarised, Label
from hubbub.timeline.timeline import Timeline
from hubbub.voices import Diarisation, SpeakerCount, Voice


@pytest.fixture(scope="session")
def made_up():
    """Makes a timeline with no analysis, from {name: turns} and, where they differ, `leading` and `alone`."""

    def make(turns, leading=None, alone=None, channels=None, recording=None):
        voices = [
            Voice(
                turns=spans,
                leading=(leading or turns)[name],
                alone=(alone or leading or turns)[name],
                channel=(channels or {}).get(name),
            )
            for name, spans in turns.items()
        ]
        seconds = max((end for spans in turns.values() for _, end in spans), default=0) + 1
        recording = recording or Recording(np.zeros(RATE, np.float32), RATE, name="team call.wav")
        diarisation = Diarisation(seconds, voices, np.zeros(round(10 * seconds)))
        return Timeline(Diarised(recording, b"", "", SpeakerCount(), diarisation), [Label(n, True, 0.9) for n in turns])

    return make
