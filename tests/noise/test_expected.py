"""The errors that a report foretells."""

import math

import numpy as np
import pytest

from helpers import CAMPPLUS, RATE, SHARED, VOICES, heard, needs_shared, voice
from hubbub import AudioError, Gallery, InputError, Recording, analyse_noise
from hubbub.audio.channel import reverberate
from hubbub.audio.mixing import generate
from hubbub.noise.forecast import SEARCHED_SNRS, Forecast
from hubbub.noise.held_out import HeldOutSpeech, lead
from hubbub.noise.place import Place
from hubbub.noise.room import Room
from hubbub.noise.snr import snr_needed
from hubbub.results import Candidate, Outcome, Result

WHITE = heard(generate("white", 5 * RATE))


@pytest.fixture(scope="module")
def household():
    """Five speakers with some 23 s each, which is enough to measure on."""
    with Gallery(None, engine="builtin") as gallery:
        for name in VOICES:
            gallery.enroll(name, *(heard(voice(name, clip)) for clip in ("enrol", "new1", "new2")), force=True)
        yield gallery


def typical(engine="builtin", **options):
    return analyse_noise(WHITE, gallery=Gallery(None, engine=engine), **options)


def response(reverberation_db):
    return heard(Room.simulated(reverberation_db).response)


@pytest.mark.parametrize("engine", ["builtin", "gmm", "vq"])
def test_an_empty_gallery_quotes_its_own_engine(engine):
    report = typical(engine)
    assert report.engine == engine
    assert report.basis.startswith(f"typical of {engine},")


@needs_shared
def test_campplus_is_known_by_its_file_and_misses_less():
    report = typical(CAMPPLUS)
    assert report.engine == "campplus"
    assert report.errors[10] < typical().errors[10]


def test_a_few_clips_are_not_measured_on(gallery):
    report = analyse_noise(WHITE, gallery=gallery)
    assert report.basis.startswith("typical of builtin")
    assert "too little speech" in report.basis


def test_a_gallery_with_enough_speech_is_measured_on(household):
    report = analyse_noise(WHITE, gallery=household, snrs=[60, -15])
    assert "held out" in report.basis
    assert report.errors[60] == pytest.approx(report.errors[math.inf], abs=0.01)
    assert report.errors[60] < typical().errors[math.inf]
    assert report.errors[-15] > 0.9


def test_held_out_speech_is_in_no_voiceprint(household):
    before = household.recogniser().voiceprints.copy()
    held_out = HeldOutSpeech.of(household, 3 * RATE)
    shares = held_out.recogniser.profiles.seconds / household.recogniser().profiles.seconds
    assert shares == pytest.approx(2 / 3, abs=0.05)
    assert not np.allclose(held_out.recogniser.narrow.values, household.recogniser().narrow.values)
    assert np.array_equal(household.recogniser().voiceprints, before)


def test_held_out_clips_suffer_from_the_room(household):
    held_out = HeldOutSpeech.of(household, 3 * RATE)
    close, distant = (held_out.leads(place, None, math.inf) for place in (Place(), Place(Room.simulated(2))))
    assert np.mean(close > 0) > 0.9
    assert np.median(distant) < np.median(close) - 2


def test_a_lead_agrees_with_the_result():
    ana = (Candidate("Ana", 2.0),)
    assert lead(Result("", Outcome.MATCH, "Ana", candidates=ana, threshold=0.5), "Ana") == 1.5
    assert lead(Result("", Outcome.UNKNOWN, candidates=ana, threshold=3), "Ana") == -1
    assert lead(Result("", Outcome.UNKNOWN, candidates=ana, threshold=0.5), "Ana") == -math.inf
    assert lead(Result("", Outcome.MATCH, "Ana", candidates=ana, threshold=0.5), "Ben") == -math.inf
    assert lead(Result("", Outcome.MATCH, "Ana", candidates=ana), "Ana") == math.inf
    assert lead(Result("", Outcome.NO_SPEECH), "Ana") == -math.inf


def test_a_room_a_line_and_a_short_clip_each_cost_names():
    plain = typical().errors[20]
    furnished, bare = (typical(room=response(level)).errors[20] for level in (-15, 0))
    assert furnished > plain
    assert bare > furnished + 0.1
    assert typical(telephone=True).errors[math.inf] > typical().errors[math.inf]
    assert typical(clip_seconds=1).errors[20] > plain + 0.1
    assert typical(clip_seconds=60).errors == typical(clip_seconds=10).errors


def test_the_gallerys_false_accept_rate_counts():
    strict = Gallery(None, engine="builtin")
    strict.set_false_accept(0.001)
    assert analyse_noise(WHITE, gallery=strict).errors[20] > typical().errors[20]


@pytest.mark.parametrize("rate", [16_000, 48_000])
def test_an_impulse_response_can_be_worked_on_paper(rate):
    echo = np.zeros(rate)
    echo[[rate // 4, rate // 4 + rate // 10]] = 1, 0.1
    assert Room.read(Recording(echo, rate)).reverberation_db == pytest.approx(-20, abs=0.1)


@pytest.mark.parametrize("reverberation_db", [-15, -8, 0])
def test_speech_tells_its_room(reverberation_db):
    speech = reverberate(voice("cori", "enrol"), Room.simulated(reverberation_db, seed=1).response)
    assert Room.read(heard(speech)).reverberation_db == pytest.approx(reverberation_db, abs=3)


@needs_shared
def test_every_measured_room_is_read_as_a_response():
    for path in [*SHARED.glob("homes/*.flac"), *SHARED.glob("rooms/*.flac")]:
        assert np.abs(Room.read(Recording(path)).response).max() == np.abs(Recording(path).read()).max()


@pytest.mark.parametrize("samples", [WHITE.source, np.zeros(RATE), voice("john")[:RATE]])
def test_a_room_that_is_neither_a_response_nor_speech_is_refused(samples):
    with pytest.raises(AudioError, match="no impulse response"):
        typical(room=heard(samples))


@pytest.mark.parametrize(
    "options", [{"clip_seconds": 0}, {"clip_seconds": math.nan}, {"snrs": [101]}, {"wanted_error": 10}]
)
def test_options_out_of_range_are_refused(options):
    with pytest.raises(InputError, match="must"):
        typical(**options)


def test_the_snr_needed_can_be_worked_on_paper():
    assert [snr_needed([20, 10, 0], [0.02, 0.05, 0.25], wanted) for wanted in (0.01, 0.1, 0.3)] == [None, 7.5, 0]


@pytest.mark.parametrize(
    ("clean", "recorded_snr_db", "verdict"),
    [
        (0.02, None, "At most 10 % of 2 s clips will miss their name if the speaker is at least 12 dB louder"),
        (0.3, None, "About 30 % of 2 s clips will miss their name even without noise, and at most 10 points more if"),
        (0.02, 5, "At this recording's SNR of 5 dB, about 17 % of 2 s clips will miss their name, against 2 %"),
    ],
)
def test_the_verdict_can_be_worked_on_paper(clean, recorded_snr_db, verdict):
    errors = {snr: clean + max(0, 20 - snr) / 100 for snr in (math.inf, *SEARCHED_SNRS)}
    forecast = Forecast(errors, Place(clip_seconds=2), 0.1)
    assert forecast.verdict(recorded_snr_db).startswith(verdict)
    assert forecast.snr_for_added_error_db == 10
