"""With --drop-strangers, the transcriber gets no stranger's speech, and all of a command that is alone."""

import numpy as np
import pytest

from helpers import CAMPPLUS, RATE, SHARED, heard, needs_shared, voice
from hubbub import Gallery, Recording
from hubbub.server.assistant.commands import Assistant
from hubbub.server.assistant.transcriber import Transcriber

JOHN, STRANGER = voice("john")[: 3 * RATE], voice("kristin")[RATE // 4 :][: 3 * RATE // 2]


def passed(gallery, samples):
    assistant = Assistant(gallery, Transcriber("tcp://localhost:1"), drop_strangers=True)
    return assistant.identify_without_strangers(heard(samples))


def seconds_of(part, kept):
    """How much of `part` is in `kept`, found by its runs of 20 ms."""
    runs, whole = part[: len(part) // 320 * 320].reshape(-1, 320), kept.astype(np.float32).tobytes()
    return sum(run.astype(np.float32).tobytes() in whole for run in runs if run.any()) * 320 / RATE


def test_the_transcriber_gets_only_the_enrolled_voice(household, transcriber, webhook):
    with household("--drop-strangers", "--name-in-text", "--webhook", webhook.url) as server:
        spoken = [voice("norman"), np.concatenate([voice("john"), voice("norman")]), voice("john")]
        texts = [server.client.say(samples).data["text"] for samples in spoken]
    both, alone = transcriber.heard
    assert texts[0] == ""
    assert texts[2] == f"[john] {len(voice('john')) / RATE:.2f} en"
    assert np.array_equal(alone, voice("john"))
    assert len(both) / RATE == pytest.approx(len(voice("john")) / RATE, abs=0.5)
    assert [post["speaker"] for post in webhook.posts] == [None, "john", "john"]


@pytest.mark.parametrize("parts", [(JOHN, STRANGER), (STRANGER, JOHN)], ids=["after", "before"])
def test_a_few_words_of_a_stranger_are_cut_out(gallery, parts, segmenter):
    result, kept = passed(gallery, np.concatenate(parts))
    assert result.speaker == "john"
    assert seconds_of(STRANGER, kept) < 0.2
    assert seconds_of(JOHN, kept) > 2.4


@pytest.mark.hub
def test_a_stranger_who_only_talks_over_the_command_is_cut_out(gallery):
    mixed, over = voice("john", "enrol")[: 6 * RATE].copy(), slice(4 * RATE, 4 * RATE + len(STRANGER))
    mixed[over] += STRANGER
    result, kept = passed(gallery, mixed)
    assert result.speaker == "john"
    assert seconds_of(mixed[over], kept) < 0.2
    assert seconds_of(mixed[: 3 * RATE], kept) > 2.4


@pytest.mark.parametrize("name", ["cori", "john", "ljspeech"])
def test_a_command_that_is_alone_arrives_whole(gallery, name, segmenter):
    assert np.array_equal(passed(gallery, voice(name))[1], voice(name))


def test_the_result_names_the_enrolled_voice_even_if_a_stranger_says_more(gallery):
    result, _ = passed(gallery, np.concatenate([voice("norman", "enrol"), voice("john")]))
    assert result.speaker == "john"


@needs_shared
@pytest.mark.parametrize("engine", ["builtin", str(CAMPPLUS)], ids=["builtin", "campplus"])
def test_a_real_stranger_after_three_seconds_is_cut_out(engine, segmenter):
    samples = Recording(SHARED / "faults/then-a-stranger.flac").read()
    with Gallery(None, engine=engine) as gallery:
        gallery.enroll("A", *SHARED.glob("speech/librispeech/1462/170145/*.flac"))
        _, kept = passed(gallery, samples)
    assert seconds_of(samples[3 * RATE :], kept) < 0.2
    assert seconds_of(samples[RATE // 2 : 5 * RATE // 2], kept) == 2  # all of A's words; the rest is silence
