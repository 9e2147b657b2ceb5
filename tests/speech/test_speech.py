import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import RATE, SHARED, heard, needs_shared, voice
from hubbub import AudioError, Gallery, Recording, demo, mix
from hubbub.audio.mixing import Noise, mix_samples
from hubbub.corpus import audio_files
from hubbub.features import fbank
from hubbub.speech.mask import windows
from hubbub.speech.pieces import even_sample, find_speech

TIME = np.arange(3 * RATE) / RATE
NOT_SPEECH = {
    "silence": 0 * TIME,
    "offset": 0 * TIME + 0.2,
    "faint hiss": np.random.default_rng(0).normal(0, 1e-5, len(TIME)),
    "hiss": np.random.default_rng(0).normal(0, 0.1, len(TIME)),
    "hum": 0.3 * np.sin(2 * np.pi * 50 * TIME) + 0.1 * np.sin(2 * np.pi * 150 * TIME),
    "tone": 0.3 * np.sin(2 * np.pi * 440 * TIME),
    "engine": Recording(demo.NOISES["engine"]).read(),
}


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_what_is_not_speech_is_neither_named_nor_enrolled(gallery, kind):
    assert gallery.identify(heard(NOT_SPEECH[kind]), closed_set=True).outcome == "no_speech"
    assert gallery.verify("john", heard(NOT_SPEECH[kind])).outcome == "no_speech"
    with pytest.raises(AudioError, match="no speech"):
        gallery.enroll("nobody", heard(NOT_SPEECH[kind]))


@pytest.mark.parametrize("noise", demo.NOISES.values(), ids=demo.NOISES)
def test_speech_at_0_db_is_found(gallery, noise):
    result = gallery.identify(mix(heard(voice("cori")), noise, 0).recording)
    assert result.speech_seconds > 1.5
    assert result.candidates[0].speaker == "cori"


@pytest.mark.parametrize("seconds", [0.001, 0.02, 0.1, 0.3, 1, 2])
def test_scraps_are_too_short_or_get_a_finite_score(gallery, seconds):
    result = gallery.identify(heard(voice("john")[8000:][: round(seconds * RATE)]))
    assert result.outcome in (("no_speech", "too_short") if seconds <= 0.3 else ("match", "unknown"))
    assert np.isfinite([candidate.score for candidate in result.candidates]).all()
    assert bool(result.candidates) == (seconds > 0.3)


def test_long_silence_around_speech_changes_little(gallery):
    plain, padded = (gallery.identify(heard(np.pad(voice("john"), pad * RATE))) for pad in (0, 11))
    assert (padded.speaker, padded.speech_seconds) == ("john", pytest.approx(plain.speech_seconds, abs=0.3))


@given(st.integers(1, 300_000), st.integers(1000, 100_000))
def test_windows_hold_every_frame_once_however_the_blocks_fall(length, block):
    samples = np.random.default_rng(0).normal(size=length).astype(np.float32)
    parts = [fbank(window) for window in windows(np.split(samples, range(block, length, block)))]
    assert max(map(len, parts)) <= 400
    np.testing.assert_allclose(np.concatenate(parts), fbank(samples), atol=1e-3)


@given(st.integers(0, 5000))
def test_a_long_stream_is_sampled_evenly(count):
    kept = even_sample(range(count))
    assert min(count, 32) <= len(kept) <= 64
    assert len(set(np.diff(kept))) <= 1


@needs_shared
def test_the_estimated_snr_has_a_median_error_under_2_db():
    clips = [Recording(path, end=3).read() for path in audio_files(SHARED / "speech/librispeech")[::40]]
    noises = [Noise.load(path) for path in audio_files(SHARED / "noise/test")]
    for snr in (0, 10, 20):
        mixes = [mix_samples(clip, noises[i % len(noises)], snr, seed=i).samples for i, clip in enumerate(clips * 2)]
        assert np.median([abs(find_speech([samples]).quality.snr_db - snr) for samples in mixes]) < 2


@needs_shared
@pytest.mark.parametrize("enrolled", [1, 3])
def test_recorded_noise_alone_gets_no_name(enrolled):
    with Gallery(None, engine="builtin") as gallery:
        for folder in sorted((SHARED / "speech/librispeech").iterdir())[:enrolled]:
            gallery.enroll(folder.name, *audio_files(folder)[:3])
        for path in audio_files(SHARED / "noise/test"):
            samples = Recording(path).read()
            clips = [samples, *np.array_split(samples, len(samples) // (3 * RATE))]
            assert not any(gallery.identify_many(map(heard, clips))), path
