import csv
import io
import struct

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from helpers import RATE, SHARED, needs_shared, transcode, voice, wav_bytes, write
from hubbub import AudioError, Recording
from hubbub.audio.microphone import stream_blocks
from hubbub.audio.raw import decode_pcm
from hubbub.gallery.flac import FlacWriter

COMPRESSED = {"mp3": "libmp3lame", "m4a": "aac", "webm": "libopus", "opus": "libopus", "mka": "flac", "aac": "aac"}


def formats():
    if not SHARED.is_dir():
        return [{}]
    with (SHARED / "formats/EXPECTED.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@needs_shared
@pytest.mark.parametrize("row", formats(), ids=lambda row: row.get("file"))
def test_public_samples_have_their_known_rate_and_length(row):
    recording = Recording(SHARED / "formats" / row["file"])
    if "ulaw_shn" in row["file"]:
        with pytest.raises(AudioError, match="sph2pipe"):
            recording.read()
        return
    rate = recording.own_rate()
    samples = recording.read(rate)
    assert rate == int(row["sample_rate"])
    known = [float(row[column]) for column in ("seconds", "ffmpeg_decoded_seconds") if row[column] != "N/A"]
    assert min(abs(len(samples) / rate - seconds) for seconds in known) < 0.001
    if row["note"].startswith("reference"):
        reference = Recording(SHARED / "formats" / row["note"].split()[1].rstrip(";")).read(rate)
        np.testing.assert_array_equal(samples, reference)


class Pipe(io.RawIOBase):
    def __init__(self, data):
        self.read = io.BytesIO(data).read


def test_every_kind_of_source_gives_the_same_samples(tmp_path):
    samples, data = voice("john"), wav_bytes(voice("john"))
    path, whole = write(tmp_path / "a.wav", samples), (samples * 32768).astype(np.int16)
    sources = [path, str(path), data, io.BytesIO(data), Pipe(data), samples, samples.astype(float), whole]
    for source in [*sources, np.stack([samples] * 2), np.stack([samples] * 2, 1)]:
        np.testing.assert_array_equal(Recording(source, RATE).read(), samples)


@pytest.mark.parametrize(("suffix", "codec"), COMPRESSED.items())
def test_compressed_audio_is_identified_whatever_its_extension(gallery, tmp_path, suffix, codec):
    path = transcode(tmp_path / f"a.{suffix}", voice("john"), codec)
    assert gallery.identify(path.rename(tmp_path / "mislabelled.WAV")).speaker == "john"


def test_a_tag_that_is_not_utf_8_does_no_harm(tmp_path):
    clean = transcode(tmp_path / "a.m4a", voice("john"), "aac").read_bytes()
    tagged = clean.replace(b"Lavf", "José".encode("latin-1"))
    assert tagged != clean
    np.testing.assert_array_equal(Recording(tagged).read(), Recording(clean).read())


@pytest.mark.parametrize("rate", [11_025, 22_050, 44_100, 96_000])
def test_any_rate_is_identified(gallery, rate):
    assert gallery.identify(wav_bytes(soxr.resample(voice("cori"), RATE, rate), rate)).speaker == "cori"


@pytest.mark.parametrize("sides", [(1, 1), (1, 0), (0, 1), (1, -1), (-0.8, 1), (0, 0, 1, 0, 0, 0)])
def test_stereo_gives_the_score_of_mono(gallery, sides):
    mono, stereo = (gallery.identify(wav_bytes(np.outer(voice("cori"), s), subtype="FLOAT")) for s in ([1], sides))
    assert stereo.speaker == "cori"
    assert stereo.candidates[0].score == pytest.approx(mono.candidates[0].score, abs=0.3)


@pytest.mark.parametrize("gain", [1e-6, 0.003, 30, 32768])
def test_gain_does_not_change_the_answer(gallery, gain):
    plain, scaled = (gallery.identify(voice("john") * g, sample_rate=RATE) for g in (1, gain))
    assert scaled.speaker == "john"
    assert scaled.speech_seconds == pytest.approx(plain.speech_seconds, abs=0.05)
    assert scaled.candidates[0].score == pytest.approx(plain.candidates[0].score, abs=0.3)


@pytest.mark.parametrize("length", [0, 0xFFFFFFFF, 0x7FFFFFFF, 0x7FFFF000, 0x80000000])
def test_a_wav_with_no_length_in_its_header_is_read_whole(length):
    data = bytearray(wav_bytes(voice("john")))
    data[4:8] = data[40:44] = struct.pack("<I", length)
    np.testing.assert_array_equal(Recording(bytes(data)).read(), voice("john"))
    np.testing.assert_array_equal(np.concatenate(list(stream_blocks(Pipe(data)))), voice("john"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"speaker,file\n" * 50, "not audio"),
        (wav_bytes(np.zeros(0)), "no audio"),
        (wav_bytes(np.array([0, np.nan] * 100), subtype="FLOAT"), "NaN"),
        (wav_bytes(np.array([0, np.inf] * 100), subtype="FLOAT"), "infinite"),
        (wav_bytes(np.zeros((10, 65))), "65 channels"),
        (wav_bytes(np.zeros(100), rate=1), "sample rate"),
        (wav_bytes(np.zeros(100), rate=2_000_000), "sample rate"),
    ],
    ids=range(8),
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, data, cause):
    (path := tmp_path / "bad.wav").write_bytes(data)
    with pytest.raises(AudioError, match=rf"bad\.wav.*{cause}"):
        Recording(path).read()


