"""Files that a player plays though something is odd about them: each gives its audio at the player's times."""

import io
import random
import struct
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import correlate

from helpers import RATE, SHARED, needs_shared, transcode, voice, wav_bytes
from hubbub import AudioError, Recording
from hubbub.base import limits

CODECS = {"mp3": "libmp3lame", "aac": "aac", "m4a": "aac", "flac": "flac", "opus": "libopus", "webm": "libopus"}
CODECS |= {"mka": "flac", "ac3": "ac3", "ts": "mp2"}


@pytest.fixture(scope="module")
def speech():
    return voice("john", "enrol")[: 12 * RATE]


def start_of(part, whole):
    """The time at which `part` is heard in `whole`."""
    return (correlate(whole, part).argmax() - len(part) + 1) / RATE


def mux(kind, codec, *tracks, rate=48_000, video_seconds=0):
    """Each track is a list of (start, samples)."""
    file = io.BytesIO()
    with av.open(file, "w", kind) as container:
        streams = [container.add_stream(codec, rate=rate, layout="mono") for _ in tracks]
        if video_seconds:
            video = container.add_stream("mpeg4", rate=5, width=32, height=32)
            for number in range(5 * video_seconds):
                picture = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
                picture.pts = number
                container.mux(video.encode(picture))
            container.mux(video.encode(None))
        for stream, pieces in zip(streams, tracks, strict=True):
            for start, samples in pieces:
                resampled = Recording(samples, RATE).read(rate)
                for first in range(0, len(resampled), 960):
                    frame = av.AudioFrame.from_ndarray(resampled[None, first : first + 960], "flt", "mono")
                    frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(start * rate) + first
                    container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    return file.getvalue()


@needs_shared
@pytest.mark.parametrize(
    ("name", "seconds", "channels", "notices"),
    [
        ("asvspoof.flac", 35_838 / RATE, 1, 0),
        ("joined.mp3", 12, 1, 0),
        ("chained.opus", 12, 1, 0),
        ("glitch.mp3", 6, 1, 1),
        ("crashed.wav", 6, 1, 1),
        ("late-audio.mp4", 11, 1, 0),
        ("gap.webm", 16, 1, 1),
        ("second-track.mkv", 6, 2, 0),
        ("track-each.m4a", 12, 2, 0),
        ("stereo-call.wav", 12, 2, 0),
    ],
)
def test_the_shared_samples_have_their_right_values(caplog, name, seconds, channels, notices):
    samples = np.concatenate(list(Recording(SHARED / "faults" / name).channel_blocks()))
    assert len(samples) / RATE == pytest.approx(seconds, abs=0.02)
    assert samples.shape[1] == channels
    assert len(caplog.records) == notices


