import numpy as np
import pytest

from helpers import RATE, conversation, voice
from hubbub import Recording
from hubbub.engines import open_engine
from hubbub.voices import SpeakerCount, separate
from hubbub.voices.channels import find_sides

TALK, TRUTH = conversation("john", "norman", "john", "norman")
IS_JOHN = np.zeros(len(TALK), bool)
for _start, _end, _ in TRUTH[::2]:
    IS_JOHN[round(_start * RATE) : round(_end * RATE)] = True
JOHN, NORMAN = TALK * IS_JOHN, TALK * ~IS_JOHN
HISS = np.random.default_rng(0).normal(0, 1e-3, (2, len(TALK)))

APART = {
    "a call": ([JOHN, NORMAN], [1, 2]),
    "a faint, noisy caller": ([JOHN + HISS[0], 0.1 * NORMAN + HISS[1]], [1, 2]),
    "two microphones in one room": ([JOHN + 0.15 * np.roll(NORMAN, 90), NORMAN + 0.15 * np.roll(JOHN, 90)], [1, 2]),
    "a stereo track each": ([JOHN, JOHN, NORMAN, NORMAN], [1, 3]),
    "a mix, and a track each": ([JOHN + NORMAN, JOHN, NORMAN], [2, 3]),
    "an unused channel": ([0 * TALK, JOHN, NORMAN], [2, 3]),
}
TOGETHER = {
    "mono twice": [TALK, TALK],
    "opposite phase": [TALK, -TALK],
    "one silent side": [TALK, 0 * TALK],
    "a spaced pair": [TALK + HISS[0], 0.5 * np.roll(TALK, 40) + HISS[1]],
    "gentle panning": [JOHN + 0.7 * NORMAN, NORMAN + 0.7 * JOHN],
    "a spaced pair in loud noise": [TALK + 60 * HISS[0], np.roll(TALK, 40) + 60 * HISS[1]],
}


def recording(channels):
    return Recording(np.array(channels, np.float32).T, RATE)


@pytest.mark.parametrize("kind", APART)
def test_people_with_a_channel_each_are_heard_on_it(kind, segmenter):
    channels, numbers = APART[kind]
    voices = separate(recording(channels), open_engine("builtin")).voices
    assert [found.channel for found in voices] == numbers
    for found, own in zip(voices, (TRUTH[::2], TRUTH[1::2]), strict=True):
        assert all(any(a - 0.3 < start < end < b + 0.3 for a, b, _ in own) for start, end in found.turns)


@pytest.mark.parametrize("kind", TOGETHER)
def test_the_channels_of_one_scene_are_no_sides(kind):
    assert find_sides(recording(TOGETHER[kind])) == {}


def test_two_who_talk_at_once_on_a_call_are_both_heard():
    length = 12 * RATE
    call = recording([voice("john", "enrol")[:length], voice("norman", "enrol")[:length]])
    voices = separate(call, open_engine("builtin")).voices
    assert sorted(found.channel for found in voices) == [1, 2]
    assert min(found.seconds for found in voices) > 9


def test_one_speaker_is_one_voice_whatever_the_channels():
    assert len(separate(recording([JOHN, NORMAN]), open_engine("builtin"), speakers=SpeakerCount(1, 1)).voices) == 1