@pytest.mark.parametrize("name", ["a.raw", "a.txt", "a.flac", "no extension", "-", "é 李.WAV"])
def test_a_wav_is_read_whatever_its_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes(wav_bytes(voice("john")))
    np.testing.assert_array_equal(Recording(name).read(), voice("john"))


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    write(tmp_path / "private.wav", voice("john"))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AudioError, match="not audio"):
        Recording(b"ffconcat version 1.0\nfile private.wav\n").read()


def test_an_array_needs_its_rate():
    with pytest.raises(AudioError, match="sample_rate="):
        Recording(voice("john")).read()


@given(st.sampled_from(["WAV", "AIFF", "FLAC", "NIST", "OGG"]), st.integers(0, 120), st.binary(min_size=1, max_size=8))
def test_a_damaged_header_gives_samples_or_a_clear_error(kind, position, junk):
    data = bytearray(wav_bytes(voice("john")[:4000], format=kind))
    data[position : position + len(junk)] = junk
    try:
        assert np.isfinite(Recording(bytes(data)).read()).all()
    except AudioError as error:
        assert str(error).startswith("<bytes>: ")


@given(st.integers(-30, 15))
def test_the_archive_gives_back_16_bit_audio_exactly_at_any_gain(exponent):
    samples, writer = np.ldexp(voice("cori"), exponent), FlacWriter()
    np.testing.assert_array_equal(np.concatenate(list(writer.record([samples]))), samples)
    np.testing.assert_array_equal(np.concatenate([chunk.decode() for chunk in writer.chunks()]), samples)


@pytest.mark.parametrize(("width", "subtype"), [(1, "PCM_S8"), (2, "PCM_16"), (3, "PCM_24"), (4, "PCM_32")])
def test_raw_pcm_agrees_with_libsndfile(width, subtype):
    data = wav_bytes(np.stack([voice("john")] * 2, 1), format="RAW", subtype=subtype, endian="LITTLE")
    options = {"samplerate": RATE, "channels": 2, "format": "RAW", "subtype": subtype, "endian": "LITTLE"}
    expected, _ = soundfile.read(io.BytesIO(data), dtype="float32", **options)
    np.testing.assert_array_equal(decode_pcm(data, width, 2), expected)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"])
def test_a_stream_gives_the_samples_of_the_same_file(subtype):
    data = wav_bytes(voice("john")[:RATE], format="WAVEX", subtype=subtype)
    np.testing.assert_array_equal(np.concatenate(list(stream_blocks(io.BytesIO(data)))), Recording(data).read())