@pytest.mark.parametrize(("suffix", "codec"), CODECS.items())
def test_a_sound_file_gets_no_notice(tmp_path, caplog, speech, suffix, codec):
    Recording(transcode(tmp_path / f"a.{suffix}", speech, codec)).read()
    assert not caplog.records


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "AIFF", "FLAC", "RF64", "W64", "NIST", "AU", "CAF", "OGG", "MP3"])
def test_a_cut_off_file_is_read_with_one_notice(caplog, speech, kind):
    data = wav_bytes(speech, format=kind)
    recording = Recording(data[: len(data) // 2], name="half")
    assert 3 < len(recording.read()) / RATE < 7
    recording.read()
    assert [message.split(":")[:2] for message in caplog.messages] == [["half", " it is cut off"]]


@pytest.mark.parametrize(("suffix", "options"), [("m4a", {"movflags": "faststart"}), ("webm", {})])
def test_a_cut_off_container_is_read_with_a_notice(tmp_path, caplog, speech, suffix, options):
    data = transcode(tmp_path / f"a.{suffix}", speech, CODECS[suffix], **options).read_bytes()
    assert 4 < Recording(data[: len(data) // 2]).seconds() < 7
    assert "cut off" in caplog.text


def test_an_mp4_that_has_lost_its_index_is_refused(tmp_path, speech):
    data = transcode(tmp_path / "a.m4a", speech, "aac").read_bytes()
    with pytest.raises(AudioError, match="cut off"):
        Recording(data[: len(data) // 2]).read()


@pytest.mark.parametrize("junk", [bytes, random.Random(0).randbytes], ids=["zeros", "random"])
@pytest.mark.parametrize(("suffix", "codec"), CODECS.items())
def test_a_damaged_stretch_keeps_its_length_and_gets_a_notice(tmp_path, caplog, speech, suffix, codec, junk):
    data = bytearray(transcode(tmp_path / f"a.{suffix}", speech, codec).read_bytes())
    ending = speech[-RATE:]
    expected = start_of(ending, Recording(bytes(data)).read())
    data[len(data) // 4 : len(data) // 4 + len(data) // 20] = junk(len(data) // 20)
    assert start_of(ending, Recording(bytes(data)).read()) == pytest.approx(expected, abs=0.1)
    assert "damaged" in caplog.text


def test_damage_up_to_the_end_gets_a_notice(tmp_path, caplog, speech):
    data = transcode(tmp_path / "a.mp3", speech, "libmp3lame", write_xing="0").read_bytes()
    Recording(data[: len(data) // 2] + random.Random(0).randbytes(len(data) // 2)).read()
    assert "damaged" in caplog.text


@pytest.mark.parametrize("second_rate", [48_000, 24_000])
@pytest.mark.parametrize("suffix", ["mp3", "aac", "flac", "opus", "webm", "mka", "ts", "wav"])
def test_joined_files_are_heard_one_after_the_other(tmp_path, speech, suffix, second_rate):
    codec, first, second = CODECS.get(suffix, "pcm_s16le"), speech[: 3 * RATE], speech[-3 * RATE :]
    data = transcode(tmp_path / f"a.{suffix}", first, codec).read_bytes()
    data += transcode(tmp_path / f"b.{suffix}", second, codec, second_rate).read_bytes()
    samples = Recording(data).read()
    assert start_of(first, samples) == pytest.approx(0, abs=0.05)
    assert start_of(second, samples) == pytest.approx(3, abs=0.15)


@pytest.mark.parametrize(
    "options",
    [
        *({"format": kind} for kind in ("WAV", "WAVEX", "AIFF", "RF64", "W64", "NIST", "AU")),
        *({"subtype": subtype} for subtype in ("PCM_U8", "PCM_24", "FLOAT", "ULAW", "IMA_ADPCM")),
        {"endian": "BIG"},
    ],
    ids=str,
)
def test_audio_past_a_stale_header_is_read(caplog, speech, options):
    stereo = np.stack([speech, speech[::-1]], 1)
    whole, early = wav_bytes(stereo, **options), wav_bytes(stereo[:RATE], **options)
    header_bytes = 1024 if options.get("format") == "NIST" else 128
    stale = Recording(early[:header_bytes] + whole[header_bytes:], channel=2)
    np.testing.assert_array_equal(stale.read()[RATE : 12 * RATE], Recording(whole, channel=2).read()[RATE : 12 * RATE])
    assert "all of it is read" in caplog.text


@pytest.mark.parametrize("kind", [b"LIST", b"id3 ", b"_PMX", b"ID3\x03", b"TAGx"])
def test_what_follows_the_samples_of_a_wav_is_not_taken_for_audio(caplog, speech, kind):
    data = wav_bytes(speech) + kind + struct.pack("<I", 5000) + random.Random(0).randbytes(5000)
    np.testing.assert_array_equal(Recording(data).read(), speech)
    assert not caplog.records


@pytest.mark.parametrize(("kind", "codec"), [("mp4", "aac"), ("matroska", "libopus"), ("mpegts", "mp2")])
def test_sound_that_starts_late_in_a_video_starts_late(speech, kind, codec):
    samples = Recording(mux(kind, codec, [(5, speech[: 3 * RATE])], video_seconds=8)).read()
    assert start_of(speech[: 3 * RATE], samples) == pytest.approx(5, abs=0.05)


@pytest.mark.parametrize(("kind", "codec"), [("mp4", "aac"), ("webm", "libopus"), ("mpegts", "mp2")])
def test_a_gap_keeps_its_length_also_for_a_stretch(speech, kind, codec):
    data = mux(kind, codec, [(0, speech[: 3 * RATE]), (13, speech[-3 * RATE :])])
    assert start_of(speech[-2 * RATE :], Recording(data).read()) == pytest.approx(14, abs=0.05)
    assert start_of(speech[-2 * RATE :], Recording(data, start=10).read()) == pytest.approx(4, abs=0.05)


def test_a_broadcast_clock_is_no_late_start(speech):
    assert Recording(mux("matroska", "flac", [(40_000, speech)])).seconds() == pytest.approx(12, abs=0.01)


def test_absurd_gaps_are_left_out(caplog, speech):
    hour = 3600
    pieces = [(start, speech[:RATE]) for start in range(0, 40 * hour, 2 * hour)]
    assert Recording(mux("matroska", "flac", pieces, rate=8000)).seconds() < (limits.MOST_GAP_HOURS + 0.1) * hour
    assert "left out" in caplog.text


@pytest.mark.parametrize(("kind", "codec"), [("mp4", "aac"), ("matroska", "flac")])
def test_tracks_lie_side_by_side_on_one_clock(speech, kind, codec):
    first, second = speech[: 3 * RATE], speech[-3 * RATE :]
    data = mux(kind, codec, [(0, first)], [(5, second)])
    columns = np.concatenate(list(Recording(data).channel_blocks())).T
    assert len(columns) == 2
    assert start_of(first, columns[0]) == pytest.approx(0, abs=0.05)
    assert start_of(second, columns[1]) == pytest.approx(5, abs=0.05)
    assert start_of(second, Recording(data).read()) == pytest.approx(5, abs=0.05)
    np.testing.assert_allclose(Recording(data, channel=2).read(), columns[1], atol=1e-5)


@pytest.fixture(scope="module")
def short_files(tmp_path_factory, speech):
    folder = tmp_path_factory.mktemp("short")
    return [transcode(folder / f"a.{suffix}", speech[:RATE], codec).read_bytes() for suffix, codec in CODECS.items()]


@given(st.data())
def test_damage_anywhere_gives_samples_or_a_clear_error(short_files, choices):
    data = bytearray(choices.draw(st.sampled_from(short_files)))
    position, junk = choices.draw(st.integers(0, len(data))), choices.draw(st.binary(min_size=1, max_size=200))
    data[position : position + len(junk)] = junk
    try:
        assert np.isfinite(Recording(bytes(data)).read()).all()
    except AudioError as error:
        assert str(error).startswith("<bytes>: ")
