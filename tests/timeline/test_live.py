import signal
import subprocess
import sys
import types

import numpy as np
import pytest

from helpers import (
    RATE,
    command_line,
    conversation,
    heard,
    json_lines,
    needs_posix,
    over,
    run,
    voice,
    wav_bytes,
)
from hubbub import AudioError, mix
from hubbub.audio.microphone import microphone_blocks
from hubbub.gallery.microphone import record_enough

TALK, TRUTH = conversation("john", "cori", "norman", "john", "norman", "cori")
NAMED = ["john", "cori", "unknown 1", "john", "unknown 1", "cori"]


def in_order(speakers):
    speakers = [speaker for speaker in speakers if speaker]
    return [speaker for position, speaker in enumerate(speakers) if speakers[position - 1 : position] != [speaker]]


def test_live_speakers_are_named_within_2_s_without_flicker(gallery, segmenter):
    listener = gallery.listen()
    statuses = [status for block in np.array_split(TALK, 333) for status in listener.feed(block)]
    assert in_order(status.speaker for status in statuses) == NAMED
    for (start, _, _), name in zip(TRUTH, NAMED, strict=True):
        assert next(status.time for status in statuses if status.time > start and status.speaker == name) <= start + 2
    turns = [turn for status in statuses for turn in status.turns] + listener.finish()
    assert all(np.diff([time for turn in turns for time in (turn.start, turn.end)]) >= 0)
    assert sum(turn.end - turn.start for turn in turns) > 0.85 * len(TALK) / RATE


def test_a_listener_sees_new_enrolments(gallery):
    listener = gallery.listen()
    assert listener.feed(voice("norman"))[-1].speaker == "unknown 1"
    gallery.enroll("norman", heard(voice("norman", "enrol")))
    assert listener.feed(voice("norman", "new2"))[-1].speaker == "norman"


def test_listen_reads_a_stream(family):
    stereo = wav_bytes(np.repeat(np.stack([TALK, -TALK], 1), 3, 0), 48_000)
    assert (
        in_order(
            line["speaker"] for line in json_lines(run("listen", "-", "--json", "--gallery", family, input=stereo))
        )
        == NAMED
    )
    assert "not WAV" in run("listen", "-", "--gallery", family, input=b"text" * 99, status=2).stderr


@needs_posix
def test_listen_answers_while_the_stream_is_open_and_ends_on_ctrl_c(family):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    heed = "signal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job inherits it ignored
    with subprocess.Popen(command_line("listen", "-", "--json", "--gallery", family, first=heed), **pipes) as process:
        process.stdin.write(wav_bytes(voice("john"))[: 44 + 2 * 2 * RATE])
        process.stdin.flush()
        assert b'"john"' in process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0
        assert b"Traceback" not in process.stderr.read()


@pytest.fixture
def sounddevice(monkeypatch):
    """Stands in for PortAudio: its devices, and a stream that plays a voice into one reused buffer."""

    class InputStream:
        def __init__(self, callback, blocksize, **_):
            buffer, samples = np.zeros((blocksize, 1), np.float32), voice("norman", "enrol")
            for block in samples[: len(samples) // blocksize * blocksize].reshape(-1, blocksize):
                buffer[:, 0] = block
                callback(buffer, blocksize, None, None)

        def __enter__(self):
            module.open = True

        def __exit__(self, *_):
            module.open = False

    def query_devices(device=None, kind=None):
        if kind and not module.devices:
            raise module.PortAudioError("Error querying device -1")
        return module.devices[0] if kind else module.devices

    devices = [{"index": 0, "name": "mic", "default_samplerate": float(RATE), "max_input_channels": 1}]
    module = types.SimpleNamespace(
        InputStream=InputStream,
        query_devices=query_devices,
        devices=devices,
        PortAudioError=type("PortAudioError", (Exception,), {}),
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    return module


def test_recording_stops_when_there_is_enough_speech(sounddevice, gallery):
    recording = record_enough(microphone_blocks(), 6, lambda done, total: None)
    assert 6 <= recording.seconds() <= 8.1
    assert not sounddevice.open
    gallery.enroll("norman", recording)
    assert gallery.identify(heard(voice("norman"))).speaker == "norman"


def test_with_no_microphone_the_error_says_what_to_do(sounddevice):
    sounddevice.devices.clear()
    with pytest.raises(AudioError, match=r"No microphone.*hubbub listen -"):
        next(microphone_blocks())


@pytest.mark.parametrize(
    "convert",
    [lambda x: x[:, None], lambda x: np.stack([x, x], 1), lambda x: np.rint(x * 32768).astype(np.int16)[:, None]],
    ids=["a column", "stereo", "int16"],
)
def test_a_listener_takes_what_sounddevice_gives(gallery, convert):
    listener = gallery.listen()
    statuses = [status for block in np.array_split(convert(voice("john")), 40) for status in listener.feed(block)]
    assert statuses == gallery.listen().feed(voice("john"))


def test_a_name_once_earned_is_kept_through_noise(gallery, segmenter):
    noisy = mix(heard(voice("john", "new2")), "pink", 10).samples
    statuses = gallery.listen().feed(np.concatenate([voice("john", "enrol"), noisy, voice("john")]))
    assert in_order(status.speaker for status in statuses) == ["john"]


def test_an_erased_speaker_loses_their_name_at_once(gallery):
    listener = gallery.listen()
    assert listener.feed(voice("john"))[-1].speaker == "john"
    gallery.remove("john")
    assert "john" not in {status.speaker for status in listener.feed(voice("john", "new2"))[2:]}


def test_an_old_unknown_voice_is_forgotten_and_its_number_is_not_used_again(gallery, monkeypatch):
    def labels():
        samples = np.concatenate([voice("norman", "enrol"), voice("cori", "enrol"), voice("norman")])
        return in_order(status.speaker for status in gallery.listen().feed(samples))

    assert labels() == ["unknown 1", "cori", "unknown 1"]
    monkeypatch.setattr("hubbub.timeline.live.FORGET_SECONDS", 5)
    assert labels() == ["unknown 1", "cori", "unknown 2"]


@pytest.mark.hub
def test_overlap_has_both_talkers(gallery):
    listener = gallery.listen()
    statuses = listener.feed(np.concatenate([voice("cori"), over(voice("john", "enrol"), voice("cori", "enrol"), 10)]))
    turns = [turn for status in statuses for turn in status.turns] + listener.finish()
    john, cori = ([turn for turn in turns if turn.speaker == name] for name in ("john", "cori"))
    assert sum(max(0, min(a.end, b.end) - max(a.start, b.start)) for a in john for b in cori) > 1.5
