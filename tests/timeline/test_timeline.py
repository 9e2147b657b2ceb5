import re
import signal
import subprocess
import sys
import types

import numpy as np
import pytest
from pyannote.database.util import load_rttm

from helpers import (
    RATE,
    SHARED,
    command_line,
    conversation,
    heard,
    json_lines,
    needs_posix,
    needs_shared,
    run,
    voice,
    wav_bytes,
    write,
)
from hubbub import AudioError, Gallery, Recording, demo, mix
from hubbub.audio.microphone import microphone_blocks
from hubbub.gallery.enrolment import record_enough

TALK, TRUTH = conversation("john", "cori", "norman", "john", "norman", "cori")
NAMED = ["john", "cori", "unknown 1", "john", "unknown 1", "cori"]


def in_order(speakers):
    speakers = [speaker for speaker in speakers if speaker]
    return [speaker for position, speaker in enumerate(speakers) if speakers[position - 1 : position] != [speaker]]


@pytest.mark.parametrize("snr", [60, 10])
def test_turns_get_names_and_the_recordings_own_times(gallery, snr):
    turns = gallery.timeline(mix(heard(np.pad(TALK, (5 * RATE, 0))), "pink", snr).recording).turns
    assert [turn.speaker for turn in turns] == NAMED
    np.testing.assert_allclose(
        [(turn.start - 5, turn.end - 5) for turn in turns], [turn[:2] for turn in TRUTH], atol=0.5
    )


def test_unknown_voices_stay_apart_over_many_minutes():
    with Gallery(None, engine="builtin") as empty:
        turns = empty.timeline(heard(np.tile(TALK, 9))).turns
    assert [turn.speaker for turn in turns] == [f"unknown {number}" for number in (1, 2, 3, 1, 3, 2)] * 9


def test_an_unknown_voice_never_takes_an_enrolled_name(gallery):
    gallery.rename("john", "Unknown 1")
    assert [turn.speaker for turn in gallery.timeline(heard(TALK)).turns][:3] == ["Unknown 1", "cori", "unknown 2"]


@pytest.mark.parametrize(
    "samples", [np.zeros(10), np.zeros(5 * RATE), mix(heard(TALK), demo.NOISES["engine"], 0).noise]
)
def test_without_speech_there_are_no_turns(gallery, samples):
    listener = gallery.listen()
    assert not any(status.turns or status.speaker for status in listener.feed(samples))
    assert gallery.timeline(heard(samples)).turns == listener.finish() == []


def test_the_formats_agree_and_keep_names_as_text(gallery, tmp_path):
    gallery.rename("john", "<b>J $x$</b>")
    file, options = write(tmp_path / "team call.wav", TALK), ("--gallery", gallery.path)
    turns = json_lines(run("timeline", file, "--json", "--plot", tmp_path / "t.png", *options))
    (tmp_path / "t.rttm").write_text(run("timeline", file, "--rttm", *options).stdout, "utf-8")
    tracks = load_rttm(tmp_path / "t.rttm")["team_call"].itertracks(yield_label=True)
    assert [(round(s.start, 2), round(s.end, 2), label) for s, _, label in tracks] == [
        (t["start"], t["end"], t["speaker"].replace(" ", "_")) for t in turns
    ]
    assert re.match(
        r"1\n00:00:00,\d{3} --> 00:00:04,\d{3}\n‹b›J \$x\$‹/b›\n\n2\n", run("timeline", file, "--srt", *options).stdout
    )
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert re.search(r"Talk time[\s\S]*unknown 1 +00:0[67]", run("timeline", file, *options).stdout)


def test_an_unknown_voice_can_be_enrolled(gallery, tmp_path):
    run("timeline", write(tmp_path / "call.wav", TALK), "--enroll", "unknown 1=Norman", "--gallery", gallery.path)
    assert gallery.identify(heard(voice("norman", "enrol"))).speaker == "Norman"


def test_live_speakers_are_named_within_2_s_without_flicker(gallery):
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
        assert (process.wait(20), process.stderr.read()) == (0, b"")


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
    assert (6 <= recording.seconds() <= 8.1, sounddevice.open) == (True, False)
    gallery.enroll("norman", recording)
    assert gallery.identify(heard(voice("norman"))).speaker == "norman"


def test_with_no_microphone_the_error_says_what_to_do(sounddevice):
    sounddevice.devices.clear()
    with pytest.raises(AudioError, match=r"No microphone.*hubbub listen -"):
        next(microphone_blocks())


@needs_shared
@pytest.mark.parametrize(("known", "other"), [("dev00", "dev01"), ("dev01", "dev00")])
def test_both_speakers_of_a_real_meeting_are_named(known, other):
    truth = load_rttm(SHARED / f"conversation/{known}.rttm")[known]
    alone, source = truth.extrude(truth.get_overlap()), SHARED / f"conversation/{known}.flac"
    with Gallery(None, engine="builtin") as gallery:
        for name in alone.labels():
            turns = [Recording(source, start=turn.start, end=turn.end).read() for turn in alone.label_timeline(name)]
            gallery.enroll(name, heard(np.concatenate(turns)))
        found = gallery.timeline(SHARED / f"conversation/{other}.flac").turns
    assert {turn.speaker for turn in found} == set(alone.labels())
