"""What several test modules use."""

import contextlib
import io
import json
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import av
import kaldi_native_fbank as knf
import numpy as np
import pytest
import soundfile

from hubbub import Recording, demo

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
CAMPPLUS = SHARED / "models/campplus.onnx"
RATE = 16_000
VOICES = ("cori", "john", "ljspeech", "norman", "kristin")
HUBBUB = [sys.executable, "-m", "hubbub"]

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the corpora and models in ../shared")
needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, limits or permissions")


@cache
def voice(name, clip="new1"):
    """One of the demo's clips, rounded to 16 bits."""
    samples = np.rint(Recording(demo.FOLDER / name / f"{clip}.ogg").read() * 32768) / np.float32(32768)
    samples.flags.writeable = False
    return samples


def heard(samples):
    return Recording(np.asarray(samples, np.float32), RATE)


def conversation(*names):
    """Each speaker says a new sentence in turn. Returns the samples, and (start, end, speaker) of each turn."""
    clips = [voice(name, f"new{1 + names[:position].count(name) % 2}") for position, name in enumerate(names)]
    ends = np.cumsum([len(clip) / RATE for clip in clips])
    return np.concatenate(clips), list(zip([0, *ends[:-1]], ends, names, strict=True))


def over(first, second, start):
    """The second clip laid over the first, from `start` seconds."""
    second = np.pad(second, (round(start * RATE), 0))
    length = max(len(first), len(second))
    return np.pad(first, (0, length - len(first))) + np.pad(second, (0, length - len(second)))


def tune(seconds, seed=0):
    """A reed instrument that slides between notes with vibrato, in the range of a voice."""
    random, time = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    notes = 160 * 2 ** (random.choice([0, 2, 4, 5, 7, 9], round(4 * seconds) + 1) / 12)
    hertz = np.convolve(notes[(4 * time).astype(int)], np.ones(400) / 400, "same") * (1 + 0.01 * np.sin(35 * time))
    phase, swell = 2 * np.pi * np.cumsum(hertz) / RATE, np.sin(4 * np.pi * time) ** 2
    return (0.08 * swell * sum(np.sin(n * phase) / n for n in range(1, 16))).astype(np.float32)


def write(path, samples, rate=RATE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def wav_bytes(samples, rate=RATE, **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, **{"format": "WAV", **options})
    return file.getvalue()


def transcode(path, samples, codec, rate=48_000, **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.array(samples, np.float32)[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def kaldi_fbank(samples, window="povey"):
    options = knf.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type, options.mel_opts.num_bins = 0, window, 80
    bank = knf.OnlineFbank(options)
    bank.accept_waveform(RATE, samples)
    return np.array([bank.get_frame(i) for i in range(bank.num_frames_ready)])


def command_line(*arguments, first=None):
    """`first` is Python code to run in the new process; `preexec_fn` is not safe beside threads."""
    starter = [sys.executable, "-c", f"import resource, signal; {first}; from hubbub.cli import main; main()"]
    return [*(starter if first else HUBBUB), *map(str, arguments)]


def run(*arguments, status=0, first=None, **options):
    """The command line, as a user runs it."""
    options = options if "input" in options else {"stdin": subprocess.DEVNULL, **options}
    done = subprocess.run(command_line(*arguments, first=first), capture_output=True, timeout=240, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


@contextlib.contextmanager
def serving(*arguments, command=("serve", "--port", "0")):
    """A real server. Gives its process, with the link that it printed as `link`, `url` and `token`."""
    line = [*HUBBUB, *command, *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            found = re.search(r"(https?://\S+?)/\?token=(\S+)", server.stdout.readline())
            assert found, server.stderr.read()
            server.link, server.url, server.token = found[0], found[1], found[2]
            yield server
        finally:
            server.terminate()
            assert "Traceback" not in (log := server.communicate(timeout=20)[1]), log
