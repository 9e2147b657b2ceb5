"""A household on loopback: a real `hubbub serve` between a client, a stand-in transcriber and a stand-in webhook."""

import asyncio
import json
import re
import socket
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pytest
from anyio.from_thread import start_blocking_portal
from wyoming.asr import Transcribe, Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.event import read_event, write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Describe, Info, TtsProgram
from wyoming.ping import Ping
from wyoming.server import AsyncEventHandler

from helpers import RATE, serving

NOBODY = Attribution("", "")


class Transcriber:
    """Its text is the seconds that it was sent, and the language. With `ends_after`, it finds the end of speech."""

    def __init__(self):
        self.ends_after, self.heard = None, []

    def info(self):
        model = AsrModel("tiny", NOBODY, True, None, None, ["en"])
        program = AsrProgram("counter", NOBODY, True, None, None, [model], supports_transcript_streaming=True)
        program.requires_external_vad = self.ends_after is None
        return Info(asr=[program], tts=[TtsProgram("reader", NOBODY, True, None, None, [])])


class TranscriberHandler(AsyncEventHandler):
    def __init__(self, transcriber, *streams):
        super().__init__(*streams)
        self.transcriber, self.pcm, self.language = transcriber, b"", None

    async def handle_event(self, event):
        if Describe.is_type(event.type):
            await self.write_event(self.transcriber.info().event())
        elif Transcribe.is_type(event.type):
            self.language = Transcribe.from_event(event).language
        elif AudioChunk.is_type(event.type):
            self.pcm += event.payload
        seconds = len(self.pcm) / 2 / RATE
        if not AudioStop.is_type(event.type) and seconds < (self.transcriber.ends_after or np.inf):
            return True
        self.transcriber.heard.append(np.frombuffer(self.pcm, "<i2") / 32768)
        await self.write_event(TranscriptChunk("so far").event())
        await self.write_event(Transcript(f"{seconds:.2f} {self.language}").event())
        self.writer.close()
        return False


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.server.may_answer.wait()
        self.send_response(self.server.status)
        self.send_header("Location", self.path)
        self.end_headers()

    def log_message(self, *_):
        pass


class Client:
    """Sends what Home Assistant sends."""

    def __init__(self, stream):
        self.stream = stream

    def send(self, *parts):
        for part in parts:
            write_event(part.event(), self.stream)

    def read(self):
        return read_event(self.stream)

    def ping(self):
        """Returns once all that was sent has been handled."""
        self.send(Ping())
        assert self.read().type == "pong"

    def begin(self, samples):
        pcm = np.rint(np.asarray(samples) * 32768).clip(-32768, 32767).astype("<i2").tobytes()
        chunks = [AudioChunk(RATE, 2, 1, pcm[first : first + 2048]) for first in range(0, len(pcm), 2048)]
        self.send(Transcribe(language="en"), AudioStart(RATE, 2, 1), *chunks)

    def say(self, samples):
        self.begin(samples)
        self.send(AudioStop())
        return self.read()


@pytest.fixture
def on_loop():
    """Runs a coroutine on an event loop in another thread; Playwright may hold one in this thread."""
    with start_blocking_portal() as portal:
        yield lambda coroutine: portal.call(lambda: coroutine)


@pytest.fixture
def listen(on_loop):
    """Serves a connection handler on a free port, and gives the port."""

    async def close(server):
        server.close()

    with ExitStack() as stack:

        def start(handler):
            server = on_loop(asyncio.start_server(handler, "127.0.0.1", 0))
            stack.callback(lambda: on_loop(close(server)))
            return server.sockets[0].getsockname()[1]

        yield start


@pytest.fixture
def transcriber(listen):
    stand_in = Transcriber()
    stand_in.address = f"tcp://127.0.0.1:{listen(lambda *streams: TranscriberHandler(stand_in, *streams).run())}"
    return stand_in


@pytest.fixture
def closed_port():
    """A port of our own, on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def webhook():
    with ThreadingHTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.posts, server.status, server.may_answer = [], 200, threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/api/webhook/s3cret"
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.fixture
def connect():
    with ExitStack() as stack:

        def to(port):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=120))
            return Client(stack.enter_context(connection.makefile("rwb")))

        yield to


@pytest.fixture
def household(family, transcriber, connect):
    """Starts the server with some options. Its process has a Wyoming `client`, and `api` for HTTP."""

    @contextmanager
    def start(*options):
        with serving("--gallery", family, "--wyoming", 0, "--transcriber", transcriber.address, *options) as server:
            port = next(found[1] for line in server.stderr if (found := re.search(r"Wyoming is on port (\d+)", line)))
            server.client = connect(int(port))
            headers = {"Authorization": f"Bearer {server.token}"}
            with httpx.Client(base_url=f"{server.url}/v1/", headers=headers, timeout=120) as server.api:
                yield server

    return start
