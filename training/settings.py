"""The rooms, microphones, lines and codecs that the shipped calibrations are fitted on."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np
import soundfile
from scipy.signal import butter, oaconvolve, sosfilt

from hubbub.audio import Recording
from hubbub.audio.channel import TELEPHONE_BAND, TELEPHONE_RATE, resample, telephone
from hubbub.audio.mixing import Noise
from hubbub.base.units import RATE, Array
from hubbub.corpus import audio_files
from hubbub.lab.calibration.simulation import Setting

Device = Callable[[Array], Array]

PLAIN, ROOM, DEVICE, TELEPHONE, SITE = "plain", "room", "device", "telephone", "site"
HANDSET = butter(4, TELEPHONE_BAND, "bandpass", fs=TELEPHONE_RATE, output="sos")
SITES = (
    (None, "pink", 30),
    (0, "pink", 35),
    (4, "volvo", 20),
    (9, "babble", 10),
    (None, "factory", 10),
    (16, "pink", 35),
)
"""Places where everyone enrols and is heard on one microphone: the room's position, the noise and the SNR."""


def make_settings(data: Path) -> list[Setting]:
    """`data` holds homes, rooms and noise/test."""
    rooms = [Recording(path).read() for folder in ("homes", "rooms") for path in audio_files(data / folder)]
    named = {path.stem: Noise.load(path) for path in audio_files(data / "noise/test")}
    noises, named["pink"] = list(named.values()), Noise.load("pink")
    microphones = [partial(microphone, seed) for seed in range(100)]
    wide_codecs = [partial(compress, "libopus", "ogg", 16_000), partial(compress, "libmp3lame", "mp3", 24_000)]
    mostly_quiet = (np.inf, np.inf, np.inf, 20, 10, 5)
    settings = [
        Setting(PLAIN, 56, noises, narrowed=True),
        Setting(ROOM, 56, noises, (np.inf, 20, 10, 10, 10, 5, 0), None, rooms, [*microphones, *[np.asarray] * 200]),
        Setting(DEVICE, 16, noises, mostly_quiet, None, devices=[*microphones, *wide_codecs * 15]),
        Setting(TELEPHONE, 36, noises, mostly_quiet, devices=LINES),
    ]
    for number, (room, noise, snr) in enumerate(SITES):
        own_room, own_microphone = [] if room is None else [rooms[room]], [partial(microphone, 100 + number)]
        snrs = (snr - 5, snr, snr + 5)
        settings.append(Setting(f"{SITE} {number}", 6, [named[noise]], snrs, snr, own_room, own_microphone))
    return settings


def microphone(seed: int, samples: Array) -> Array:
    """A smooth random response of about ±5 dB, with a roll-off at each end."""
    random, hertz = np.random.default_rng(seed), np.fft.rfftfreq(512, 1 / RATE) + 1
    ripple = np.interp(np.log(hertz), np.linspace(np.log(100), np.log(8000), 12), random.normal(0, 4, 12))
    low, high = random.uniform(40, 250), random.uniform(5000, 10_000)
    gain = 10 ** (ripple / 20) / np.sqrt((1 + (low / hertz) ** 4) * (1 + (hertz / high) ** 8))
    taps = np.fft.fftshift(np.fft.irfft(gain)) * np.hanning(512)
    return _levelled(oaconvolve(samples, taps, "same"))


def call(subtype: str, samples: Array, handset: bool = True) -> Array:
    """Through an 8 kHz codec of libsndfile's."""
    narrow, file = resample(samples, RATE, TELEPHONE_RATE), io.BytesIO()
    narrow = sosfilt(HANDSET, narrow) if handset else narrow
    soundfile.write(file, _levelled(narrow), TELEPHONE_RATE, subtype, format="WAV")
    file.seek(0)
    return resample(soundfile.read(file, dtype="float32")[0], TELEPHONE_RATE, RATE)


def compress(codec: str, container: str, bit_rate: int, samples: Array) -> Array:
    """Through a codec of FFmpeg's."""
    frame, file = av.AudioFrame.from_ndarray(_levelled(samples)[None], "flt", "mono"), io.BytesIO()
    frame.sample_rate = RATE
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, RATE, layout="mono", bit_rate=bit_rate)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    file.seek(0)
    with av.open(file) as source:
        frames = list(source.decode(audio=0))
    return resample(np.concatenate([frame.to_ndarray()[0] for frame in frames]), frames[0].sample_rate, RATE)


def _levelled(samples: Array) -> Array:
    return (samples * 0.7 / max(np.abs(samples).max(), 1e-9)).astype(np.float32)


LINES: list[Device] = [
    *[partial(call, "ULAW")] * 3,
    partial(call, "ALAW", handset=False),
    partial(call, "GSM610"),
    partial(call, "G721_32"),
    partial(compress, "libopus", "ogg", 7000),
    lambda samples: compress("libmp3lame", "mp3", 16_000, call("ULAW", samples)),
    lambda samples: resample(telephone(samples), TELEPHONE_RATE, RATE),
]
