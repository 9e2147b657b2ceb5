"""Make the demo's clips. All are synthetic: public-domain Piper voices, and generated noise. Needs piper-tts."""

from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice

from hubbub.audio.channel import resample
from hubbub.audio.mixing import generate
from hubbub.base.folders import DATA
from hubbub.base.units import RATE, Array

VOICES = [
    "en_GB-cori-high",
    "en_US-john-medium",
    "en_US-ljspeech-medium",
    "en_US-norman-medium",
    "en_US-kristin-medium",
]
ENROLMENT = (
    "The ferry leaves at a quarter past six, so we should pack the boxes tonight. Bring a warm jacket, both maps, and "
    "whatever is left of the bread. If the weather turns, we can always shelter in the old church by the harbour."
)
SENTENCES = [
    "Could somebody turn the oven down before the potatoes start to burn?",
    "I think the garage closes early on Thursday, so let us go now.",
]
NOISE_SECONDS = 6


def load(voice: str) -> PiperVoice:
    locale, name, quality = voice.split("-")
    model, config = (
        hf_hub_download("rhasspy/piper-voices", f"en/{locale}/{name}/{quality}/{voice}{suffix}")
        for suffix in (".onnx", ".onnx.json")
    )
    return PiperVoice.load(model, config)


def say(voice: PiperVoice, text: str) -> Array:
    samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text)])
    return resample(samples, voice.config.sample_rate, RATE)


def write(path: Path, samples: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"subtype": "OPUS", "compression_level": 0.9} if path.suffix == ".ogg" else {}
    soundfile.write(path, samples * (0.7 / np.abs(samples).max()), RATE, **options)


def engine_noise() -> Array:
    time = np.arange(NOISE_SECONDS * RATE) / RATE
    hum = sum(np.sin(2 * np.pi * 38 * n * (time + 0.004 * np.sin(time)) + n * n) / n for n in range(1, 25))
    road = np.convolve(generate("pink", len(time)), np.hanning(12) / 5, "same")
    return 0.08 * hum + road


def crowd(talkers: list[Array]) -> Array:
    """The voices backwards, at many speeds."""
    speeds = range(12_000, 21_000, 1_000)
    layers = [np.roll(resample(talker[::-1], speed, RATE), 7 * speed) for talker in talkers for speed in speeds]
    return np.sum([layer[: NOISE_SECONDS * RATE] for layer in layers], axis=0)


def main() -> None:
    enrolments = []
    for name in VOICES:
        voice, folder = load(name), DATA / "demo" / name.split("-")[1]
        enrolments.append(say(voice, ENROLMENT))
        write(folder / "enrol.ogg", enrolments[-1])
        for number, sentence in enumerate(SENTENCES, 1):
            write(folder / f"new{number}.ogg", say(voice, sentence))
    write(DATA / "demo/engine.ogg", engine_noise())
    write(DATA / "demo/crowd.ogg", crowd(enrolments[-2:]))
    # A model is recognised by its embedding of this clip; after a change, run calibrate.py.
    write(DATA / "reference.flac", enrolments[1][-int(2.5 * RATE) :])


if __name__ == "__main__":
    main()
