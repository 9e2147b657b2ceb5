"""Channels, pipes, stretches and excerpts of a recording."""

import io
import os
import threading
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import RATE, needs_posix, voice, wav_bytes
from hubbub import AudioError, InputError, Recording, mix
from hubbub.audio.blocks import Downmix
from hubbub.audio.encode import write_audio
from hubbub.audio.microphone import stream_blocks


@pytest.fixture(scope="module")
def call():
    return np.stack([voice(name, "enrol")[: 10 * RATE] for name in ("john", "cori")], 1)


def joined(blocks):
    return np.concatenate(list(blocks))


def test_channels_come_side_by_side_or_one_alone(call):
    data = wav_bytes(call)
    np.testing.assert_array_equal(joined(Recording(data).channel_blocks()), call)
    np.testing.assert_array_equal(joined(Recording.of(data, channel=2).channel_blocks()), call[:, 1:])
    np.testing.assert_array_equal(Recording(call, RATE, channel=1).read(), call[:, 0])
    np.testing.assert_array_equal(joined(stream_blocks(io.BytesIO(data), channel=2)), call[:, 1])
    np.testing.assert_array_equal(
        mix(data, "white", 30, channel=2).samples, mix(wav_bytes(call[:, 1]), "white", 30).samples
    )


def test_the_downmix_of_the_channels_is_the_mono(call):
    recording = Recording(call * [1, -1], 44_100)
    np.testing.assert_allclose(joined(map(Downmix(2), recording.channel_blocks())), recording.read(), atol=1e-5)


@pytest.mark.parametrize("channel", [0, -1, 3])
def test_a_channel_that_is_not_there_is_named(call, channel):
    with pytest.raises(AudioError, match=f"call: it has no channel {channel}. Choose from 1 to 2"):
        Recording(call, RATE, name="call", channel=channel).read()


def test_a_file_that_changes_its_channels_keeps_its_columns(call):
    data = wav_bytes(call) + wav_bytes(call[:, 0])
    np.testing.assert_array_equal(joined(Recording(data).channel_blocks()), np.vstack([call, call[:, [0, 0]]]))


@needs_posix
def test_a_pipe_can_be_read_again_and_by_copies(tmp_path, call):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[wav_bytes(call)], daemon=True).start()
    recording = Recording(pipe)
    assert recording.label == str(pipe)
    assert recording.own_rate() == RATE
    assert recording.digest() == Recording(wav_bytes(call)).digest()
    np.testing.assert_array_equal(replace(recording, channel=2).read(), call[:, 1])


def test_two_readers_of_one_open_file_do_not_disturb_each_other(call):
    file = io.BytesIO(wav_bytes(call))
    pairs = zip(Recording(file, channel=1).blocks(), Recording(file, channel=2).blocks(), strict=True)
    np.testing.assert_array_equal(joined(np.stack(pair, 1) for pair in pairs), call)


@given(st.sampled_from(["WAV", "FLAC"]), st.integers(0, 10 * RATE - 1), st.integers(1, 5 * RATE))
def test_a_stretch_is_exact(call, kind, first, length):
    stretch = Recording(wav_bytes(call[:, 0], format=kind), start=first / RATE, end=(first + length) / RATE)
    np.testing.assert_array_equal(stretch.read(), call[first : first + length, 0])


@pytest.mark.parametrize("kind", ["WAV", "FLAC"])
def test_a_stretch_past_the_end_is_an_error(call, kind):
    with pytest.raises(AudioError, match="no audio after 11 s"):
        Recording(wav_bytes(call, format=kind), start=11).read()


@given(st.lists(st.tuples(st.integers(0, 11 * RATE), st.integers(0, 5 * RATE)), max_size=6))
def test_excerpts_hold_each_sample_of_their_spans_once(call, parts):
    wanted = np.zeros(len(call), bool)
    for first, length in parts:
        wanted[first : first + length] = True
    excerpts = Recording(call[:, 0], RATE).spans((first / RATE, (first + length) / RATE) for first, length in parts)
    np.testing.assert_array_equal(joined([[], *excerpts.blocks()]), call[wanted, 0])


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "MP3", "OGG"])
def test_the_length_can_be_expected_without_decoding(call, kind):
    recording = Recording(wav_bytes(call, format=kind), start=2, on_block=pytest.fail)
    assert recording.expected_seconds() == pytest.approx(8, abs=0.2)


def test_the_digest_goes_by_content_and_stretch(call):
    recording = Recording(call, RATE)
    assert recording.digest() == Recording(call.copy(), RATE, 0.0, name="other", channel=2).digest()
    assert recording.digest() != replace(recording, end=3).digest()
    assert recording.digest() != Recording(call[::-1], RATE).digest()


def test_the_hook_can_cancel_reading(call):
    def cancel():
        raise InterruptedByCaller

    class InterruptedByCaller(Exception):
        pass

    with pytest.raises(InterruptedByCaller):
        Recording(call, RATE, on_block=cancel).read()


@pytest.mark.parametrize("suffix", [".wav", ".FLAC", ".aiff"])
def test_blocks_are_written_whole_or_not_at_all(tmp_path, call, suffix):
    path = tmp_path / f"out{suffix}"
    with pytest.raises(AudioError):
        write_audio(path, Recording(b"not audio").blocks())
    assert not list(tmp_path.iterdir())
    write_audio(path, Recording(call[:, 0], RATE).blocks())
    np.testing.assert_array_equal(Recording(path).read(), call[:, 0])


def test_a_lossy_format_is_not_written(tmp_path):
    with pytest.raises(InputError, match=r"Use \.wav"):
        write_audio(tmp_path / "out.mp3", [])
