"""Why a recording got no name, and what would most likely help."""

from typing import NamedTuple

from hubbub.speech.profile import Profile

LIKELY = 0.3  # the confidence from which a miss is said to sound like its first candidate
SHORT_SECONDS, AMPLE_SECONDS = 1.2, 5  # of speech in the probe
ENROLLED_SECONDS = 10
NOISY_DB = 12
REVERBERANT_DB = 5  # more than at enrolment


class Explanation(NamedTuple):
    reason: str
    advice: str | None = None


NO_SPEECH = Explanation("no speech was found", "check that the microphone picks up the voice")
VETOED = Explanation("it sounds more like another enrolled speaker")
NOBODY_ENROLLED = Explanation("nobody is enrolled", "enrol the people who are to be named")


def too_short(seconds: float, least: float) -> Explanation:
    return Explanation(f"{seconds} s of speech; {least} s is the least", "give 3 s of speech or more")


def drowned(snr_db: float) -> Explanation:
    reason = f"any voice here is drowned in noise (SNR {snr_db:.0f} dB)"
    return Explanation(reason, "speak closer to the microphone, or where it is quieter")


def under_threshold(name: str, confidence: float, probe: Profile, enrolled: Profile, claimed: bool) -> Explanation:
    """`name` is the first candidate, whose voiceprint has the profile `enrolled`."""
    remedy = _remedy(probe, enrolled)
    if confidence >= LIKELY:
        return Explanation(f"it sounds like {name}, but not surely enough", f"if it is {name}, {remedy}")
    if claimed:
        return Explanation(f"it does not sound like {name}", f"if it is {name}, {remedy}")
    return Explanation("it sounds like nobody who is enrolled", f"if it is someone enrolled, {remedy}")


def _remedy(probe: Profile, enrolled: Profile) -> str:
    """The advice holds no figure of this recording's, so that many misses can share one line."""
    if probe.seconds < SHORT_SECONDS:
        return "give more speech: 3 s or more"
    if probe.is_narrow and enrolled.narrowness < 0.1:
        return "enrol a recording of them from this telephone line"
    if enrolled.is_narrow and not probe.is_narrow:
        return "enrol a recording of them that did not come by telephone"
    if probe.reverberation_db - enrolled.reverberation_db > REVERBERANT_DB or probe.snr_db < NOISY_DB:
        return "enrol a few recordings of them from this room, or have them speak closer to the microphone"
    if enrolled.seconds < ENROLLED_SECONDS:
        return "enrol more of their speech: 20 s or more"
    if probe.seconds < AMPLE_SECONDS:
        return "give more speech, or enrol a recording of them from this microphone"
    return "enrol a recording of them from this microphone"
