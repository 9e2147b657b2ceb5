"""Through the wyoming package's own client and server. The transcriber says how many seconds it was sent."""

import asyncio
import re
import socket

import numpy as np
import pytest
from wyoming.asr import Transcribe, Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.info import AsrProgram, Attribution, Describe, Info
from wyoming.server import AsyncEventHandler, AsyncTcpServer

from helpers import RATE, conversation, serving, voice
from hubbub import InputError
from hubbub.server.assistant import Assistant


class Transcriber(AsyncEventHandler):
    seconds, language = 0, None

    async def handle_event(self, event):
        if Describe.is_type(event.type):
            program = AsrProgram(
                "counter", Attribution("", ""), True, None, None, [], supports_transcript_streaming=True
            )
            await self.write_event(Info(asr=[program]).event())
        elif Transcribe.is_type(event.type):
            self.language = Transcribe.from_event(event).language
        elif AudioChunk.is_type(event.type):
            self.seconds += AudioChunk.from_event(event).seconds
        elif AudioStop.is_type(event.type):
            await self.write_event(TranscriptChunk("so far").event())
            await self.write_event(Transcript(f"{self.seconds:.2f} {self.language}").event())
        return not AudioStop.is_type(event.type)


async def say(client, samples):
    pcm = (np.asarray(samples) * 32767).astype("<i2").tobytes()
    chunks = [AudioChunk(RATE, 2, 1, pcm[first : first + 2048]) for first in range(0, len(pcm), 2048)]
    for event in (Transcribe(language="en"), AudioStart(RATE, 2, 1), *chunks, AudioStop()):
        await client.write_event(event.event())
    return await client.read_event()


def talk(family, options, script, transcriber_runs=True):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        upstream = probe.getsockname()[1]

    async def main(port):
        transcriber = AsyncTcpServer("127.0.0.1", upstream)
        if transcriber_runs:
            await transcriber.start(Transcriber)
        async with asyncio.timeout(60), AsyncTcpClient("127.0.0.1", port) as client:
            answer = await script(client)
        await transcriber.stop()
        return answer

    with serving(
        "--gallery", family, "--wyoming", 0, "--transcriber", f"tcp://127.0.0.1:{upstream}", *options
    ) as server:
        return asyncio.run(main(int(re.search(r"port (\d+)", server.stderr.readline())[1])))


def test_the_transcript_comes_back_with_the_speakers_name(family):
    async def script(client):
        await client.write_event(Describe().event())
        return [await client.read_event(), *[await say(client, s) for s in (voice("john"), voice("norman"), [])]]

    info, *transcripts = talk(family, [], script)
    assert [(asr.name, asr.supports_transcript_streaming) for asr in Info.from_event(info).asr] == [("counter", False)]
    assert Transcript.from_event(transcripts[0]).text == f"{len(voice('john')) / RATE:.2f} en"
    assert [Transcript.from_event(event).context["speaker"] for event in transcripts] == ["john", None, None]


def test_what_strangers_say_is_dropped(family):
    async def script(client):
        return [await say(client, s) for s in (voice("norman"), conversation("john", "norman")[0], voice("john"))]

    stranger, both, john = (
        event.data["text"] for event in talk(family, ["--drop-strangers", "--name-in-text"], script)
    )
    assert (stranger, john) == ("", f"[john] {len(voice('john')) / RATE:.2f} en")
    assert float(both.split()[1]) == pytest.approx(len(voice("john")) / RATE, abs=0.5)


def test_a_transcriber_that_is_down_is_an_error_event(family):
    async def script(client):
        await client.write_event(Describe().event())
        return await client.read_event()

    error = talk(family, [], script, transcriber_runs=False)
    assert (error.type, "does not answer" in error.data["text"]) == ("error", True)


def test_an_oversized_event_is_refused_before_it_is_read(family):
    async def script(client):
        client._writer.write(b'{"type": "audio-chunk", "payload_length": 99999999999}\n')
        return await client.read_event()

    assert "limit" in talk(family, [], script).data["text"]


def test_off_loopback_only_listed_addresses_are_answered(gallery):
    peers = ["127.0.0.1", "::1", "192.0.2.7", "::ffff:192.0.2.7", "198.51.100.1"]
    assert [Assistant(gallery, "tcp://localhost:1").admits(peer) for peer in peers] == [True, True, False, False, False]
    assert [Assistant(gallery, "tcp://localhost:1", ["192.0.2.0/24"]).admits(peer) for peer in peers] == [True] * 4 + [
        False
    ]
    with pytest.raises(InputError, match="tcp://HOST:PORT"):
        Assistant(gallery, "localhost:10300")
