"""`hubbub noise` and `hubbub mix`, as a user runs them."""

import numpy as np
import pytest
import soundfile

from helpers import RATE, json_lines, needs_posix, run, voice, wav_bytes, write
from hubbub import analyse_noise, demo
from hubbub.audio.mixing import generate
from hubbub.noise.room import Room

WHITE = generate("white", 5 * RATE)
HUM = 0.1 * np.sin(2 * np.pi * 50 * np.arange(5 * RATE) / RATE)
RELEASED_KEYS = {
    *("file", "masking", "kurtosis", "kurtosis_class", "level_db", "flatness", "fluctuation_db", "speech_band_share"),
    *("snr_db", "between_words", "expected_error", "basis", "snr_needed_db", "distances"),
}


def test_noises_are_ranked_and_drawn(tmp_path, corpus):
    files = [write(tmp_path / "$hum_.wav", HUM), demo.NOISES["crowd"], write(tmp_path / "white.wav", WHITE)]
    rows = json_lines(run("noise", *files, "--json", "--speech", corpus, "--plot", tmp_path / "noise.png"))
    assert rows[-1]["file"] == str(files[0])
    assert set(rows[0]) >= RELEASED_KEYS
    assert rows[0]["distances"]["0"]["cepstral"] < rows[0]["distances"]["clean"]["cepstral"]
    assert (tmp_path / "noise.png").read_bytes().startswith(b"\x89PNG")


def test_the_verdict_leads_and_a_missing_file_spoils_no_other(tmp_path):
    hum = write(tmp_path / "hum.wav", HUM)
    printed = run("noise", hum, tmp_path / "missing.wav", status=2).stdout
    assert printed.splitlines()[0] == f"hum.wav: {analyse_noise(hum).verdict}"
    assert "sub-gaussian" in printed


def test_both_readings_of_a_voice_are_printed(tmp_path):
    speech = np.pad(voice("norman"), RATE)
    talk = write(tmp_path / "talk.wav", speech + np.resize(HUM, len(speech)) / 30)
    lines = run("noise", talk).stdout.splitlines()
    assert lines[0].startswith("talk.wav, voice as noise: ")
    assert lines[1].startswith("talk.wav, voice as speaker: ")
    assert "--signal" in lines[-1]


def test_the_place_reaches_the_report_and_the_gallery_is_left_alone(tmp_path, family):
    noise, room = write(tmp_path / "white.wav", WHITE), write(tmp_path / "room.wav", Room.simulated(-9).response / 99)
    before = family.read_bytes()
    options = ["--room", room, "--telephone", "--clip-seconds", 2, "--gallery", family]
    (row,) = json_lines(run("noise", noise, *options, "--json"))
    assert row["reverberation_db"] == pytest.approx(-9, abs=1)
    assert "2 s clips in this room by telephone" in row["verdict"]
    assert family.read_bytes() == before


def test_another_engine_than_the_gallerys_can_be_asked_about(tmp_path, family):
    (row,) = json_lines(run("noise", demo.NOISES["crowd"], "--engine", "gmm", "--gallery", family, "--json"))
    assert row["engine"] == "gmm"


@needs_posix
def test_noise_reads_one_channel_of_a_pipe():
    stereo = wav_bytes(np.stack([WHITE, HUM], 1))
    (row,) = json_lines(run("noise", "/dev/stdin", "--channel", 2, "--json", input=stereo))
    assert row["kurtosis"] == pytest.approx(1.5, abs=0.01)
    assert analyse_noise(stereo, channel=1).kurtosis_class == "gaussian"


@needs_posix
def test_mix_reads_one_channel_of_a_pipe(tmp_path):
    speech = voice("john")
    stereo = wav_bytes(np.stack([np.resize(HUM, len(speech)), speech], 1))
    run("mix", "/dev/stdin", "white", "--snr", 60, "--channel", 2, "-o", tmp_path / "mix.wav", input=stereo)
    assert np.corrcoef(soundfile.read(tmp_path / "mix.wav")[0], speech)[0, 1] > 0.999


@needs_posix
def test_mix_reads_its_noise_from_a_pipe(tmp_path):
    speech = write(tmp_path / "speech.wav", voice("john") / 2)
    run("mix", speech, "/dev/stdin", "--snr", 20, "-o", tmp_path / "mix.wav", input=wav_bytes(WHITE))
    added = soundfile.read(tmp_path / "mix.wav")[0] - soundfile.read(speech)[0]
    assert added.std() == pytest.approx(voice("john").std() / 20, rel=0.01)
