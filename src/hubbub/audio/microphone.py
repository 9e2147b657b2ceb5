"""Live audio: a microphone, or a WAV stream."""

import queue
from collections.abc import Iterator
from typing import IO

from hubbub.audio.blocks import Block, one_channel, to_mono
from hubbub.audio.raw import decode_wav_stream
from hubbub.base.units import Array
from hubbub.errors import AudioError, require

SILENT_SECONDS = 5  # with no block at all, after which the device counts as gone
INSTEAD = "or work from files; `hubbub listen -` reads a WAV stream from standard input"


def stream_blocks(stream: IO[bytes], channel: int | None = None) -> Iterator[Array]:
    return to_mono(one_channel(decode_wav_stream(stream), channel, "The stream"), endless=True)


def microphone_blocks(device: str | None = None, channel: int | None = None) -> Iterator[Array]:
    """`device` is a number or a part of a name."""
    blocks = _capture(int(device) if device and device.isdecimal() else device, channel)
    return to_mono(one_channel(blocks, channel, "The microphone"), endless=True)


def _capture(device: int | str | None, channel: int | None) -> Iterator[Block]:
    try:
        sounddevice = require("sounddevice", "mic")
    except OSError as error:
        remedy = f"Install it (on Debian and Ubuntu: apt install libportaudio2), {INSTEAD}"
        raise AudioError("The microphone needs the PortAudio library", remedy) from error
    blocks: queue.SimpleQueue[Array] = queue.SimpleQueue()
    try:
        about = sounddevice.query_devices(device, "input")
        rate = round(about["default_samplerate"])
        channels = min(max(2, channel or 0), about["max_input_channels"])
        # PortAudio reuses the buffer that it hands to the callback.
        options = {"dtype": "float32", "blocksize": rate // 20, "callback": lambda data, *_: blocks.put(data.copy())}
        with sounddevice.InputStream(samplerate=rate, device=device, channels=channels, **options):
            while True:
                yield blocks.get(timeout=SILENT_SECONDS), rate
    except queue.Empty:
        raise AudioError("The microphone has stopped sending audio", "Check that it is still plugged in") from None
    except (sounddevice.PortAudioError, ValueError) as error:
        inputs = [f"{d['index']}: {d['name']}" for d in sounddevice.query_devices() if d["max_input_channels"]]
        if not inputs:
            raise AudioError("No microphone was found", f"Plug one in, {INSTEAD}") from error
        raise AudioError(
            f"The microphone cannot be opened ({error})", f"Choose a --device: {'; '.join(inputs)}"
        ) from error
